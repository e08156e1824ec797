"""Landscapes with 20 letters a site: the cost of the theory, and the scores of configs/landscape.yaml and the ridges.

Give the folder with Jalal2020_parS.csv.gz (from GraphFLA), one_, two_ and three_vs_rest.csv.gz (FLIP's GB1 splits) and
pab1.tsv.gz (from nn4dms), as the argument or in GOTU_LANDSCAPES. Without it, random landscapes of the same shapes stand
in for the theory, and no model is scored.
"""

import contextlib
import io
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas
import torch

import gotu_pl
from gotu_pl.errors import LimitError
from gotu_pl.theory import Categorical, Region, min_degree_interpolator
from gotu_pl.theory.correlations import rank_correlation
from gotu_pl.theory.table_task import TableTask

FOUR_SITES = Categorical(4, "ACDEFGHIKLMNPQRSTVWY", reference="VDGV")
GENERATOR = torch.Generator().manual_seed(0)
# The seen rows of FLIP's splits by their number of mutations, and the rows of GB1 that they are chosen from.
SEEN_ROWS = {"two_vs_rest": [1, 27, 396], "three_vs_rest": [1, 27, 396, 2566]}
ROWS = 8733

CONFIG, SEEDS = "configs/landscape.yaml", range(5)
# For each file: what is held out, the least mean ρ of the config, and the ρ that FLIP has published for its ridge.
SCORED = {
    "one_vs_rest.csv.gz": ({"data.split": "set"}, 0.30, 0.28),
    "two_vs_rest.csv.gz": ({"data.split": "set"}, 0.67, 0.59),
    "three_vs_rest.csv.gz": ({"data.split": "set"}, 0.85, 0.76),
    "pab1.tsv.gz": ({"data.radius": 1}, 0.86, None),
}
RIVALS = ["ridge:1", "ridge", "pairwise", "ridge:ntk"]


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


def gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def command(folder: Path) -> tuple[float, float]:
    """The seconds and the peak memory of the whole command on two_vs_rest, with its offline W&B copy."""
    with tempfile.TemporaryDirectory() as run_dir:
        table = f"--data.path={folder / 'two_vs_rest.csv.gz'}", "--data.split=set"
        options = f"--config={CONFIG}", *table, f"--run_dir={run_dir}", "--wandb.mode=offline"
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, "-m", "gotu_pl", "fit", *options], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, "the command failed"
        return time.perf_counter() - start, gigabytes(usage)


def scores_are_met(path: Path, held_out: dict[str, object], goal: float, published: float | None) -> bool:
    """Fit the config on each seed. The rivals do not depend on the seed, so only the first has them."""
    summaries = []
    for seed in SEEDS:
        settings = {"data.path": str(path), **held_out, "seed_everything": seed, "wandb.mode": "disabled"}
        settings |= {"rivals": None if seed else RIVALS, "landscape": None}
        with tempfile.TemporaryDirectory() as run_dir, contextlib.redirect_stdout(io.StringIO()):
            summaries.append(gotu_pl.fit(CONFIG, {**settings, "run_dir": run_dir}).summary)
    rhos, rivals = [summary["rank_correlation"]["unseen"] for summary in summaries], summaries[0]["rivals"]
    mean, flips = statistics.fmean(rhos), rivals["ridge:1"]["rank_correlation"]
    met = mean >= goal and published in (None, round(flips, 2))
    print(f"{path.name}: mean ρ {mean:.3f} (seeds: {', '.join(f'{rho:.3f}' for rho in rhos)})")
    for name in RIVALS:
        print(f"  {name}: ρ {rivals[name]['rank_correlation']:.3f}, with the ridge {rivals[name]['ridge']:.3g}")
    of_ridge = f", and FLIP's {published} for ridge:1" if published else ""
    print(f"  goal: at least {goal}{of_ridge}:", "met" if met else "MISSED", flush=True)
    return met


def main() -> int:
    given = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("GOTU_LANDSCAPES")
    folder = Path(given) if given else None
    print(f"The files are from {folder}." if folder else "No folder is given, so the landscapes are random.")
    figures = []
    if folder:  # first, since a child process starts with its parent's peak memory
        seconds, peak = command(folder)
        figures += [("gotu fit on two_vs_rest, in seconds", seconds, 60), ("its peak memory, in GB", peak, 2)]
    figures += [
        ("the degree profile of 160,000 rows, in seconds", profile(folder), 5),
        *((f"the interpolator of {name}, in seconds", interpolation(folder, name), 10) for name in SEEN_ROWS),
        ("refusing a million rows of 1000 sites, in seconds", refusal(), 5),
        ("the peak memory, with 1 GB of rows, in GB", gigabytes(resource.getrusage(resource.RUSAGE_SELF)), 3),
    ]
    for name, figure, goal in figures:
        print(f"{name}: {figure:.2f}; goal: at most {goal}:", "met" if figure <= goal else "MISSED")
    met = [scores_are_met(folder / name, *each) for name, each in SCORED.items()] if folder else []
    return int(not all(met) or any(figure > goal for _, figure, goal in figures))


if __name__ == "__main__":
    sys.exit(main())
