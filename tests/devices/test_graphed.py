"""`trainer.strategy: graphed`, on the simulated device and without one."""

import re
from pathlib import Path

import pytest
from lightning.pytorch.plugins import AsyncCheckpointIO
from lightning.pytorch.strategies import SingleDeviceStrategy

from gotu_pl import GraphedStrategy
from gotu_pl.config.parser import GotuCLI
from gotu_pl.experiment import trainers

CASES = re.findall(r"^def case_(\w+)", Path(__file__).with_name("graphed_cases.py").read_text(), re.M)

# Further networks, optimizers and changes of kinds that other cases have.
FURTHER = ("schedulers", "other_shipped", "parameters", "each_stage", "a_graph_in_use", "a_rebound", "a_new_layer")


@pytest.mark.slow_except(*(case for case in CASES if not case.startswith(FURTHER)))
@pytest.mark.parametrize("case", CASES)
def test_on_the_simulated_device(simulate, case):
    assert simulate("cuda", f"import graphed_cases; graphed_cases.case_{case}(); print('done')")[0].endswith("done\n")


def test_on_a_cpu_it_is_the_same_run_with_one_line(fit):
    plain, graphed = fit("--run_dir=plain"), fit("--run_dir=graphed", "--trainer.strategy=graphed")
    (line,) = [each for each in graphed.err.splitlines() if "eagerly" in each]
    assert "the device is cpu" in line
    assert graphed.results == plain.results
    assert "already finished" in fit("--run_dir=plain", "--trainer.strategy=graphed").out


def test_several_processes_train_as_without_it(commands, tiny):
    options = ["--trainer.strategy=graphed", "--trainer.devices=2", "--trainer.accelerator=auto"]
    result = commands("cuda", {"fit": ["fit", f"--config={tiny}", *options, "--trainer.max_epochs=1"]}, 2)["fit"]
    assert (result["code"], result["text"].count("since there are several processes")) == (0, 1), result
    assert "in 2 processes" in result["text"]


def test_checkpoints_stay_atomic_unless_a_strategy_brings_its_own_way(tiny):
    cli = GotuCLI([f"--config={tiny}"])

    def saver(strategy):
        arguments = {**cli.trainer_arguments(), "strategy": strategy}
        return type(trainers.make_trainer(arguments, cli.model).strategy.checkpoint_io)

    assert set(map(saver, ["graphed", GraphedStrategy(), SingleDeviceStrategy()])) == {trainers._AtomicCheckpoints}
    assert saver(SingleDeviceStrategy(checkpoint_io=AsyncCheckpointIO())) is AsyncCheckpointIO
