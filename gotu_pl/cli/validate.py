"""`gotu validate`: a saved run's model on the evaluation set."""

from gotu_pl.cli.saved import measure_and_print


def run(arguments: list[str]) -> int:
    """Print the losses and coefficients of a saved run."""
    description = "Measure a saved run's model, on its own task or on another seen set or radius."
    return measure_and_print("validate", description, arguments, new_draws=False)
