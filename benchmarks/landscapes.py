"""Theory on landscapes with 20 letters a site: a whole degree profile, an interpolator, and a refusal.

Give the folder with Jalal2020_parS.csv.gz (from GraphFLA), and two_vs_rest.csv.gz and three_vs_rest.csv.gz (FLIP's GB1
splits), as the argument or in GOTU_LANDSCAPES. Without it, random landscapes of the same shapes stand in for them.
"""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas
import torch

from gotu_pl.errors import LimitError
from gotu_pl.theory import Categorical, Region, min_degree_interpolator
from gotu_pl.theory.correlations import rank_correlation
from gotu_pl.theory.table_task import TableTask

FOUR_SITES = Categorical(4, "ACDEFGHIKLMNPQRSTVWY", reference="VDGV")
GENERATOR = torch.Generator().manual_seed(0)
# The seen rows of FLIP's splits by their number of mutations, and the rows of GB1 that they are chosen from.
SEEN_ROWS = {"two_vs_rest": [1, 27, 396], "three_vs_rest": [1, 27, 396, 2566]}
ROWS = 8733


def random_labels(points: torch.Tensor) -> torch.Tensor:
    """Effects of single letters, and noise."""
    effects = torch.randn(FOUR_SITES.encoded_size, dtype=torch.float64, generator=GENERATOR)
    return effects[FOUR_SITES.columns(points)].sum(1) + torch.randn(len(points), generator=GENERATOR) / 2


def complete_table(folder: Path | None) -> TableTask:
    if folder is None:
        points = FOUR_SITES.points()
        labels = random_labels(points)
    else:
        table = pandas.read_csv(folder / "Jalal2020_parS.csv.gz", keep_default_na=False)
        points, labels = FOUR_SITES.to_points(table["sequences"]), torch.tensor(table["fitness"].to_numpy())
    return TableTask(points, labels, "parS", "", domain=FOUR_SITES)


def split_table(folder: Path | None, name: str) -> TableTask:
    if folder is None:
        counts = [*SEEN_ROWS[name], ROWS - sum(SEEN_ROWS[name])]
        shells = (Region(FOUR_SITES, f"weight == {weight}").points() for weight in range(len(counts)))
        shuffled = (shell[torch.randperm(len(shell), generator=GENERATOR)] for shell in shells)
        points = torch.cat([shell[:count] for shell, count in zip(shuffled, counts, strict=True)])
        labels, held_out = random_labels(points), torch.arange(ROWS) >= ROWS - counts[-1]
    else:
        table = pandas.read_csv(folder / f"{name}.csv.gz")
        letters = np.array([list(sequence) for sequence in table["sequence"]])
        points = FOUR_SITES.to_points(letters[:, (letters != letters[0]).any(0)])
        labels, held_out = torch.tensor(table["target"].to_numpy()), torch.tensor((table["set"] == "test").to_numpy())
    return TableTask(points, labels, name, "", domain=FOUR_SITES, held_out=held_out)


def profile(folder: Path | None) -> float:
    """The seconds from the file to the masses, which Parseval's identity checks."""
    start = time.perf_counter()
    masses = (task := complete_table(folder)).mass_by_degree()
    spent = time.perf_counter() - start
    np.testing.assert_allclose([masses[0], sum(masses)], [task.values.mean() ** 2, task.values.square().mean()])
    print("masses by degree:", ", ".join(f"{mass:.4g}" for mass in masses))
    return spent


def interpolation(folder: Path | None, name: str) -> float:
    """The seconds from the file to the held-out predictions. The fit of the seen rows is checked."""
    start = time.perf_counter()
    g = min_degree_interpolator(task := split_table(folder, name))
    rho = rank_correlation(g(task.held_out.rows), task.labels(task.held_out.rows))
    spent = time.perf_counter() - start
    np.testing.assert_allclose(g(task.seen.rows), task.labels(task.seen.rows), atol=1e-6)
    print(f"{name}: {len(task.seen.rows):,} seen rows, held-out ρ {rho:.3f}")
    return spent


def refusal() -> float:
    """The seconds from the rows of the largest table, a million of 1000 sites, to the refusal of their interpolator."""
    points = torch.randint(20, (10**6, 1000), dtype=torch.uint8, generator=GENERATOR)
    labels, held_out = torch.randn(len(points), generator=GENERATOR).double(), torch.arange(len(points)) % 10 == 0
    start = time.perf_counter()
    try:
        min_degree_interpolator(TableTask(points, labels, "t", "", domain=Categorical(1000, 20), held_out=held_out))
    except LimitError:
        return time.perf_counter() - start
    raise AssertionError("a million rows were not refused")


def main() -> int:
    given = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("GOTU_LANDSCAPES")
    folder = Path(given) if given else None
    print(f"The files are from {folder}." if folder else "No folder is given, so the landscapes are random.")
    figures = [
        ("the degree profile of 160,000 rows, in seconds", profile(folder), 5),
        *((f"the interpolator of {name}, in seconds", interpolation(folder, name), 10) for name in SEEN_ROWS),
        ("refusing a million rows of 1000 sites, in seconds", refusal(), 5),
    ]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures.append(("the peak memory, with 1 GB of rows, in GB", peak / 1e9, 3))
    for name, figure, goal in figures:
        print(f"{name}: {figure:.2f}; goal: at most {goal}:", "met" if figure <= goal else "MISSED")
    return int(any(figure > goal for _, figure, goal in figures))


if __name__ == "__main__":
    sys.exit(main())
