"""`gotu fit`: train one run."""

import time

from gotu_pl.cli.collector import importing_lightning


def run(arguments: list[str]) -> int:
    """Train the run that the arguments describe."""
    started = time.perf_counter()
    with importing_lightning():  # here, so that the run's `seconds` include the start-up
        from gotu_pl.config.parser import GotuCLI
        from gotu_pl.experiment.quiet import quiet_frameworks
        from gotu_pl.experiment.training import Training

    with quiet_frameworks():
        return Training(GotuCLI(arguments), started).run()
