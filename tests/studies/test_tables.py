import io
from pathlib import Path

import pytest
from rich.console import Console

from gotu_pl.studies.report.tables import Table
from gotu_pl.studies.report.terminal import print_line, print_table


@pytest.mark.parametrize("width", [20, 30, 45, 60, 80, 200])
def test_a_terminal_of_any_width_gets_every_number_whole(width):
    cells = ["0.000951 ± 0.00073", "1,234,567 ± 21,846", "-3.02e-30 ± 1.1e-30‡ (2 of 3 seeds)", "[-0.0761, 0.179]"]
    table = Table(["method", "train_size", *"abcd"], [["no curriculum at all", "1000000", *cells]])
    console = Console(file=io.StringIO(), width=width, markup=False)
    print_table(console, table, keys=2)
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= width
    assert set(" ".join(table.data[0]).split()) <= set(text.split())


def test_a_sentence_is_broken_at_spaces_for_a_terminal_and_not_at_all_for_a_file():
    line = "It has a loss of 0.123456 there"
    for is_terminal, expected in ((True, ["It has a loss of", "0.123456 there"]), (False, [line])):
        console = Console(file=io.StringIO(), width=20, height=9, force_terminal=is_terminal, highlight=False)
        print_line(console, line)
        assert [each.strip() for each in console.file.getvalue().splitlines()] == expected


def test_a_latex_table_explains_the_marks_that_it_has_and_sets_its_mathematics(report):
    def latex(*points):
        report([({"k": f"-{n}e-3"}, runs) for n, runs in enumerate(points)], table=["leakage", "coefficients.x0*x1^2"])
        return Path("out/table.tex").read_text()

    good = {"leakage": 0.5, "coefficients": {"x0*x1^2": -2e-7}}
    plain = latex([good])
    assert r"k & leakage & $x _{0} x _{1} ^{2}$ & runs" in plain
    assert r"-0e-3 & 0.5 & $-$2$\times 10^{-7}$ & 1 converged" in plain
    assert "multicolumn" not in plain
    unfit, off = {"leakage": 1, "fitted": False}, good | {"leakage_reliable": False}
    marked = latex([good, good, None], [unfit], [off])
    notes = marked.partition("multicolumn")[2]
    assert all(mark in notes for mark in (r"$\pm$", r"$\dagger$ No", r"$\ddagger$ In", "(k of n seeds)", "-- No run"))
    assert marked.isascii()
