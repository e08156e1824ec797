"""What is said of a study's figure: in one line above it and its panels, and in full in its caption."""

from collections.abc import Sequence

from gotu_pl.drawing.labels import subject_of
from gotu_pl.drawing.titles import shortened, subject_phrases
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.layout import Layout, axis_words, figure_specs, place_words
from gotu_pl.studies.report.verdicts import count_range
from gotu_pl.studies.spec.study import Labels

_SPREAD = {
    "final": "Large dots are means over seeds, and bars their 95% intervals.",
    "history": "Lines are means over seeds, and bands one standard deviation. Any bar is a 95% interval.",
    "profile": "Lines are means over seeds.",
    "length": "Lines are means over seeds.",
    "rivals": "Cells are means over seeds.",
}


def title_phrases(layout: Layout) -> list[str]:
    """The figure's own title; or else its filter and what its panels have in common, the most important first."""
    if layout.spec.title is not None:
        return [layout.spec.title]
    filtered = {*map(axis_words, layout.fixed), *layout.fixed.values()}
    common = {key: text for key, text in _common_subject(layout.points).items() if filtered.isdisjoint([key, text])}
    subject = map(shortened, subject_phrases(common))
    seeds = "" if _seeds_differ(layout) else _seeds_text(layout.points)
    return list(filter(None, [_filter_text(layout), *subject, seeds]))


def panel_phrases(layout: Layout, labels: Labels, points: Sequence[PointResult]) -> list[str]:
    """A panel's labels, and its number of seeds if that is not the same in all panels."""
    return [place_words(labels, layout.spec), _seeds_text(points) if _seeds_differ(layout) else ""]


def captions(results: Results) -> dict[str, str]:
    """By the stem of each figure's files: all that its titles may have no room for."""
    specs = enumerate(figure_specs(results), 1)
    return {f"figure{place}": _caption(Layout.of(results, spec)) for place, spec in specs if results.chosen(spec.where)}


def _caption(layout: Layout) -> str:
    common = _common_subject(layout.points)
    sentences = [", ".join(filter(None, [_filter_text(layout), *subject_phrases(common), _seeds_text(layout.points)]))]
    for labels, points in layout.panels.values():
        own = {key: text for key, text in _common_subject(points).items() if key not in common}
        if phrases := subject_phrases(own) + [_seeds_text(points)] * _seeds_differ(layout):
            sentences.append(f"{place_words(labels, layout.spec)}: {', '.join(phrases)}")
    return f"Runs: {'; '.join(sentences)}. {_SPREAD[layout.spec.kind]}"


def _filter_text(layout: Layout) -> str:
    return ", ".join(f"{axis_words(axis)} = {text}" for axis, text in layout.fixed.items())


def _seeds_differ(layout: Layout) -> bool:
    return len({_seeds_text(points) for _, points in layout.panels.values()}) > 1


def _seeds_text(points: Sequence[PointResult]) -> str:
    count = count_range([len(point.counted) for point in points if point.counted] or [0])
    return "1 seed" if count == "1" else f"{count} seeds"


def _common_subject(points: Sequence[PointResult]) -> dict[str, str]:
    """What the runs of these points have in common, of their model and task; and the readouts of any classifiers."""
    subjects = [subject_of(run.summary) for point in points for run in point.counted] or [{}]
    common = {key: text for key, text in subjects[0].items() if all(other.get(key) == text for other in subjects)}
    readouts = sorted({subject["readout"] for subject in subjects if "readout" in subject})
    if readouts and "readout" not in common:
        common["readout"] = f"classifiers by their {' or '.join(readouts)}"
    return common
