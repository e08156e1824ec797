import json
import socket
from pathlib import Path

import pytest

SCRIPT = """
import sys
sys.path[:0] = [{folder!r}, "."]
import simulated
simulated.install({flavour!r})
from gotu_pl.cli.main import main
from gotu_pl.experiment import training
training.draw_figures = lambda *_: []
{body}
"""
COMMANDS = """
import contextlib, io, json, traceback
results = {{}}
for name, command in {commands!r}.items():
    simulated.State.opened.clear()
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            code = main(command)
        except Exception:
            code = traceback.format_exc()
    results[name] = {{"code": code, "text": printed.getvalue(), "used": sorted(simulated.State.opened - {{None}})}}
print(json.dumps(results))
"""


@pytest.fixture
def simulate(forked):
    """Runs a script with a simulated device, in processes as torchrun starts them. Returns what each has printed."""

    def run(flavour, body, processes=1):
        script = SCRIPT.format(folder=str(Path(__file__).parent), flavour=flavour, body=body)
        with socket.create_server(("127.0.0.1", 0)) as server:
            shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": server.getsockname()[1], "TORCHELASTIC_RUN_ID": "run"}
        shared |= {"GROUP_RANK": 0, "WORLD_SIZE": processes, "LOCAL_WORLD_SIZE": processes}
        ranks = [{**shared, "RANK": rank, "LOCAL_RANK": rank} for rank in range(processes)] if processes > 1 else [{}]
        outcomes = [each.outcome() for each in [forked(script, **environment) for environment in ranks]]
        assert not any(each.code for each in outcomes), "\n".join(each.err for each in outcomes)
        return [each.out for each in outcomes]

    return run


@pytest.fixture
def commands(simulate):
    """Runs named commands there. Each gives its `code` or traceback, its `text`, and the devices that it `used`."""

    def run(flavour, named, processes=1, prelude=""):
        first, *others = map(json.loads, simulate(flavour, prelude + COMMANDS.format(commands=named), processes))
        for rank, results in enumerate(others, 1):
            assert [(each["code"], rank in each["used"]) for each in results.values()] == [(0, True)] * len(named)
        return first

    return run
