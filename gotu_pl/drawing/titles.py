"""What a figure says of its model and task, and titles that keep to one line."""

import re
from collections.abc import Mapping, Sequence

from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from gotu_pl.drawing import mathematics

_SMALLEST_FONT = 7.0
_LONGEST_PHRASE = 60
_HINTING = 1.06  # text that is fitted to pixels can be so much wider than its outline
# A negation of the whole condition: between its brackets, all others come in pairs.
_NEGATED = re.compile(r"not \(((?:[^()]|\([^()]*\))*)\)")
_LABELS_OF_TABLE = re.compile("the labels of (.+)")


def subject_phrases(subject: Mapping[str, str]) -> list[str]:
    """The given ones of model, readout, target, seen set and domain, with the most important first."""
    phrases, seen = [], subject.get("seen", "everything")
    if "model" in subject:
        phrases.append(subject["model"])
    if "readout" in subject:
        phrases.append(f"{subject['readout']} readout")
    if table := _LABELS_OF_TABLE.fullmatch(subject.get("target", "")):
        phrases.append(table[1])
        seen = seen.replace(f" of {table[1]}", "", 1)  # the table is named once
    elif "target" in subject:
        phrases.append(f"target {mathematics.formula(subject['target'])}")
    if negated := _NEGATED.fullmatch(seen):
        phrases.append(f"unseen: {mathematics.formula(negated[1])}")
    elif seen != "everything":
        phrases.append(f"seen: {mathematics.formula(seen)}")
    if "domain" in subject:
        phrases.append(f"on {mathematics.domain(subject['domain'])}")
    return phrases


def shortened(phrase: str) -> str:
    """A long phrase up to a space, so that no number or variable is cut in two."""
    if len(phrase) <= _LONGEST_PHRASE:
        return phrase
    return phrase[:_LONGEST_PHRASE].rpartition(" ")[0] + " …"


def fit_title(title: Text, phrases: Sequence[str], inches: float) -> None:
    """Set the phrases as one line of at most this width: in a smaller font, and then without the last of them.

    The first phrase is always kept. Only if it is too wide by itself is it broken into lines.
    """
    size, kept = float(title.get_fontsize()), list(filter(None, phrases))
    while len(kept) > 1 and _width(title, ", ".join(kept)) * _SMALLEST_FONT / size > inches:
        kept.pop()
    text = ", ".join(kept)
    fitting_size = min(size, size * inches / max(_width(title, text), 0.01))
    title.set_fontsize(max(fitting_size, _SMALLEST_FONT))
    title.set_text(text if fitting_size >= _SMALLEST_FONT else wrapped(title, text, inches))


def wrapped(like: Text, text: str, inches: float) -> str:
    """The text, broken at spaces into lines of at most this width in the font of `like`."""
    first, *words = text.split(" ")
    lines = [first]
    for word in words:
        if _width(like, f"{lines[-1]} {word}") <= inches:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def _width(like: Text, text: str) -> float:
    font = like.get_fontproperties()
    points = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in text.split("\n"))
    return _HINTING * points / 72
