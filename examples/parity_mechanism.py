"""How does an MLP compute a full parity? python examples/parity_mechanism.py RUN_DIR [--beside RUN_DIR] [--out FILE]

Counting the -1s would do, but so does the distance from any other point s of the cube, since the parity of x is that
of s times (-1)^distance. This finds the s that the first layer has chosen, and draws the output against both.
"""

import argparse
from itertools import groupby

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor, nn

from gotu_pl import Run, load_run
from gotu_pl.theory import Domain

DRAWS = 256


def first_layer(model: nn.Module) -> Tensor:
    """Its rows (neurons, d), each times the norm of the neuron's outgoing weights. So an unused one counts as 0."""
    first, second, *_ = (layer for layer in model.modules() if isinstance(layer, nn.Linear))
    return (first.weight * second.weight.norm(dim=0)[:, None]).detach()


def sign_vector(rows: Tensor) -> Tensor:
    """The signs of the rows' first singular vector, once their part along all ones is taken out."""
    return torch.linalg.svd(rows - rows.mean(1, keepdim=True), full_matrices=False).Vh[0].sign()


def share_along(rows: Tensor, direction: Tensor) -> float:
    """The share of the rows' squared norm that lies along a direction."""
    return float((rows @ direction).square().sum() / direction.square().sum() / rows.square().sum())


@torch.no_grad()
def outputs_by_distance(model: nn.Module, domain: Domain, centre: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs and the parities (d + 1, draws) of uniform points at each Hamming distance from the centre."""
    points = domain.sample_by_weight(DRAWS, torch.Generator().manual_seed(0)) * centre
    return torch.stack([model(shell) for shell in points]), points.prod(2)


def draw_outputs(axes: Axes, outputs: Tensor, parities: Tensor, xlabel: str, title: str) -> None:
    """The spread of the outputs at each distance, beside the parity."""
    distances = torch.arange(len(outputs))
    low, middle, high = outputs.quantile(torch.tensor([0.05, 0.5, 0.95]), dim=1)
    axes.plot(distances, parities[:, 0], ".", color="black", markersize=3, label="the parity")
    axes.plot(distances, middle, linewidth=0.7, label="median output")
    axes.fill_between(distances, low, high, alpha=0.25, linewidth=0, label="5% to 95%")
    axes.set(xlabel=xlabel, ylabel="output", title=title, ylim=(-2.2, 2.2))
    axes.legend(ncols=3, loc="lower center", frameon=False, columnspacing=1)


def draw_alignment(axes: Axes, rows: Tensor, signs: Tensor) -> None:
    """A dot for each neuron and each of the two directions."""
    norms, directions = rows.norm(dim=1), {"all ones": torch.ones_like(signs), "the point s": signs}
    for name, direction in directions.items():
        cosines = torch.cosine_similarity(rows, direction[None]).abs()
        axes.plot(norms, cosines, "o", markersize=4, label=f"{name}: {share_along(rows, direction):.1%} of the layer")
    axes.set(
        xlabel="norm of the neuron's incoming × outgoing weights",
        ylabel="|cosine| with the direction",
        ylim=(-0.35, 1.05),
    )
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.set_title("The first layer's neurons, against two directions")
    axes.legend(frameon=False, loc="lower center")


def draw_accuracies(axes: Axes, runs: list[Run]) -> None:
    """A line for each run, named by its folder."""
    for run in runs:
        worst = run.summary["worst_weight"]["accuracy"]
        name, uniform = run.folder.name.replace("_", " "), run.summary["accuracy"]["full"]
        label = f"{name}: {uniform:.2%} of random points, {worst:.1%} at the worst weight"
        rings = {} if run is runs[0] else {"marker": "o", "fillstyle": "none", "markeredgewidth": 0.7}
        axes.plot(run.summary["accuracy_by_weight"], **{"marker": ".", **rings}, linestyle="", label=label)
    axes.set(xlabel="Hamming weight", ylabel="accuracy", title="The accuracy at each weight", ylim=(-0.05, 1.05))
    axes.legend(frameon=False, loc="center", fontsize="small", handletextpad=0.2)


def main(arguments: list[str] | None = None) -> None:
    """Draw the four panels, and print their main numbers."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the folder of a finished run of an MLP on a full parity")
    parser.add_argument("--beside", nargs="*", default=[], help="other runs, whose accuracies are drawn too")
    parser.add_argument("--out", default="parity_mechanism.png")
    options = parser.parse_args(arguments)
    runs = [load_run(folder) for folder in [options.run, *options.beside]]
    for run in runs:
        if not (run.summary or {}).get("worst_weight"):
            parser.error(f"{run.folder} has no accuracy by weight. It must be a finished run with labels of ±1.")
    model, domain = runs[0].model, runs[0].task.domain
    rows = first_layer(model)
    signs, ones = sign_vector(rows), torch.ones(domain.dimension)
    by_weight, from_signs = (outputs_by_distance(model, domain, centre) for centre in (ones, signs))

    figure = Figure((11, 6), layout="constrained")
    (accuracies, weights), (alignment, distances) = figure.subplots(2, 2)
    draw_accuracies(accuracies, runs)
    draw_outputs(weights, *by_weight, "Hamming weight", "The output against the weight")
    draw_alignment(alignment, rows, signs)
    draw_outputs(distances, *from_signs, "Hamming distance from s", "The output against the distance from s")
    figure.savefig(options.out, dpi=130)

    along_signs, along_ones = share_along(rows, signs), share_along(rows, ones)
    is_right = (from_signs[0] * from_signs[1] > 0.5).float().mean(1) > 0.9
    print(f"s has {int((signs < 0).sum())} negative entries of {domain.dimension}.")
    print(f"Along s lies {along_signs:.1%} of the first layer; along all ones, {along_ones:.1%}.")
    # A constant is right at every other distance, so only consecutive ones show a zigzag.
    longest = max((len(list(run)) for right, run in groupby(is_right.tolist()) if right), default=0)
    print(f"The output follows the parity over {longest} consecutive distances from s, of {len(is_right)}.")


if __name__ == "__main__":
    main()
