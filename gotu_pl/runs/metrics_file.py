"""metrics.csv: a row for each step at which something was logged, with empty cells for what was not."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gotu_pl.runs.atomic import write_text

Row = dict[str, float]

# The columns of whole numbers, which come first.
COUNTS = ("epoch", "step", "stage", "radius", "samples")


def coefficient_column(monomial: str, *, error: bool = False, imaginary: bool = False) -> str:
    """The column of a coefficient's real or imaginary part, or of its standard error. W&B takes no `*` in a name."""
    return f"coef{'_im' * imaginary}{'_se' * error}/{monomial.replace('*', '_')}"


def mass_column(degree: int, *, error: bool = False) -> str:
    """The column of the mass at a degree, or of its standard error."""
    return f"{'mass_se' if error else 'mass'}/{degree}"


def frequency_column(name: str | int) -> str:
    """The column of the logits' share of Fourier mass at a frequency, or in a kind of terms."""
    return f"frequency/{name}"


def weight_column(weight: int) -> str:
    """The column of the loss at a Hamming weight."""
    return f"weight/{weight}"


class MetricsFile:
    """Appends rows, and rewrites the file in one step when a new column appears."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._columns: list[str] = []

    def read(self) -> list[Row]:
        """The rows, without their empty cells. A last line that was cut off is left out."""
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else ""
        rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
        return [{column: _number(cell) for column, cell in row.items() if cell} for row in rows]

    def append(self, row: Row) -> None:
        """Add a row, which has a `step`."""
        if all(column in self._columns for column in row):
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(_lines([row], self._columns))
        else:
            self._rewrite([*self.read(), row])

    def replace_last(self, row: Row) -> None:
        """Put a row in the place of the last one."""
        self._rewrite([*self.read()[:-1], row])

    def trim(self, step: int) -> list[Row]:
        """Drop the rows after this step, which a resumed run is about to make again, and return the rest."""
        rows = [row for row in self.read() if row["step"] <= step]
        self._rewrite(rows)
        return rows

    def _rewrite(self, rows: list[Row]) -> None:
        columns = dict.fromkeys(["epoch", "step", *(column for row in rows for column in row)])
        self._columns = sorted(
            columns, key=lambda name: (name not in COUNTS, name.startswith(("coef", "mass", "weight/", "frequency/")))
        )
        write_text(self.path, _lines([{column: column for column in columns}, *rows], self._columns))


def _lines(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    csv.DictWriter(text, columns, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _number(cell: str) -> float:
    return int(cell) if cell.lstrip("-").isdigit() else float(cell)
