"""Landscapes and truth tables, as their fields write them. Each holds the rows of one function of three bits."""

import bz2
import gzip
import io
import itertools
import lzma
import zipfile

import numpy as np
import pandas
import pytest

from gotu_pl import TableDataModule
from gotu_pl.data.tables.reading import table_task
from gotu_pl.errors import InputError
from gotu_pl.theory import limits

BITS = list(itertools.product([0, 1], repeat=3))
LABELS = [0.5, 1.25, -2, 3, 7.5, 0.75, 11, -4.5]
# Where 0, the wild type, is +1.
RIGHT = {tuple(1 - 2 * bit for bit in bits): label for bits, label in zip(BITS, LABELS, strict=True)}
FRAME = pandas.DataFrame(BITS, columns=["p1", "p2", "p3"]).assign(fit=LABELS)


def text(header, row, letters=("01", "01", "01")):
    """`row` is a pattern with the letters {0}, {1} and {2}, the label {y}, the row's number {n} and its weight {w}."""
    rows = (
        row.format(*(pair[bit] for pair, bit in zip(letters, bits, strict=True)), y=label, n=number, w=sum(bits))
        for number, (bits, label) in enumerate(zip(BITS, LABELS, strict=True), 1)
    )
    return "\n".join([header, *rows, ""])


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr("folder/t.csv", content)
    return buffer.getvalue()


def rows_of(task):
    return dict(zip(map(tuple, task.seen.points().tolist()), task.labels(task.seen.points()).tolist(), strict=True))


@pytest.fixture
def read(tmp_path):
    def run(content, suffix="", **options):
        path = tmp_path / f"t{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return table_task(path, **options)

    return run


