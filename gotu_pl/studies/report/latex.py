"""A study's tables as LaTeX that needs no package. Each explains the marks that it has, and users' text stays text."""

import re
from collections.abc import Collection, Sequence

from gotu_pl.drawing.mathematics import LOWERED, RAISED, VARIABLE, monomial
from gotu_pl.studies.analysis.differences import Difference
from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.report.tables import Table, differences_table, means_table

_CHARACTERS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$", "†": r"$\dagger$", "‡": r"$\ddagger$", "–": "--", "−": "$-$", "⋯": r"$\cdots$", "·": r"$\cdot$"}
    | {VARIABLE: "$x$"}
)
_SCRIPTS = {
    "_": {script: chr(plain) for plain, script in LOWERED.items()},
    "^": {script: chr(plain) for plain, script in RAISED.items()},
}
_MEANINGS = {
    "±": "Values are means ± standard deviations over seeds.",
    "†": "† No seed has fitted the seen set.",
    "‡": "‡ In some seeds the leakage is not reliable.",
    " seeds)": "(k of n seeds): the other seeds do not count, or give no value.",
    "–": "– No run that counts has a value.",
}
_OF_DIFFERENCES = "Differences are means over pairs of runs with the same seed, with Student's 95% interval."


def means_latex(results: Results) -> str:
    """The means ± the standard deviations."""
    table = means_table(results, monomial=monomial)
    measured = range(len(results.axes), len(table.columns) - 1)
    cells = [row[column] for row in table.data for column in measured]
    notes = [meaning for mark, meaning in _MEANINGS.items() if any(mark in cell for cell in cells)]
    if results.presentation.converged_only:
        notes.append("Only runs that converged count.")
    return _tabular(table, measured, notes)


def differences_latex(differences: Sequence[Difference]) -> str:
    """The paired differences."""
    table = differences_table(differences, monomial)
    notes = [_OF_DIFFERENCES]
    if any(each.ci95 is None for each in differences):
        notes.append("– There are too few pairs.")
    return _tabular(table, [table.columns.index(name) for name in ("mean", "95% interval")], notes)


def _tabular(table: Table, measured: Collection[int], notes: Sequence[str]) -> str:
    """The table, with the notes below it. Only the `measured` columns are read as numbers."""
    count = len(table.columns)
    rows = [
        [(_numbers if column in measured else _text)(cell) for column, cell in enumerate(row)] for row in table.data
    ]
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{'l' * count}}}",
            r"\hline",
            " & ".join(map(_text, table.columns)) + r" \\",
            r"\hline",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\hline",
            *(rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {_text(note)}}} \\" for note in notes),
            r"\end{tabular}",
            "",
        ]
    )


def _numbers(cell: str) -> str:
    """With true minus signs and powers of ten."""
    powers = re.sub(r"e([-+][0-9]+)", lambda found: rf"$\times 10^{{{int(found[1])}}}$", _text(cell))
    return _joined(re.sub(r"(?<![-{$])-(?=[0-9])", "$-$", powers))


def _text(cell: str) -> str:
    text = cell.translate(_CHARACTERS)
    for sign, plain in _SCRIPTS.items():
        for script in sorted(set(re.findall(f"[{''.join(map(chr, plain))}]+", text)), key=len, reverse=True):
            text = text.replace(script, f"${sign}{{{script.translate(plain)}}}$")
    return _joined(text)


def _joined(text: str) -> str:
    """Two formulas that touch as one."""
    return re.sub(r"(?<!\\)\$\$", " ", text)
