"""Tables whose sites have many letters. Most hold one landscape, on positions 2, 3 and 5 of the protein MVDTGH."""

import itertools

import numpy as np
import pandas
import pytest

from gotu_pl import TableDataModule
from gotu_pl.data.tables.reading import new_rows, table_task
from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import BooleanCube

VARIANTS = list(itertools.product("VAG", "DK", "G*-"))
LANDSCAPE = {variant: round(float(np.sin(number)), 4) for number, variant in enumerate(VARIANTS, 1)}
THREE_LETTERS = {"V": "Val", "A": "Ala", "G": "Gly", "D": "Asp", "K": "Lys", "*": "Ter", "-": "del"}


def changes(variant):
    return [(old, position, new) for old, position, new in zip("VDG", (2, 3, 5), variant, strict=True) if old != new]


def sequence(variant):
    return "M{}{}T{}H".format(*variant)


def listed(variant, separator=":", wild_type="WT", offset=0):
    return separator.join(f"{old}{at + offset}{new}" for old, at, new in changes(variant)) or wild_type


def hgvs(variant):
    items = [f"{THREE_LETTERS[old]}{position}{THREE_LETTERS[new]}" for old, position, new in changes(variant)]
    return f"p.[{';'.join(items)}]" if len(items) > 1 else f"p.{''.join(items) or '='}"


def sites(*headings):
    return {heading: lambda variant, at=at: variant[at] for at, heading in enumerate(headings)}


def table(variants=VARIANTS, **columns):
    cells = {heading: list(map(spell, variants)) for heading, spell in columns.items()}
    return pandas.DataFrame(cells | {"score": [LANDSCAPE[variant] for variant in variants]})


def rows_of(task, rows):
    return dict(
        zip(map(tuple, task.domain.to_letters(rows.rows).tolist()), task.labels(rows.rows).tolist(), strict=True)
    )


def ball(radius):
    return {variant: label for variant, label in LANDSCAPE.items() if len(changes(variant)) <= radius}


@pytest.fixture
def read(tmp_path):
    def run(frame, sep=",", **options):
        frame.to_csv(tmp_path / "t.csv", sep=sep, index=False)
        return table_task(tmp_path / "t.csv", **options)

    return run


FORMS = {
    "sequences": (table(sequence=sequence), {"reference": "MVDTGH"}),
    "sequences, and the sites' letters": (table(sequence=sequence), {"reference": "VDG"}),
    "a column for each site": (table(**sites("first", "second", "third")), {"reference": "VDG"}),
    "both": (table(sequences="".join, **sites("pos1", "pos2", "pos3")), {"reference": "VDG"}),
    "colons": (table(mutant=listed), {}),
    "commas": (table(mutations=lambda each: listed(each, ","), n_mut=lambda each: len(changes(each))), {}),
    "a blank wild type": (table(mutant=lambda each: listed(each, " ", "")), {}),
    "lists and the wild type's sequence": (table(mutant=lambda each: listed(each, offset=99)), {"reference": "MVDTGH"}),
    "lists beside sequences": (table(mutant=listed, sequence=sequence, is_high=lambda each: LANDSCAPE[each] > 0), {}),
    "MaveDB": (
        table(accession=lambda each: f"urn:a-1#{VARIANTS.index(each)}", hgvs_nt=lambda _: "NA", hgvs_pro=hgvs),
        {},
    ),
}


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_landscape_and_its_ball(read, form, sep):
    frame, options = FORMS[form]
    task = read(frame, sep, radius=1, **options)
    assert rows_of(task, task.rows) == LANDSCAPE
    assert rows_of(task, task.seen) == ball(1)


@pytest.mark.parametrize("form", ["sequences", "both", "colons", "commas", "a blank wild type", "MaveDB"])
def test_points_are_spelt_as_the_table_has_them(read, form):
    frame, options = FORMS[form]
    task = read(frame, **options)
    spelt = task.layout.spell(task.rows.rows)
    assert spelt.to_dict("list") == frame[list(spelt)].to_dict("list")


def test_small_letters_are_read_at_sites_but_not_as_the_names_of_rows(read):
    frame = table(**sites("first", "second", "third"))
    frame[["first", "second", "third"]] = frame.iloc[:, :3].map(str.lower)
    task = read(frame.assign(clone=list("abcdefghijklmnopqr")))
    assert rows_of(task, task.rows) == {tuple("".join(each).lower()): label for each, label in LANDSCAPE.items()}


def test_the_reading_says_where_the_reference_rests_on_little(read):
    assert "first in the file" in read(table(sequence=sequence)).reading
    assert "first in the file" not in read(table(list(ball(1)), sequence=sequence)).reading
    assert "A blank in column 'mutant' is the wild type." in read(FORMS["a blank wild type"][0]).reading
    assert "A blank" not in read(table(mutant=listed)).reading