PLAIN, ACIDS = text("p1,p2,p3,fit", "{0},{1},{2},{y}"), ("ND", "AG", "YF")
WIDE = text("seq,p1,p2,p3,active,fit", "{0}{1}{2},{0},{1},{2},{2},{y}")
FORMS = {
    "leading zeros": (text("genotype,fit", "{0}{1}{2},{y}"), {}),
    "strings and no header": (text("", "{0}{1}{2} {y}"), {}),
    "a string and its places": (text("seq,p1,p2,p3,fit", "{0}{1}{2},{0},{1},{2},{y}"), {}),
    "names, counts and remarks": (text("id,a,b,c,n_mut,fit,note", 's{n},{0},{1},{2},{w},{y},"see {n}, too"'), {}),
    "T and F": (text("a,b,c,fit", "{0},{1},{2},{y}", ["FT"] * 3), {"reference": "FFF"}),
    "yes and no": (text("a,b,c,fit", "{0},{1},{2},{y}", [("No", "yes")] * 3), {"reference": "no,no,no"}),
    "signs": (text("a,b,c,fit", "{0},{1},{2},{y}", ["-+"] * 3), {"reference": "---"}),
    "dashes for units": (text("# label,a,b,c\n-,-,-,-", "{y},{0},{1},{2}"), {}),
    "colour codes": ("# \x1b[1mdone\x1b[0m\n" + PLAIN, {}),
    "true_is": (PLAIN, {"reference": None, "true_is": -1}),
    "amino acids": (text("variant,fit", "{0}{1}{2},{y}", ACIDS), {"reference": "NAY"}),
    "a whole protein": (text("variant,fit", "MS{0}K{1}{2}*,{y}", ACIDS), {"reference": "MSNKAY*"}),
    "a column for each site": (text("39,40,41,fit", "{0},{1},{2},{y}", ACIDS), {"reference": "NAY"}),
    "sites numbered from 1": (text("1,2,3,fit", "{0},{1},{2},{y}"), {}),
    "a named reference": (text("name,seq,fit", "clone {n},{0}{1}{2},{y}", ACIDS), {"reference": "clone 1"}),
    "R's write.table": (text('"a" "b" "c" "fit"', '"{n}" {0} {1} {2} {y}'), {}),
    "savetxt with any names": (text("# fit a b c", "{y} {0} {1} {2}"), {"label": "fit"}),
    **{f"inputs {it}": (WIDE, {"inputs": it, "label": "fit"}) for it in ("p?", "p1..p3", "2..4", "p1, p2,p3", "seq")},
    "inputs as a list": (WIDE, {"inputs": ["p1", "p2..p3"], "label": "fit"}),
    "gzip": (gzip.compress(PLAIN.encode()), {"suffix": ".CSV.GZ"}),
    "bzip2": (bz2.compress(PLAIN.encode()), {"suffix": ".csv.bz2"}),
    "xz": (lzma.compress(PLAIN.encode()), {"suffix": ".xz"}),
    "zip": (zipped(PLAIN), {"suffix": ".zip"}),
    "a factor called N": (text("N,P,K,fit", "{0},{1},{2},{y}", [("20", "80")] * 3), {"reference": "20,20,20"}),
    **{
        f"a level called {word}": (
            text("a,b,c,fit", "{0},{1},{2},{y}", ["01", "01", (word, "Mock")]),
            {"reference": f"0,0,{word}"},
        )
        for word in ("None", "NA", "Inf")
    },
    "a remark that is mostly NA": (text("a,b,c,fit,seen by", "{0},{1},{2},{y},NA").replace(",NA", ",me", 2), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_landscape(read, form):
    content, options = FORMS[form]
    assert rows_of(read(content, **{"reference": "000"} | options)) == RIGHT


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1252"]
)
def test_each_encoding_keeps_the_headings(read, encoding):
    content = PLAIN.replace("fit", "Größe µ").replace("-", "–").replace("\n", "\r\n").encode(encoding)
    assert rows_of(read(content, label="Größe µ", reference="000")) == RIGHT


def test_parquet_and_objects_from_python(read):
    pytest.importorskip("pyarrow")
    assert rows_of(read(FRAME.to_parquet(), ".parquet", reference="000")) == RIGHT
    strings = pandas.DataFrame({"fit": LABELS}, pandas.Index(["".join(map(str, row)) for row in BITS], name="seq"))
    arrays = np.array(BITS), np.array(LABELS)
    for table in (
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.to_numpy(),
        FRAME.assign(tags=[["new"]] * 8),
        strings,
        arrays,
        (arrays[0] > 0, LABELS),
    ):
        assert rows_of(TableDataModule(table, reference="000").task) == RIGHT


def test_the_reading_says_what_was_left_out_and_what_is_plus_one(read):
    rows = "s1,NA,1,\ns2,NG,2,x\ns3,DA,,\ns4,DG,4,\ns5,DG,7,again\n"
    task = read("id,seq,fit,note\n" + rows, reference="NA", repeats="mean")
    assert rows_of(task) == {(1, 1): 1, (1, -1): 2, (-1, -1): 5.5}
    for said in ("left out: 'id', 'note'", "in x1, A is +1, and G is -1", "not measured: 1.", "averaged in: 1."):
        assert said in task.reading


def test_a_fault_far_down_a_long_file_is_named_with_its_row(read):
    rows = "a,b,fit\n" + "0,1,2.5\n1,0,3\n" * 5000
    assert len(read(rows + "# joined\na,b,fit\n1,1,4\n").values) == 3
    for row, cause in [("1,1,4,5", "row 10003"), ("1,2,4", "row 10003 has '2'"), ("1,,4", "row 10003 has no value")]:
        with pytest.raises(InputError, match=cause):
            read(f"Title\n{rows}{row}\n")


@pytest.mark.parametrize("bits", [3, 9, 11, 33, 70])
def test_repeated_rows_are_averaged_whether_or_not_they_fill_their_cube(bits):
    generator = np.random.default_rng(0)
    inputs = generator.choice([-1, 1], (300, bits))[generator.integers(300, size=400)]
    labels = generator.normal(size=400)
    task = table_task((inputs, labels), repeats="mean")
    means = pandas.Series(labels).groupby(list(inputs.T)).mean()
    found = dict(zip(map(tuple, task.seen.rows.tolist()), task.values.tolist(), strict=True))
    assert found == pytest.approx(means.to_dict())
    assert f"Repeated rows averaged in: {400 - len(means)}." in task.reading


def test_a_table_of_words_alone(read):
    rows = "AK,dead\nAR,alive\nVK,alive\nVR,dead\n"
    for header in ("", "variant,growth\n"):
        task = read(header + rows, reference="AK")
        assert rows_of(task) == {(a, b): a * b for a in (1, -1) for b in (1, -1)}
        assert "dead is +1" in task.reading


def test_a_row_of_signs_is_no_rule_under_the_header(read):
    task = read("a,b,y\n-,-,-\n-,+,+\n+,-,+\n+,+,-\n")
    assert rows_of(task) == {(a, b): -a * b for a in (1, -1) for b in (1, -1)}


ADDER = ".i 3\n.o 2\n.ilb a b c\n.ob sum carry\n100 10\n010 10\n001 10\n111 10\n11- 01\n1-1 01\n-11 01\n.e\n"


@pytest.mark.parametrize(
    ("content", "label", "function"),
    [
        (ADDER, "sum", lambda a, b, c: (a + b + c) % 2),
        (ADDER, "1", lambda a, b, c: a + b + c > 1),
        (".i 3 # wide\n.o 2\n.ob CS# WE#\n11-\n10\n0-1\n11\n", "WE#", lambda a, b, c: c and not a),
        (".i 3\n.o 1\n1-- 1\n11- -\n", None, lambda a, b, c: None if a and b else a),
        (".i 3\r\n.o 1\r\n.type fr\r\n1-- 1\r\n00- 0\r\n", None, lambda a, b, c: None if b and not a else a),
        ("00100010\n11110000\n", "0", lambda a, b, c: a and not b),
        ("00100010\n1111-000\n", "1", lambda a, b, c: None if a and b and not c else c),
    ],
)
def test_logic_formats(read, content, label, function):
    known = (bits for bits in BITS if function(*bits) is not None)
    task = read(content, ".pla" if ".i" in content else ".truth", label=label)
    assert rows_of(task) == {tuple(2 * bit - 1 for bit in bits): 2 * function(*bits) - 1 for bits in known}
    assert ("all points but the listed are 0" in task.reading) == (".i" in content and ".type" not in content)


def test_cubes_may_overlap_in_more_points_than_can_be_listed(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENUMERATED_POINTS", 10)
    task = read(".i 3\n.o 1\n" + "1-- 1\n-1- 1\n--1 1\n" * 3, ".pla")
    assert rows_of(task) == {tuple(2 * bit - 1 for bit in bits): 2 * any(bits) - 1 for bits in BITS}


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (text("seq,fit,error", "{0}{1}{2},{y},0.{n}"), {}, "could be column 'fit' or 'error'"),
        (WIDE, {}, "do not give the same sites"),
        (WIDE, {"inputs": "q*"}, "inputs names 'q\\*'"),
        (text("label,seq,fit", "s{n},{0}{1}{2},{y}"), {}, "Name its column with `label`"),
        ("seq,fit\n0,1.5\n1,2\n10,3\n11,4\n", {"label": "fit"}, "dropped leading zeros"),
        (text("seq,fit", "{0}{1}{2},{y}", ACIDS), {"radius": 1}, "Name the wild type"),
        (text("seq,fit", "{0}{1}{2},{y}", ACIDS), {"reference": "NAW"}, "reference has W"),
        ("seq,fit\nAK,#DIV/0!\nAR,2\nVK,3\nVR,4\n", {}, "row 2 has '#DIV/0!'"),
        ("p,q,fit\nA,K,inf\nA,R,2\nV,K,3\nV,R,4\n", {}, "row 2 has the label inf"),
        ("a,b,growth\n0,0,slow\n1,1,fast\n1,1,none at all\n", {}, "could be column 'b' or 'growth'"),
        ("a,b,fit\n0,0,\n1,1,\n", {}, "could be column 'b' or 'fit'"),
        ("# label,a,b\n", {}, "no rows"),
        (PLAIN, {"reference": "0"}, "In YAML, put it in quotes"),
        (PLAIN, {"radius": 1, "seen": "x0 == 1"}, "Give one of"),
        (PLAIN, {"seen": "weight > 3", "reference": "000"}, "seen set is empty"),
        (ADDER, {"suffix": ".pla"}, "must pick one of the outputs.*sum, carry"),
        (ADDER.replace(".o 2", ".o 2\n.p 9"), {"suffix": ".pla", "label": "sum"}, "cut short"),
        ("1110100\n", {"suffix": ".truth"}, "2\\^d characters"),
        (gzip.compress(PLAIN.encode())[:-9], {"suffix": ".gz"}, "Cannot read the table"),
        (gzip.compress(PLAIN.encode()), {}, "needs its suffix"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_a_doubt_is_named(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)
