"""Tables that have several readings. The error lists them, and each one's options open the table in that way."""

import itertools
import re

import numpy as np
import pandas
import pytest
import yaml

from gotu_pl.data.tables.question import Question
from gotu_pl.data.tables.reading import table_task
from gotu_pl.errors import InputError

BITS = pandas.DataFrame(itertools.product([0, 1], repeat=4), columns=list("abcd"))
NOISE = np.random.default_rng(0).normal(size=16).round(3)
FULL = BITS.assign(y=NOISE)
SITES = FULL.rename(columns=dict(zip("abcd", ["p1", "p2", "p3", "p4"], strict=True)))[:13]
DOSES = pandas.concat([FULL.assign(dose=dose, y=NOISE + dose) for dose in (2, 5, 10)])
LIGANDS = pandas.concat([FULL.assign(ligand_name="ATP"), FULL.assign(ligand_name="GTP", y=NOISE + 1)])
COUNTED = pandas.DataFrame({"seq": [a + b for a in "AVG" for b in "KRD"], "distance": [0, 2, 2, 2, 4, 4, 2, 4, 4]})
CHAINS = pandas.DataFrame(itertools.product(["AK", "VR", "GD", "AR", "VD"], repeat=2), columns=["heavy", "light"])
CHAINS["y"] = np.arange(25) + 0.5
CODONS = "hgvs_nt,hgvs_pro,score\nc.4G>C,p.Ala2Pro,1.5\nc.[4G>C;6T>A],p.Ala2Pro,1.5\nc.7A>G,p.Lys3Glu,3.5\n"


def csv(frame):
    return frame.to_csv(index=False)