def test_rows_keep_their_letters_across_blocks(read, monkeypatch):
    monkeypatch.setattr("gotu_pl.data.tables.layout._ROWS_AT_ONCE", 5)
    task = read(table(sequence=lambda each: "A" * 60 + sequence(each)))
    assert rows_of(task, task.rows) == LANDSCAPE


def test_the_wild_type_need_not_be_a_row(read):
    task = read(table(VARIANTS[1:], sequence=sequence), reference="MVDTGH", radius=1)
    assert rows_of(task, task.seen).keys() == ball(1).keys() - {VARIANTS[0]}


def test_two_letters_at_each_site_lie_on_the_cube_with_the_wild_type_at_plus_one(read):
    frame = pandas.DataFrame({"hgvs_nt": ["c.4G>C", "c.10A>T", "c.[10A>T;4G>C]"], "score": [1.5, 2.5, 4]})
    task = read(frame)
    assert (task.domain, task.rows.rows.tolist()) == (BooleanCube(2), [[-1, 1], [1, -1], [-1, -1]])


def test_sites_are_named_after_their_columns_or_positions(read):
    by_column, by_position = read(table(**sites("x", "y2", "z"))), read(table(mutant=listed))
    assert (by_column.input_names, by_column.domain.sites) == (("x", "y2", "z"),) * 2
    assert (by_position.input_names, by_position.domain.sites) == (None, ("2", "3", "5"))


@pytest.mark.parametrize("letters", ["012", "klm"])
def test_strings_that_are_named_as_the_inputs_are_spelt_out(read, letters):
    strings = ["".join(each) for each in itertools.product(letters, repeat=2)]
    task = read(pandas.DataFrame({"code": strings, "y": np.arange(9) / 4}), inputs="code")
    assert list(map("".join, task.domain.to_letters(task.rows.rows))) == strings
    assert task.domain.dimension == 2


def test_whole_numbers_in_an_array_are_letters():
    inputs = np.array(list(itertools.product(range(3), range(4))))
    task = TableDataModule((inputs, inputs @ [4.0, 1])).task
    assert task.domain.alphabets == (tuple("012"), tuple("0123"))
    assert task.rows.rows.tolist() == inputs.tolist()


def marked(mark):
    return table(sequence=sequence, set=lambda variant: mark(len(changes(variant))))


@pytest.mark.parametrize(
    "frame",
    [
        marked(lambda weight: "train" if weight <= 1 else "test"),
        marked(lambda weight: "Training set" if weight <= 1 else f"test_{weight}"),
        marked(lambda weight: "Training" if weight <= 1 else "validation"),
        marked(lambda weight: weight > 1).rename(columns={"set": "is_test"}),
        marked(lambda weight: int(weight <= 1)).rename(columns={"set": "train"}),
    ],
    ids=["test", "longer marks", "validation alone", "is_test", "train"],
)
def test_a_split_holds_rows_out_and_its_training_rows_give_the_reference(read, frame):
    task = read(frame[::-1], split=frame.columns[1])
    assert rows_of(task, task.seen) == ball(1)
    assert rows_of(task, task.held_out).keys() == LANDSCAPE.keys() - ball(1).keys()
    assert task.domain.reference == tuple("VDG")


def test_validation_rows_are_neither_trained_on_nor_scored_with_the_test_rows(read):
    task = read(marked(["train", "train", "validation", "test"].__getitem__), split="set")
    assert rows_of(task, task.seen) == ball(1)
    assert rows_of(task, task.held_out).keys() == LANDSCAPE.keys() - ball(2).keys()
    assert f"neither train nor test, left out: {len(ball(2)) - len(ball(1))}." in task.reading


def test_rows_with_no_label_are_kept_apart_once(read):
    frame = table([*VARIANTS, VARIANTS[0], VARIANTS[1]], mutant=listed)
    frame.loc[[0, 1, len(frame) - 1], "score"] = np.nan
    task = read(frame)
    assert task.domain.to_letters(task.unlabelled).tolist() == [list(VARIANTS[1])]
    assert rows_of(task, task.rows).keys() == LANDSCAPE.keys() - {VARIANTS[1]}


def spoilt(frame, cell, column=0):
    frame = frame.copy()
    frame.iloc[4, column] = cell
    return frame


