"""What the figures of runs and of studies share: colours, fonts, captions, and marks below a log axis."""

import re
import sys
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes

from gotu_pl.errors import clipped

# The ten strong colours first, then their pale twins.
COLOURS = [matplotlib.colormaps["tab20"](place) for place in (*range(0, 20, 2), *range(1, 20, 2))]
BELOW_THE_AXIS: dict[str, Any] = {"linestyle": "", "marker": "v", "markersize": 5}
BELOW = "0, or below the axis"
TARGET: dict[str, Any] = {"linestyle": (0, (1, 2)), "linewidth": 1.3}

_STYLE = {
    "text.parse_math": False,  # a $ in a label is text
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse matplotlib's default, Type 3
}
_PHRASES = {"model": "{}", "target": "target {}", "domain": "on {}", "seen": "seen: {}"}
_NEGATED = re.compile(r"^seen: not \(((?:[^()]|\([^()]*\))*)\)$")


def caption(subject: Mapping[str, str], width: int) -> str:
    """Whichever of a summary's `subject` is given, in lines of this width, which part a phrase only if they must."""
    phrases = [form.format(clipped(subject[key])) for key, form in _PHRASES.items() if key in subject]
    phrases = [_NEGATED.sub(r"unseen: \1", phrase) for phrase in phrases]
    joined = ", ".join(phrase.replace(" ", "\0") if len(phrase) < width else phrase for phrase in phrases)
    return textwrap.fill(joined, width, break_on_hyphens=False).replace("\0", " ")


def mark_below(axes: Axes, places: Sequence[float], colour: Any, label: str | None = None) -> None:
    """Triangles on the lower edge, at these places along the x axis."""
    edge = axes.get_xaxis_transform()
    axes.plot(places, [0.015] * len(places), color=colour, transform=edge, label=label, **BELOW_THE_AXIS)


@contextmanager
def drawing(text: str) -> Iterator[None]:
    """Within this, users' text is drawn as it is, in whichever installed fonts have its characters."""
    families, missing = _fonts(
        frozenset(character for character in text if character.isprintable() and not character.isascii())
    )
    if missing:
        print(
            f"No installed font has {clipped(missing)}, so figures show boxes there. Install one, such as Noto.",
            file=sys.stderr,
        )
    style: Any = {**_STYLE, "font.family": [*matplotlib.rcParams["font.family"], *families]}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing" if missing else "$^")
        yield


@cache
def _fonts(characters: frozenset[str]) -> tuple[list[str], str]:
    """The further families that the characters need, and those characters that no font has."""
    manager, families = font_manager.fontManager, list[str]()

    def lacking(path: str, wanted: set[str]) -> set[str]:
        font = font_manager.get_font(path)
        return {character for character in wanted if not font.get_char_index(ord(character))}

    left = lacking(manager.findfont(font_manager.FontProperties()), set(characters)) if characters else set()
    # matplotlib's own list lacks the fonts that were installed after it was made.
    for path in sorted(set(font_manager.findSystemFonts()) - {each.fname for each in manager.ttflist}) if left else ():
        with suppress(RuntimeError, OSError):
            manager.addfont(path)
    for font in sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        # Last Resort draws every character as a box.
        if left and font.style == "normal" and "Last Resort" not in font.name:
            with suppress(RuntimeError, OSError):
                if (rest := lacking(font.fname, left)) != left:
                    families, left = [*families, font.name], rest
    return families, "".join(sorted(left))
