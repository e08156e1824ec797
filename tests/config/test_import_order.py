import subprocess
import sys

import pytest


@pytest.mark.slow
def test_one_batch_stays_one_batch_whatever_was_imported_first(tiny):
    script = "import torchmetrics, sys; from gotu_pl.cli.main import main; main(sys.argv[1:])"
    options = ["fit", "--config", tiny, "--trainer.limit_train_batches=1", "--trainer.limit_val_batches=1.0"]
    lines = subprocess.check_output([sys.executable, "-c", script, *options, "--print_config"], text=True).splitlines()
    assert {"  limit_train_batches: 1", "  limit_val_batches: 1.0"} <= set(lines)
