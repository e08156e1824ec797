"""`gotu fit`: train one run."""

import gc
import sys
import time


def run(arguments: list[str]) -> int:
    """Train the run that the arguments describe."""
    started = time.perf_counter()
    pauses_collector = "lightning" not in sys.modules and gc.isenabled()
    if (
        pauses_collector
    ):  # the imports make a million objects that last, and the collector would walk them again and again
        gc.disable()
    # Imported here so that the run's `seconds` include the start-up.
    from gotu_pl.config.parser import GotuCLI
    from gotu_pl.experiment.quiet import quiet_frameworks
    from gotu_pl.experiment.training import Training

    if pauses_collector:
        gc.freeze()
        gc.enable()
    with quiet_frameworks():
        return Training(GotuCLI(arguments), started).run()
