import pytest
from matplotlib.figure import Figure

pytestmark = pytest.mark.figures


@pytest.fixture
def marks(report, monkeypatch):
    """The heights of each marker in the figure of one point's leakage."""

    def draw(runs, **presentation):
        figures = []
        monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch()))
        report([({}, runs)], figure={"y": "leakage"}, **presentation)
        return {(line.get_marker(), line.get_ydata()[0]) for line in figures[0].axes[0].lines}

    return draw


def test_a_mean_that_a_claim_would_not_take_is_left_out_and_its_seed_is_drawn(marks):
    drawn = marks([{"leakage": 0.3}, None, None])
    assert (".", 0.3) in drawn
    assert "o" not in dict(drawn)


@pytest.mark.parametrize("bound", ["paper", "theorem", "ours"])
def test_only_the_papers_number_is_drawn_as_the_papers(marks, bound):
    claim = {"text": "It leaks", "quantity": "leakage", "value": 0.4, "tolerance": 1, "bound": bound, "paper": "0.4"}
    assert (("D", 0.4) in marks([{"leakage": 0.3}] * 2, claims=[claim])) == (bound == "paper")