SEQUENCES, LISTS, SPLIT = table(sequence=sequence), table(mutant=listed), marked(["train", *["test"] * 3].__getitem__)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (spoilt(SEQUENCES, "MVKT*"), {}, "row 6 has 'MVKT\\*'.*must be aligned"),
        (spoilt(SEQUENCES, "Totals"), {}, "row 6 has 'Totals'"),
        (
            pandas.concat([SEQUENCES, table(sequence=lambda each: sequence(each).lower())]),
            {"inputs": "sequence"},
            "letter 2 has both A and a",
        ),
        (table(mutant=lambda each: listed(each, "_")), {"inputs": "mutant"}, "has 'D3K_G5\\*'.*no mutation"),
        (SEQUENCES, {"reference": "MVDSGH"}, "has S for column 'sequence', letter 4, where every row has T"),
        (SEQUENCES, {"reference": "MWDTGH"}, "reference has W for column 'sequence', letter 2"),
        (SEQUENCES, {"reference": "MVDTG"}, "nor a sequence of 6 letters"),
        (spoilt(LISTS, "D3K:G5fs"), {}, "row 6 has 'G5fs'.*no mutation"),
        (spoilt(LISTS, "E3K:G5*"), {}, "disagree on the wild type's letter at position 3"),
        (spoilt(LISTS, "V2A:V2G"), {}, "row 6 has 'V2A:V2G'.*twice"),
        (LISTS, {"reference": "MVDGH"}, "does not have the letters.*V2, D3, G5"),
        (spoilt(SPLIT, "tset", 1), {"split": "set"}, "row 6 has 'tset'"),
        (spoilt(SPLIT, "MVDTGH"), {"split": "set", "repeats": "mean"}, "row 2 is marked for training and row 6 for"),
        (SPLIT, {"split": "set", "radius": 1}, "Give one of"),
    ],
)
def test_a_mistake_is_named(read, frame, options, cause):
    with pytest.raises(InputError, match=cause):
        read(frame, **options)


def test_a_thousand_sites_are_read_and_no_more():
    letters = np.random.default_rng(0).choice(list("ACGT"), (40, 1001))
    task = table_task((["".join(row[:1000]) for row in letters], np.arange(40.0)))
    assert (task.domain.to_letters(task.rows.rows) == letters[:, :1000]).all()
    with pytest.raises(LimitError, match="1,001 sites"):
        table_task((["".join(row) for row in letters], np.arange(40.0)))


@pytest.mark.parametrize(
    ("own", "other"),
    [
        (sites("a", "b", "c"), dict(reversed(sites("a", "b", "c").items()))),
        (sites("a", "b", "c"), {"variant": "".join}),
        ({"sequence": sequence}, {"id": id, "Sequence": sequence}),
        ({"mutant": listed}, {"mutant": hgvs}),
    ],
    ids=["another order", "as sequences", "another case", "another notation"],
)
def test_another_table_is_read_with_the_same_sites_and_letters(own, other):
    """The other table alone would have fewer sites, and lie on the cube."""
    data, few = TableDataModule(table(**own)), [tuple("GD*"), tuple("AD-"), tuple("GD-")]
    task = TableDataModule(table(few, **other), layout=data.layout).task
    assert task.domain == data.task.domain
    assert rows_of(task, task.rows) == {variant: LANDSCAPE[variant] for variant in few}


@pytest.mark.parametrize(
    ("own", "other", "cause"),
    [
        (SEQUENCES, spoilt(SEQUENCES, "MWDTGH"), "row 4 has W in column 'sequence', letter 2.*only A, G, V"),
        (SEQUENCES, spoilt(SEQUENCES, "MVDSGH"), "row 4 has S in column 'sequence', letter 4.*only T"),
        (SEQUENCES, table(sequence="".join), "has 3 letters, and the model knows 6"),
        (SEQUENCES, SPLIT, "marks rows for training and for testing"),
        (LISTS, spoilt(LISTS, "T4S"), "row 4 has S in column 'mutant', position 4"),
        (LISTS, table([tuple("AD*")], mutant=lambda _: "L2A"), "has the wild type L, and the model V"),
        (LISTS, table(mutants=listed), "from column 'mutant', and 0 have that name. Is it 'mutants'"),
    ],
)
def test_what_a_model_cannot_take_is_named(own, other, cause):
    with pytest.raises(InputError, match=cause):
        TableDataModule(other, layout=TableDataModule(own).layout)


def test_new_rows_get_no_question_whose_options_they_cannot_take(tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "sequence note\nMVDTGH kept\nMAKTGH\nMGKTGH new\nMGDTGH new\nMADTGH old\n"
    )
    with pytest.raises(InputError, match=r"row 3 has fewer.*in column 'sequence'") as refused:
        new_rows(path, table_task(SEQUENCES).layout)
    assert "delimiter" not in str(refused.value)
