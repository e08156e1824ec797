"""A study's tables and sentences on a terminal of any width, with no number split between lines."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as TerminalTable

from gotu_pl.studies.report.tables import Table

_BETWEEN_COLUMNS = 3


def print_line(console: Console, line: str) -> None:
    """A terminal would break a long line anywhere, so it gets one that is broken at spaces. A file gets it whole."""
    console.print(line, soft_wrap=not console.is_terminal)


def print_table(console: Console, table: Table, keys: int) -> None:
    """Print the table in as many parts as it takes. Each part repeats the first `keys` columns, which name the rows.

    Where not even one more column fits beside those, each cell gets a line of its own.
    """
    least = [_least_width(table, column) + _BETWEEN_COLUMNS for column in range(len(table.columns))]
    room = console.width + _BETWEEN_COLUMNS - sum(least[:keys])
    if max(least[keys:]) > room:
        _print_cells(console, table)
        return
    parts: list[list[int]] = [[]]
    for column in range(keys, len(table.columns)):
        if sum(least[each] for each in [*parts[-1], column]) > room:
            parts.append([])
        parts[-1].append(column)
    for place, part in enumerate(parts):
        if place:
            console.print()
        _print_columns(console, table, [*range(keys), *part])


def _least_width(table: Table, column: int) -> int:
    """That of the column's longest word. A mean and its deviation count as one word, and so does an interval."""
    texts = [table.columns[column], *(row[column] for row in table.data)]
    words = [word for text in texts for word in text.replace(" ± ", "_±_").split()]
    intervals = [text for text in texts if text.startswith("[")]
    return max(map(cell_len, [*words, *intervals]), default=1)


def _print_columns(console: Console, table: Table, columns: Sequence[int]) -> None:
    """Give each column its least width, and what is left to those that it saves from wrapping, the cheapest first."""
    widths = {column: _least_width(table, column) for column in columns}
    whole = {column: max(cell_len(row[column]) for row in [table.columns, *table.data]) for column in columns}
    spare = console.width - sum(widths.values()) - _BETWEEN_COLUMNS * (len(columns) - 1)
    for column in sorted(columns, key=lambda column: whole[column] - widths[column]):
        more = max(0, min(spare, whole[column] - widths[column]))
        widths[column] += more
        spare -= more
    shown = TerminalTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        shown.add_column(table.columns[column], width=widths[column])
    for row in table.data:
        shown.add_row(*(row[column] for column in columns))
    console.print(shown, soft_wrap=False)


def _print_cells(console: Console, table: Table) -> None:
    for row in table.data:
        console.print()
        for name, cell in zip(table.columns, row, strict=True):
            if cell:
                console.print(f"{name}: {cell}", soft_wrap=False)