# For each reading: the sites, the rows that are seen, and the first of their labels.
DOUBTS = {
    "marks": (csv(FULL.assign(set=["test", "train"] * 8)), {}, [(4, 8, NOISE[1]), (4, 16, NOISE[0])]),
    "marks beside a radius": (
        csv(FULL.assign(fold=["test"] * 16)),
        {"radius": 1, "true_is": -1},
        [None, (4, 5, NOISE[0])],
    ),
    "the centre of a radius": (csv(FULL), {"radius": 1}, [(4, 5, NOISE[0]), (4, 5, NOISE[7])]),
    "the centre of a weight": (csv(FULL), {"seen": "weight < 1"}, [(4, 1, NOISE[0]), (4, 1, NOISE[15])]),
    "the centre of letters": ("s,y\nAK,1\nVR,2\nVK,3\nGR,4\nVD,5\nCR,6\n", {"radius": 0}, [(2, 1, 1), (2, 1, 2)]),
    "two measurements": (csv(FULL.assign(sd=NOISE**2)), {}, [(4, 16, NOISE[0]), (4, 16, NOISE[0] ** 2)]),
    "a bit beside numbered sites": (
        csv(SITES.assign(ok=[0, 0, 1] * 4 + [1])),
        {"label": "y"},
        [(4, 13, NOISE[0]), (5, 13, NOISE[0])],
    ),
    "a threshold of the label": (
        csv(FULL[:15].assign(hit=NOISE[:15] > 0)),
        {"label": "y"},
        [(4, 15, NOISE[0]), (5, 15, NOISE[0])],
    ),
    "a second output": (
        "a,b,sum,carry\n0,0,0,0\n0,1,1,0\n1,0,1,0\n1,1,0,1\n",
        {"label": "sum"},
        [(2, 4, -1), (3, 4, -1)],
    ),
    "a dose": (csv(DOSES), {"label": "y"}, [(5, 48, NOISE[0] + 2)]),
    "a dose or replicates": (
        csv(DOSES),
        {"label": "y", "repeats": "mean"},
        [(5, 48, NOISE[0] + 2), (4, 16, NOISE[0] + 17 / 3)],
    ),
    "a ligand's name": (csv(LIGANDS), {"label": "y"}, [(5, 32, NOISE[0])]),
    "a dose that is no letter": (
        csv(DOSES.assign(dose=np.arange(48) / 7)),
        {"label": "y", "repeats": "mean"},
        [(4, 16, NOISE[0] + 17 / 3)],
    ),
    "an index that is measured": (csv(COUNTED.assign(fit_index=NOISE[:9])), {}, [(2, 9, 0), (2, 9, NOISE[0])]),
    "reads after a distance": (csv(COUNTED.assign(reads=range(70, 79))), {}, [(2, 9, 0), (2, 9, 70)]),
    "a distance and no labels": (csv(COUNTED.assign(y=np.nan)), {}, [(2, 9, 0), None]),
    "many measurements": (
        csv(BITS.assign(**{f"{name}_score": NOISE + at for at, name in enumerate("efghijklmnopqr")})),
        {},
        [(4, 16, NOISE[0] + at) for at in range(14)],
    ),
    "two chains": (csv(CHAINS), {}, [(4, 25, 0.5)]),
    "two chains, of which one is enough": (
        csv(CHAINS.assign(heavy=[a + b for a in "ACDEF" for b in "GHIKL"])),
        {},
        [(2, 25, 0.5), None, (4, 25, 0.5)],
    ),
    "barcodes beside names": ("barcode,gene,y\nACGT,a one,1.5\nCCTA,two,2.5\nGATT,three,3.5\n", {}, [(4, 3, 1.5)]),
    "a dash among Y and N": (csv(FULL.replace({0: "N", 1: "Y"})) + "Y,-,N,N,7\n", {}, [(4, 17, NOISE[0])]),
    "marks under the heading train": (
        csv(FULL.assign(train=["test", "train"] * 8)),
        {},
        [(4, 8, NOISE[1]), (4, 16, NOISE[0])],
    ),
    "a flag with blanks": (csv(FULL.assign(holdout=[1, 0, None, 0] * 4)), {}, [(4, 8, NOISE[1]), (4, 16, NOISE[0])]),
    "a flag that is blank for false": (
        csv(FULL.assign(is_test=[True, None] * 8)),
        {},
        [(4, 8, NOISE[1]), (4, 16, NOISE[0])],
    ),
    "an unknown mark": (csv(FULL.assign(set=["train", "ood", "far", "ood"] * 4)), {}, [(4, 16, NOISE[0])]),
    "a third value": (csv(FULL) + "0,2,0,0,7\n", {"label": "y"}, [(4, 17, NOISE[0])]),
    "levels alone": ("t,y\n" + "low,1\nmedium,2\nhigh,3\n" * 3, {"label": "y"}, [(1, 3, 1)]),
    "bases or amino acids": (CODONS, {}, [(3, 3, 1.5), (2, 2, 1.5)]),
    "a title as wide as the table": ("one,two,three,four,five\n" + csv(FULL), {}, [(4, 16, NOISE[0]), None]),
    "pandas' header": ("0,1,2\n1,1,4\n0,0,5\n", {}, [(2, 3, 2), (2, 2, 4)]),
    "a comment": ("# label a b\n-1 1 1\n1 1 -1\n", {}, [(2, 2, 1), (2, 2, -1)]),
    "a short row between spaces": ("a b y\n0 0 5\n0 1\n1  1 6\n1 0 7\n", {}, [(2, 3, 5), None]),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_each_listed_reading_opens_with_the_options_in_the_message(tmp_path, doubt):
    """A reading that is None here is one that the table turns out not to allow."""
    content, options, readings = DOUBTS[doubt]
    (path := tmp_path / "t.csv").write_text(content)
    with pytest.raises(Question) as asked:
        table_task(path, **options)
    _, *lines = str(asked.value).splitlines()
    assert "repeats: mean" not in str(asked.value)
    for line, expected in zip(lines, readings, strict=True):
        answer = yaml.safe_load("\n".join(re.findall("`(.*?)`", line)))
        if expected is None:
            with pytest.raises(InputError):
                table_task(path, **options, **answer)
        else:
            task = table_task(path, **options, **answer)
            first = float(task.labels(task.seen.rows)[0])
            assert (task.domain.dimension, task.seen.size, first) == pytest.approx(expected)


def test_averaging_is_advised_only_where_no_column_tells_the_rows_apart():
    with pytest.raises(InputError, match="differ in column 'dose'") as refused:
        table_task(DOSES, label="y", inputs="a..d")
    assert "mean" not in str(refused.value)
    with pytest.raises(InputError, match="differ in column 'ligand_name'"):
        table_task(LIGANDS, label="y", inputs="a..d")
    with pytest.raises(InputError, match="`repeats: mean`"):
        table_task(DOSES.rename(columns={"dose": "replicate"}))


def test_a_count_of_mutations_is_not_taken_for_a_label_that_is_missing():
    frame = pandas.DataFrame({"variant": ["A2G", "K3R", "A2G,K3R"], "num_mutations": [1, 1, 2]})
    with pytest.raises(Question, match="no column is surely the label"):
        table_task(frame)
    with pytest.raises(InputError, match="no row has a label"):
        table_task(frame.assign(score=np.nan))
