"""`gotu test`: a saved run's model on points that played no part in the run."""

from gotu_pl.cli.saved import measure_and_print


def run(arguments: list[str]) -> int:
    """Print the losses and coefficients of a saved run, from new draws."""
    description = "Like `gotu validate`, but where the domain is sampled, on draws that the run never looked at."
    return measure_and_print("test", description, arguments, new_draws=True)
