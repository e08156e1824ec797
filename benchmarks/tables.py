"""Large tables: the time to load one against `pandas.read_csv`, to interpolate one, and to refuse one."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas
import scipy.linalg

from gotu_pl.data.tables.reading import table_task
from gotu_pl.errors import LimitError
from gotu_pl.theory import min_degree_interpolator

GENERATOR = np.random.default_rng(0)
REPEATS = 9


def write(path: Path, bits: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct random rows with Gaussian labels. Returns each row's bits as one number, and the labels."""
    places, labels = GENERATOR.permutation(2**bits)[:rows], GENERATOR.normal(size=rows).round(6)
    columns = {f"x{bit}": (places >> bit & 1).astype(np.int8) for bit in range(bits)}
    pandas.DataFrame(columns | {"label": labels}).to_csv(path, index=False)
    return places, labels


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def interpolation(path: Path) -> tuple[float, float]:
    """The whole command's seconds and peak GB on half of the 16-bit cube. Its answer is checked against the rows."""
    places, labels = write(path, 16, 2**15)
    command = [sys.executable, "-m", "gotu_pl", "interpolate", "--table", str(path), "--true_is", "-1", "--json"]
    start = time.perf_counter()
    answer = subprocess.run(command, capture_output=True, check=True).stdout
    spent, coefficients = time.perf_counter() - start, np.zeros(2**16)
    for name, value in json.loads(answer)["interpolator"].items():
        coefficients[sum(1 << int(factor[1:]) for factor in name.split("*") if factor != "1")] = value
    hadamard = scipy.linalg.hadamard(2**8)
    values = (hadamard @ coefficients.reshape(2**8, -1) @ hadamard).ravel()
    np.testing.assert_allclose(values[places], labels, atol=1e-6)
    # The monomials up to degree 8 are the fewest that outnumber the rows.
    assert max(int(mask).bit_count() for mask in coefficients.nonzero()[0]) == 8
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return spent, peak / 1e9


def loading(path: Path) -> float:
    """The median ratio to `pandas.read_csv` on a million rows of 20 bits."""
    write(path, 20, 10**6)
    pairs = [(seconds(lambda: table_task(path)), seconds(lambda: pandas.read_csv(path))) for _ in range(REPEATS)]
    print("ours and pandas:", "; ".join(f"{ours:.2f} s and {theirs:.2f} s" for ours, theirs in pairs))
    return statistics.median(ours / theirs for ours, theirs in pairs)


def loading_letters(path: Path, as_lists: bool) -> float:
    """The seconds to read 100,000 variants of a protein of 1000 sites, each with four mutations."""
    rows, acids = 10**5, np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", np.uint8)
    places = GENERATOR.integers(250, size=(rows, 4)) + 250 * np.arange(4)
    letters = acids[GENERATOR.integers(1, 20, size=(rows, 4))]
    if as_lists:
        pairs = zip(places.tolist(), letters.tolist(), strict=True)
        cells = [":".join(f"A{at + 1}{chr(new)}" for at, new in zip(*pair, strict=True)) for pair in pairs]
    else:
        sequences = np.full((rows, 1000), acids[0])
        np.put_along_axis(sequences, places, letters, axis=1)
        cells = sequences.view("S1000")[:, 0].astype(str)
    pandas.DataFrame({"variant": cells, "score": GENERATOR.normal(size=rows)}).to_csv(path, index=False)
    return seconds(lambda: table_task(path, repeats="mean"))


def refusal(path: Path, rows: int) -> float:
    """The seconds from the file of so many rows on 20 bits to the refusal of their interpolator."""
    write(path, 20, rows)
    start = time.perf_counter()
    try:
        min_degree_interpolator(table_task(path))
    except LimitError:
        return time.perf_counter() - start
    raise AssertionError(f"{rows:,} random rows were not refused")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        spent, memory = interpolation(path)
        figures = [
            ("interpolating a random half of the 16-bit cube, in seconds", spent, 120),
            ("its peak memory, in GB", memory, 4),
            ("loading a million rows of 20 bits, against pandas.read_csv", loading(path), 2),
            ("loading 100,000 sequences of 1000 sites, in seconds", loading_letters(path, as_lists=False), 10),
            ("loading as many lists of mutations, in seconds", loading_letters(path, as_lists=True), 10),
            *((f"refusing {n:,} rows of 20 bits, in seconds", refusal(path, n), 2) for n in (5000, 50_000, 2**19)),
        ]
    for name, figure, goal in figures:
        print(f"{name}: {figure:.2f}; goal: at most {goal}:", "met" if figure <= goal else "MISSED")
    return int(any(figure > goal for _, figure, goal in figures))


if __name__ == "__main__":
    sys.exit(main())
