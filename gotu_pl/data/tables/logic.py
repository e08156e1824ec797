"""The truth tables of logic synthesis: Berkeley's PLA format, and the contests' line for each output.

Each reader returns the cells, the heading of the chosen output, and a remark for the reading.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas

from gotu_pl.data.tables.question import ask
from gotu_pl.errors import InputError, clipped
from gotu_pl.theory import limits


class _Cube(NamedTuple):
    """A row of a PLA: the line on which it begins, its inputs, in which - stands for both values, and its outputs."""

    line: int
    inputs: str
    outputs: str


def read_truth(text: str, label: str | None) -> tuple[pandas.DataFrame, str, str]:
    """The last character of a line is the value at 00...0, and x0 is the lowest bit of the place from there."""
    lines = re.sub("#.*", "", text).split()
    lengths = sorted(set(map(len, lines)))
    if len(lengths) != 1 or lengths[0].bit_count() != 1:
        raise InputError(f"each line of a truth table has the same 2^d characters, not {lengths}.")
    if stray := re.search("[^01-]", "".join(lines)):
        raise InputError(f"a truth table has only the characters 0, 1 and -, and this has '{stray[0]}'.")
    place, heading = _output([str(place) for place in range(len(lines))], label)
    points = np.arange(lengths[0])
    frame = pandas.DataFrame({f"x{bit}": points >> bit & 1 for bit in range(lengths[0].bit_length() - 1)})
    frame[heading] = pandas.Series(list(reversed(lines[place]))).map({"0": 0, "1": 1})
    return frame, heading, ""


def read_pla(text: str, label: str | None) -> tuple[pandas.DataFrame, str, str]:
    """A row for each point that the PLA covers. Its `.type` says which of 1, 0 and - (don't care) have a meaning."""
    keywords, lines = _keywords_and_rows(text)
    declared = " ".join([*keywords.get(".i", ["?"]), *keywords.get(".o", ["?"]), *keywords.get(".type", ["fd"])])
    match = re.fullmatch(r"([1-9]\d*) ([1-9]\d{0,4}) (fd?r?)", declared)
    if match is None:
        raise InputError(f"a PLA needs the numbers .i and .o, and a .type f, fd, fr or fdr; this has '{declared}'.")
    inputs, outputs, kind = int(match[1]), int(match[2]), match[3]
    place, heading = _output(keywords.get(".ob", [str(place) for place in range(outputs)])[:outputs], label)
    cubes = _cubes(lines, inputs, outputs)
    if keywords.get(".p", [str(len(cubes))]) != [str(len(cubes))]:
        raise InputError(f"'.p {' '.join(keywords['.p'])}' does not fit the {len(cubes)} rows. Is the file cut short?")
    names = keywords[".ilb"] if len(keywords.get(".ilb", ())) == inputs else [f"x{index}" for index in range(inputs)]

    def with_output(sign: str) -> list[_Cube]:
        return [cube for cube in cubes if cube.outputs[place] == sign]

    if "r" in kind:  # the 0s are listed too, and the other points are unknown
        covers, keep, remark = [(1.0, with_output("1")), (0.0, with_output("0"))], "first", ""
    else:  # each cover overrules those before it
        covers = [(0.0, [_Cube(0, "-" * inputs, "")]), (1.0, with_output("1"))]
        covers += [(np.nan, with_output("-"))] if "d" in kind else []
        keep, remark = "last", f"In a PLA of .type {kind}, all points but the listed are 0; fr leaves them unknown."
    frame = pandas.concat([_covered(cover, names, keep).assign(**{heading: value}) for value, cover in covers])
    return frame if "r" in kind else frame.drop_duplicates(names, keep="last"), heading, remark


def _keywords_and_rows(text: str) -> tuple[dict[str, list[str]], dict[int, str]]:
    """The words after each keyword, such as .i; and by their number the other lines, up to the keyword .e."""
    keywords, rows = {}, {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith("."):
            keyword, *words = re.sub(r"\s#.*", "", line).split()  # a name such as CS# holds no comment
            if keyword in (".e", ".end"):
                break
            keywords[keyword] = words
        elif signs := re.sub(r"#.*|[\s|]", "", line):
            rows[number] = signs.translate(str.maketrans("234", "-~1"))  # the format's synonyms
    return keywords, rows


def _cubes(lines: dict[int, str], inputs: int, outputs: int) -> list[_Cube]:
    """The cubes on these lines. A cube may go on in the next line, but it ends where a line does."""
    cubes, signs, start = [], "", 0
    for number, line in lines.items():
        start, signs = start if signs else number, signs + line
        if len(signs) < inputs + outputs and number != next(reversed(lines)):
            continue
        if not re.fullmatch(f"[01-]{{{inputs}}}[01~-]{{{outputs}}}", signs):
            raise InputError(f"row {start} must have {inputs} inputs and {outputs} outputs, each 0, 1 or -.")
        cubes.append(_Cube(start, signs[:inputs], signs[inputs:]))
        signs = ""
    return cubes


def _covered(cubes: list[_Cube], names: list[str], keep: str) -> pandas.DataFrame:
    """Each point that the cubes cover, under the line of the first or the last cube that does."""
    frame, waiting, size = pandas.DataFrame(np.zeros((0, len(names)), np.int8), columns=names), [], 0
    for cube in cubes:
        limits.check_enumerable(2 ** min(cube.inputs.count("-"), 1000), len(names), f"the cube in row {cube.line}")
        waiting.append((cube.line, points := _points(cube.inputs)))
        size += len(points)
        # Cubes may overlap so much that their points fit in memory only without the repeats.
        if cube is cubes[-1] or not limits.can_enumerate(size, len(names)):
            lines = np.concatenate([np.full(len(points), line) for line, points in waiting])
            more = pandas.DataFrame(np.vstack([points for _, points in waiting]), lines, names)
            frame, waiting, size = pandas.concat([frame, more]).drop_duplicates(keep=keep), [], 0
            limits.check_enumerable(len(frame), len(names), "its cubes")
    return frame


def _points(cube: str) -> np.ndarray:
    points = np.tile(np.array([sign == "1" for sign in cube], np.int8), (2 ** cube.count("-"), 1))
    for bit, dash in enumerate(re.finditer("-", cube)):
        points[:, dash.start()] = np.arange(len(points)) >> bit & 1
    return points


def _output(names: list[str], label: str | None) -> tuple[int, str]:
    """The place and the heading of the output that has this name, or this number from 0."""
    places = {str(place): place for place in range(len(names))} | {name: place for place, name in enumerate(names)}
    place = 0 if label is None and len(names) == 1 else places.get(label or "")
    if place is None:
        doubt = f"`label` must pick one of the outputs, by name or by number from 0: {clipped(', '.join(names))}."
        raise ask(doubt, [(f"you want output {name}", {"label": name}) for name in names[:8]])
    return place, f"output {names[place]}"
