import io
import zipfile

import numpy as np
import pytest

from gotu_pl.data.tables.reading import table_task
from gotu_pl.errors import InputError

CLEAN = "x0,x1,x2,y\n1,1,-1,0.5\n-1,1,1,-1.25\n1,-1,-1,2\n"
POINTS, LABELS = [[1, 1, -1], [-1, 1, 1], [1, -1, -1]], [0.5, -1.25, 2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def archive(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr(zipfile.ZipInfo("xl/workbook.xml"), "<workbook/>")
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        name = "t.npz" if content[:2] == b"PK" and content != workbook() else "t"
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        task = table_task(tmp_path / name, **options)
        points = task.seen.points()
        return points.tolist(), task.labels(points).tolist()

    return run


FORMS = {
    "clean": CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "byte order mark": "\ufeff" + CLEAN.partition("\n")[2],
    "semicolons and decimal commas": GERMAN,
    "a spreadsheet's export": "\ufeffMessung 1;;;\r\n;;;\r\n" + GERMAN.replace("\n", "\r\n\r\n") + ";;;\r\n",
    "a title with a comma, and no header": "Results, 2024\n" + CLEAN.partition("\n")[2],
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'),
    "utf-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": ("Größe\n" + GERMAN).encode("cp1252"),
    "savetxt": "# a b c y\n1.0e+00 1.0e+00 -1.0e+00 5e-01\n-1  1  1 -1.25\n +1 -1 -1 2\n",
    "savetxt's header": "# label,x0,x1,x2\n0.5,1,1,-1\n-1.25,-1,1,1\n2,1,-1,-1\n",
    "savetxt's header with spaces": "# Run 4\n# y x2 x0 x1\n0.5 -1 1 1\n-1.25 1 -1 1\n2 -1 1 -1\n",
    "a comment above the header": "# label,x2,x1,x0\n" + CLEAN,
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "settings above the header": "seed,0\n1\n" + CLEAN,
    "names of groups above the header": "inputs,,,output\n" + CLEAN,
    "a drawn border": "+----+----+\n" + CLEAN.replace(",", " | ") + "+----+----+\n",
    "a remark of two lines": CLEAN.replace("y\n", "y,note\n").replace("0.5\n", '0.5,"late,\nbut kept"\n'),
    "a Markdown table": "|y|x2|x0|x1|\n|---|:-:|---|---|\n|0.5|-1|1|1|\n|-1.25|1|-1|1|\n|2|-1|1|-1|\n",
    "typographic minus": CLEAN.replace("-", "−"),
    "zeros and ones": CLEAN.replace("-1,", "0,"),
    "words": "a,b,c,y\nTRUE,true,False,0.5\nfalse,true,true,-1.25\ntrue,false,false,2\n",
    "pandas' index and names": ",0,1,2,3\n0,1,1,-1,0.5\n1,-1,1,1,-1.25\n2,1,-1,-1,2\n",
    "columns in another order": "y,x2,x0,x1\n0.5,-1,1,1\n-1.25,1,-1,1\n2,-1,1,-1\n",
    "a repeated header and row": CLEAN + "x0,x1,x2,y\n1,1,-1,0.50\n",
    "named arrays": archive(labels=LABELS, inputs=POINTS, other=[1]),
    "two arrays": archive(b=np.array(LABELS)[:, None], a=np.array(POINTS) > 0),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(read, form):
    assert read(FORMS[form]) == (POINTS, LABELS)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,0,1\n0,0,0", {}, ([[1, -1], [-1, -1]], [1, -1])),
        ("1,0,1\n0,0,0", {"true_is": -1}, ([[-1, 1], [1, 1]], [-1, 1])),
        ("1,0,1\n0,0,0", {"bit_labels": False}, ([[1, -1], [-1, -1]], [1, 0])),
        ("1,-1,1\n1,1,0", {"true_is": -1}, ([[1, -1], [1, 1]], [1, 0])),
        ("1,-1,true\n1,1,false", {}, ([[1, -1], [1, 1]], [1, -1])),
        (",a,y\n0,1,5\n1,0,7", {}, ([[1], [-1]], [5, 7])),
        ("f,a,b\n7,1,-1", {"label": "f"}, ([[1, -1]], [7])),
        ("# label,a,b\n-1,1,1\n1,1,-1", {}, ([[1, 1], [1, -1]], [-1, 1])),
        ("# out,a,b\n-1 1 1\n1 1 -1", {"label": "out"}, ([[1, 1], [1, -1]], [-1, 1])),
        ("# x0 xor x1\n-1 1 1\n1 1 -1", {"header": 0}, ([[-1, 1], [1, 1]], [1, -1])),
        ("# a parity function\n-1 1 5\n1 1 7", {}, ([[-1, 1], [1, 1]], [5, 7])),
        ("0,1,2\n1,1,4.0\n0,0,0.5", {}, ([[1, 1], [-1, -1]], [4, 0.5])),
        ("0,1,2\n1,-1,4\n1,1,5", {}, ([[1, -1], [1, 1]], [4, 5])),
        ("0,1,2\n1,1,4\n0,1,5", {}, ([[1, 1], [-1, 1]], [4, 5])),
        (",0,1,2\n0,1,1,4\n1,0,0,5", {}, ([[1, 1], [-1, -1]], [4, 5])),
        ("0,1,2\n1,1,4.0\n0,1,2.0", {}, ([[-1, 1], [1, 1]], [2, 4])),
        ("a,b,y\n0,1,2\n1,1,4.0", {}, ([[-1, 1], [1, 1]], [2, 4])),
        ("Höhe;Tür\n1\xa0234,5;1\n–2;0".encode("cp1252"), {"label": "Höhe"}, ([[1], [-1]], [1234.5, -2])),
        ("a,b,count\n1,1,007\n0,1,010", {}, ([[1, 1], [-1, 1]], [7, 10])),
        ("a,b,2\n1,-1,5", {}, ([[1, -1]], [5])),
        ("1;1,234\n-1;2", {}, ([[1], [-1]], [1.234, 2])),
        ("1;1.234,5\n-1;2.000", {}, ([[1], [-1]], [1234.5, 2000])),
        ('1,"1,234.5"\n-1,"2,000"', {}, ([[1], [-1]], [1234.5, 2000])),
    ],
)
def test_what_cells_stand_for(read, content, options, expected):
    assert read(content, **options) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Title\n\n" + CLEAN.replace("-1,1,1,", "-1,,1,"), "row 5 has no value in column 'x1'"),
        ("1,l,1,5\n1,-1,1,3\n", "row 1 may be the header or data.*'l' is not"),
        (CLEAN + "\n-1,1,1,3\n", "rows 3 and 6 have the same input, but the labels -1.25 and 3"),
        (CLEAN.replace("0.5", "n.d."), "row 2 has 'n.d.' in column 'y'"),
        (CLEAN + "1,2,1,1\n", "row 5 has '2' in column 'x1', where others have 1 and -1"),
        (CLEAN + "1,0,1,1\n", "row 5 has '0' in column 'x1'"),
        ("a,b,y\n1,-1,2\n0,1,3\n", "row 3 has 0 in column 'a', and column 'b' has -1"),
        ("a,b,y\n1,0,0,5\n0,0,1,5\n", "row 2 has 4 cells.*needs quotes"),
        ('1,"1,234"\n-1,2\n', "row 1 has '1,234', whose mark may"),
        ("1;1.500\n-1;2\n", "row 1 has '1.500', whose mark may"),
        ("#DIV/0!,1,5\n1,1,2\n", "row 1 may be the header or data.*'#DIV/0!' is not"),
        ("1,,5\n-1,,2\n", "row 1 has no value in column 2"),
        ("1;0,5\n-1;0.25\n", "row 1 has '0,5' and row 2 has '0.25'"),
        ("a,b,y\n,,2\n1,0,2\n0,0,1\n", "row 2 has no value in column 'a'"),
        ("a,b,y\nNA,NA,NA\n1,0,2\n0,0,1\n", "row 2 has no value in column 'a'"),
        ("a,b,y\non,off,2\n1,0,2\n0,0,1\n", "row 2 has 'on' in column 'a'"),
        ("a,b,y\n2,2,2\n1,0,2\n0,0,1\n", "row 2 has '2' in column 'a'"),
        ("0,1,2\n1,1,4\n0,0,5\n", "row 1 may be the header or data: '0,1,2'"),
        ("# label a b\n-1 1 1\n1 1 -1\n", "'# label a b', may be a header or a remark"),
        ("# parity x0 x1\n-1 1 1\n1 1 -1\n", "may be a header or a remark"),
        ("1,0\na,b,y\n", "no row follows the header"),
        ("x0,x1,y\n", "no row follows the header"),
        ("1\n-1\n", "only one"),
        ("", "no rows"),
        ("id,a,b,y\nfirst one,A,K,#DIV/0!\nnext,A,R,2\nlast,V,K,3\nend,V,R,4\n", "row 2 has '#DIV/0!'"),
        ('a,b,y,note\n0,0,1,"redo\n0,1,2,\n1,0,3,done"\n1,1,4,\n', "a quote in row 2 is closed only 2 lines later"),
        (b"\x93NUMPY\x01\x00", "not a text file"),
        (workbook(), "Save a spreadsheet as CSV"),
        (archive(inputs=POINTS, labels=[1, 2]), "need shapes"),
        (archive(inputs=POINTS, labels=[1, np.inf, 2]), "row 1 has the label inf"),
        (archive(inputs=POINTS, labels=[1, None, 2]), "in the npz format"),
        (archive(a=[1], b=[1], c=[1]), "called inputs and labels"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "binary",
)
def test_a_mistake_is_named_with_its_row(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_blank_cell_between_single_spaces_shifts_nothing(read):
    rows = "a b wt y sd\n1 1 TRUE 5 0.1\n1 -1  6 0.2\n-1 1  7 0.3\n"
    assert read(rows, label="y", inputs="a,b") == ([[1, 1], [1, -1], [-1, 1]], [5, 6, 7])


def test_the_first_row_is_no_header_for_lacking_its_label(read):
    rows = "id,x1,x0,y\nfirst one,A,K,NA\nnext,A,R,2\nlast,V,K,3\nend,V,R,4\n"
    assert read(rows) == ([[1, -1], [-1, 1], [1, 1]], [2, 3, 4])


def test_a_heading_does_not_choose_the_format(read):
    assert read("PAR1,PAR2,y\n1,0,5\n0,1,7\n") == ([[1, -1], [-1, 1]], [5, 7])
