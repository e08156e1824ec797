import pytest

from gotu_pl.runs.findings import finding_lines


@pytest.mark.parametrize(("agreement", "is_named"), [(0.0, False), (0.1, False), (0.5, True)])
def test_a_predictor_that_does_no_better_than_a_guess_is_not_named_the_best(agreement, is_named):
    summary = {
        "classes": 5,
        "fitted": True,
        "on_unseen": None,
        "rivals": {"nearest": {"distance": 1 - agreement, "tied_with": []}},
    }
    (line,) = finding_lines(summary)
    assert ("best predicted by nearest" in line, f"{agreement:.1%}" in line) == (is_named, True)
