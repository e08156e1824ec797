"""The truth tables of logic synthesis: Berkeley's PLA format, and the contests' line for each output."""

import re

import numpy as np
import pandas

from gotu_pl.errors import InputError
from gotu_pl.theory import limits


def read_truth(text: str, label: str | None) -> tuple[pandas.DataFrame, str]:
    """The last character of a line is the value at 00...0, and x0 is the lowest bit of the place from there."""
    lines = re.sub("#.*", "", text).split()
    if len(lengths := set(map(len, lines))) != 1 or (size := len(lines[0])).bit_count() != 1:
        raise InputError(f"each line of a truth table has the same 2^d characters, not {sorted(lengths)}.")
    place, label = _output([str(place) for place in range(len(lines))], label)
    cells = pandas.DataFrame({f"x{bit}": np.arange(size) >> bit & 1 for bit in range(size.bit_length() - 1)})
    return cells.assign(**{label: pandas.Series(list(lines[place][::-1])).map({"0": 0, "1": 1})}), label


def read_pla(text: str, label: str | None) -> tuple[pandas.DataFrame, str]:
    """A row for each point of each cube. The `.type` says which of 1, 0 and - (don't care) have a meaning."""
    lines = re.split(r"(?m)^\s*\.e(?:nd)?\b", re.sub("#.*", "", text))[0].split("\n")
    keys = {words[0]: words[1:] for words in map(str.split, lines) if words and words[0].startswith(".")}
    declared = " ".join(
        word for key, usual in ((".i", ""), (".o", ""), (".type", "fd")) for word in keys.get(key, [usual])
    )
    if not (found := re.fullmatch(r"([1-9]\d*) ([1-9]\d{0,4}) (fd?r?)", declared)):
        raise InputError(f"a PLA needs the numbers .i and .o, and a .type f, fd, fr or fdr; this has '{declared}'.")
    count, outputs, kind = int(found[1]), int(found[2]), found[3]
    place, label = _output(keys.get(".ob", [str(place) for place in range(outputs)])[:outputs], label)
    cubes = {number: re.sub(r"[\s|]", "", line) for number, line in enumerate(lines, 1)}
    cubes = {
        number: cube.translate(str.maketrans("234", "-~1")) for number, cube in cubes.items() if cube[:1] not in "."
    }
    for number, cube in cubes.items():
        if not re.fullmatch(f"[01-]{{{count}}}[01~-]{{{outputs}}}", cube):
            raise InputError(f"row {number} must have {count} inputs and {outputs} outputs, each 0, 1 or -.")
    if keys.get(".p", [str(len(cubes))]) != [str(len(cubes))]:
        raise InputError(f"'.p {' '.join(keys['.p'])}' does not fit the {len(cubes)} rows. Is the file cut short?")
    # Without an r, all is 0 that no later cube covers.
    rows = [] if "r" in kind else [(0, "-" * count, 0.0)]
    for sign, value in ({"1": 1.0} | ({"0": 0.0} if "r" in kind else {"-": np.nan} if "d" in kind else {})).items():
        rows += [(number, cube[:count], value) for number, cube in cubes.items() if cube[count + place] == sign]
    limits.check_enumerable(sum(2 ** min(cube.count("-"), 1000) for _, cube, _ in rows), count, "its cubes")
    names = keys[".ilb"] if len(keys.get(".ilb", ())) == count else [f"x{index}" for index in range(count)]
    cells = pandas.DataFrame(
        np.vstack([np.zeros((0, count), np.int8), *(_points(row[1]) for row in rows)]), None, names
    )
    sizes = [2 ** cube.count("-") for _, cube, _ in rows]
    cells.index, cells[label] = (np.repeat([row[part] for row in rows], sizes) for part in (0, 2))
    if "r" not in kind:
        cells = cells.drop_duplicates(names, keep="last")
        cells.attrs["remark"] = f"In a PLA of .type {kind}, all points but the listed are 0; fr leaves them unknown."
    return cells, label


def _points(cube: str) -> np.ndarray:
    points = np.tile(np.array([sign == "1" for sign in cube], np.int8), (2 ** cube.count("-"), 1))
    for bit, dash in enumerate(re.finditer("-", cube)):
        points[:, dash.start()] = np.arange(len(points)) >> bit & 1
    return points


def _output(names: list[str], label: str | None) -> tuple[int, str]:
    """The place and the heading of the output that has this name, or this number from 0."""
    places = {str(place): place for place in range(len(names))} | {name: place for place, name in enumerate(names)}
    if (place := places.get(label or ("0" if len(names) == 1 else ""))) is None:
        raise InputError(f"`label` must pick one of the outputs, by name or by number from 0: {', '.join(names)}.")
    return place, f"output {names[place]}"
