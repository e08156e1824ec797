"""What the server of forked processes does once, so that none of them has to. It computes nothing with torch."""

import gc
import importlib
import io
import os
from contextlib import redirect_stdout, suppress

gc.disable()
for name in ("studies.running.sweep", "experiment.run", "experiment.training"):
    importlib.import_module(f"gotu_pl.{name}")
for name in ("wandb", "pytest"):
    importlib.import_module(name)
with redirect_stdout(io.StringIO()), suppress(SystemExit):  # this makes the parsers, which are kept
    importlib.import_module("gotu_pl.config.parser").GotuCLI(["--config=configs/mlp.yaml", "--print_config"])
gc.freeze()  # or each collection in a child walks, and so copies, all of this
gc.set_threshold(100_000)
gc.enable()
os.fsync = lambda _: None  # as in conftest.py
