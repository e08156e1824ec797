"""Writes reference/api.md from the signatures and docstrings of the public names: `python docs/api.py`."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import gotu_pl
import gotu_pl.theory

PAGE = Path(__file__).parent / "reference/api.md"
_OPENING = """\
<!-- Written by docs/api.py from the docstrings. Edit those, not this file. -->

# API reference

This page lists every name that `gotu_pl` and `gotu_pl.theory` export, with the main members of each class. These names
keep working from release to release. Any name or member that the manual does not mention may change.
[Python](python.md) shows the names in use. Importing `gotu_pl.theory` does not load Lightning.

A constructor passes any `**kwargs` on to its base class, such as [`GotuModule`](#gotumodule) or
[`GotuDataModule`](#gotudatamodule). Numbered definitions, theorems and sections refer to [the paper](concepts.md)."""
# The page's sections, each with the modules that define its names. The longest prefix that matches decides.
_KINDS = {
    "Runs and studies": ("experiment", "studies"),
    "Measuring a model": ("measure",),
    "DataModules": ("data",),
    "Models": ("models",),
    "Regularizers, optimizers and strategies": ("models.objectives", "models.solvers", "experiment.graphed"),
    "Callbacks": ("callbacks", "data.stage"),
    "Errors": ("errors",),
    "Theory: domains": ("theory.domain", "theory.cube.domain", "theory.product", "theory.categorical"),
    "Theory: tasks and polynomials": ("theory",),
    "Theory: interpolators and predictors": ("theory.interpolator", "theory.predictors", "theory.multi_index"),
}
# Listing a member here makes it public.
_MEMBERS = {
    "DegreeCurriculum": "should_advance threshold_of",
    "Domain": "points encode transform",
    "GotuDataModule": "sample",
    "GotuModule": "build_network build diagnostics measurement",
    "Interpolator": "polynomial coefficient mass_by_degree unseen_loss full_loss",
    "LengthDataModule": "by_length",
    "Measurement": "summary scores coefficient spectrum mass_by_degree leakage distance_to_interpolator loss_by_weight "
    "accuracy_by_weight largest influences rivals",
    "Polynomial": "parse terms coefficients coefficient named degree mass_by_degree degree_profile influences "
    "sensitivity noise_stability leap latex",
    "Predictor": "predict",
    "Region": "size sample",
    "Regularizer": "prepare penalty",
    "Run": "summary metrics model task measurement plot",
}


def _kind(value: Any) -> str:
    module = value.__module__.removeprefix("gotu_pl.")
    return max((len(each), kind) for kind in _KINDS for each in _KINDS[kind] if module.startswith(each))[1]


def _signature(name: str, value: Any) -> str:
    """The call with its defaults. Annotations are left out, since many name aliases that are not public."""
    function = value
    if inspect.isclass(value):
        function = value.__new__ if issubclass(value, tuple) else value.__init__
    if inspect.ismethoddescriptor(function):  # a class with a built-in constructor, such as an exception
        return name
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "_cls")]
    call = name + str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
    return textwrap.fill(call, 100, subsequent_indent="    ", break_on_hyphens=False)


def _escaped(text: str) -> str:
    """Prose that Markdown shows as it stands, with its code spans kept."""
    return re.sub(r"(`[^`]*`)|[*<\\]|(?<!\w)_|_(?!\w)", lambda match: match[1] or f"\\{match[0]}", text)


def _markdown(paragraph: str) -> str:
    """A paragraph of a Google-style docstring."""
    heading, _, body = paragraph.partition(":\n")
    body = textwrap.dedent(body)
    if heading == "Example":
        return f"```pycon\n{body}\n```"
    if heading in ("Args", "Attributes", "Raises"):
        items = re.sub(r"^(\S+):", r"- `\1`:", body, flags=re.M).replace("\n    ", "\n  ")
        return f"**{heading.replace('Args', 'Parameters')}**\n\n{_escaped(items)}"
    if heading == "Returns":
        return f"**Returns**\n\n{_escaped(body)}"
    return f"```text\n{textwrap.dedent(paragraph)}\n```" if paragraph.startswith("    ") else _escaped(paragraph)


def _entry(heading: str, name: str, value: Any) -> list[str]:
    """The paragraphs on one class, function or member."""
    paragraphs = [heading, f"```python\n{_signature(name, value)}\n```"] if callable(value) else [heading]
    bases = [each.__name__ for each in getattr(value, "__mro__", ())[1:] if each.__name__ in _public()]
    paragraphs += [f"A subclass of [`{base}`](#{base.lower()})." for base in bases[:1]]
    return [*paragraphs, *map(_markdown, inspect.getdoc(value).split("\n\n"))]


def _public() -> dict[str, Any]:
    """The package that exports each public name."""
    return {name: package for package in (gotu_pl, gotu_pl.theory) for name in package.__all__ if name != "theory"}


def page() -> str:
    """The text of the page."""
    sections: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    links: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for name, package in sorted(_public().items(), key=lambda item: item[0].lower()):
        kind = _kind(value := getattr(package, name))
        links[kind].append(f"[`{name}`](#{name.lower()})")
        sections[kind] += _entry(f"### {name}", f"{package.__name__}.{name}", value)
        for member in _MEMBERS.get(name, "").split():
            sections[kind] += _entry(f"#### {name}.{member}", f"{name}.{member}", getattr(value, member))
    table = "\n".join(["| Kind | Names |", "| --- | --- |", *(f"| {k} | {', '.join(v)} |" for k, v in links.items())])
    body = (paragraph for kind, paragraphs in sections.items() for paragraph in (f"## {kind}", *paragraphs))
    return "\n\n".join([_OPENING, table, *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
