import gc
import json
import multiprocessing
import os
import struct
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from fnmatch import fnmatchcase
from multiprocessing import forkserver
from pathlib import Path

import pytest

from tests.wandb_server import server  # noqa: F401

TINY = """\
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 6
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 16
model: {class_path: MLP, init_args: {widths: [32, 32]}}
optimizer: {class_path: Adam, init_args: {lr: 0.003}}
wandb: {mode: disabled}
trainer: {max_epochs: 4, accelerator: cpu}
"""


def pytest_configure():
    gc.set_threshold(100_000)  # at Python's 700, the collector keeps walking the objects of torch and Lightning
    os.fsync = lambda _: None  # a run waits for the disk many times, and only a power cut could tell


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem():
    """Under `slow_except`, the cases whose ids match none of its patterns are slow."""
    made = yield
    cases = [each for each in made if isinstance(each, pytest.Function)] if isinstance(made, list) else []
    if cases and (marker := cases[0].get_closest_marker("slow_except")):
        for pattern in marker.args:
            assert any(fnmatchcase(case.callspec.id, pattern) for case in cases), f"{cases[0].nodeid}: no {pattern}"
        for case in cases:
            if not any(fnmatchcase(case.callspec.id, pattern) for pattern in marker.args):
                case.add_marker(pytest.mark.slow)
    return made


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True, scope="module")
def _short_collections():
    """A sweep collects after each run, and would walk all that earlier tests have imported or left behind."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def _wandb_homes(tmp_path_factory):
    return tmp_path_factory.mktemp("wandb")


@pytest.fixture(autouse=True)
def _no_real_wandb(monkeypatch, _wandb_homes):
    """Whatever the developer's login, W&B sees no credentials and no host but a closed local port."""
    home = Path(tempfile.mkdtemp(dir=_wandb_homes))  # `mktemp` would list all earlier folders to number this one
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("NETRC", str(home / "netrc"))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    yield
    if wandb := sys.modules.get("wandb"):
        wandb.teardown()  # it keeps the environment that it first saw


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder. Modules that a test puts there are forgotten after it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = sys.modules.copy()
    yield tmp_path
    for name in [name for name, module in sys.modules.copy().items() if module is not before.get(name)]:
        if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def folder(self):
        assert "Files in " in self.out, self.out + self.err
        return Path(self.out.partition("Files in ")[2].partition(":\n")[0])

    @property
    def summary(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        return json.loads((self.folder / "summary.json").read_text(), parse_constant=refuse)

    @property
    def results(self):
        """The summary without its times."""
        text = json.dumps(self.summary)
        return json.loads(
            text, object_hook=lambda fields: {k: v for k, v in fields.items() if not k.endswith("seconds")}
        )

    @property
    def metrics(self):
        import pandas

        return pandas.read_csv(self.folder / "metrics.csv")


@pytest.fixture
def gotu(workdir, capsys, request, monkeypatch):
    """Runs the command in this process. Figures are half of a short run's time, so only marked tests get them."""
    from gotu_pl.cli.main import main

    if not request.node.get_closest_marker("figures"):
        for module in ("experiment.training", "studies.report.page"):
            monkeypatch.setattr(f"gotu_pl.{module}.draw_figures", lambda *_: [])

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def no_workers(monkeypatch):
    """A sweep's runs take place in this process, since a worker spends seconds on its imports."""

    def run_here(jobs, *_):
        for job in jobs:
            job()
            yield job

    monkeypatch.setattr("gotu_pl.studies.running.sweep.run_locally", run_here)


@pytest.fixture(params=["here", pytest.param("in_workers", marks=pytest.mark.slow)])
def any_workers(request):
    """For a sweep that is not about its workers: it has none in the first tier, and real ones in the second."""
    if request.param == "here":
        request.getfixturevalue("no_workers")


# What makes a forked process like one that was started with this environment, in this folder.
PRELUDE = """\
import os, signal, sys
assert "tests.preload" in sys.modules, "The server has passed over an ImportError there."
from lightning.pytorch.utilities import rank_zero_only
os.environ.clear()
os.environ.update(environment)
rank_zero_only.rank = int(os.environ.get("RANK", os.environ.get("SLURM_PROCID", 0)))
signal.signal(signal.SIGINT, signal.default_int_handler)
for number, name in enumerate(streams, 1):
    os.dup2(os.open(name, os.O_WRONLY), number)
exec(compile(script, "<script>", "exec"), vars(sys.modules["__main__"]))
"""


class Forked:
    """A script in a process of its own. It is forked from a server that has done the slow imports."""

    def __init__(self, script, **environment):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.preload"])
        with chdir(Path(__file__).parents[1]):  # where the server looks for that module
            forkserver.ensure_running()
        self._streams = [tempfile.NamedTemporaryFile("w+") for _ in range(2)]  # noqa: SIM115
        names = {"script": script, "streams": [each.name for each in self._streams]}
        names["environment"] = {**os.environ, **{name: str(value) for name, value in environment.items()}}
        self.process = context.Process(target=exec, args=(PRELUDE, names))
        self.process.start()

    def outcome(self):
        self.process.join(600)
        self.process.kill()
        return Outcome(self.process.exitcode, *(each.read() for each in self._streams))


@pytest.fixture
def forked(workdir):
    started = []
    yield lambda script, **environment: started.append(Forked(script, **environment)) or started[-1]
    for each in started:
        each.process.kill()


@pytest.fixture
def gotu_process(forked):
    """Runs the command in a process of its own."""

    def run(*arguments, **environment):
        script = f"import sys; from gotu_pl.cli.main import main; sys.exit(main({list(map(str, arguments))}))"
        return forked(script, **environment).outcome()

    return run


@pytest.fixture
def counted():
    """Of a curriculum's stages, what neither rounding nor the clock has a say in."""
    return lambda stages: [[each[key] for key in ("radius", "samples", "epochs", "converged")] for each in stages or []]


@pytest.fixture
def tiny(workdir):
    """A config that trains in a blink."""
    (workdir / "tiny.yaml").write_text(TINY)
    return "tiny.yaml"


@pytest.fixture
def fit(gotu, tiny):
    return lambda *arguments: gotu("fit", "--config", tiny, *arguments)


@pytest.fixture
def train(workdir):
    """Fits in a plain Trainer, and returns it with what was logged, merged by the number of steps done."""
    from lightning import Trainer
    from lightning.pytorch.loggers import Logger

    class Rows(Logger):
        name = version = "rows"

        def __init__(self):
            super().__init__()
            self.rows = {}

        def log_hyperparams(self, params):
            self.params = params

        def log_metrics(self, metrics, step=None):
            self.rows.setdefault(self.trainer.global_step, {}).update(metrics)

    def run(model, data, *callbacks, ckpt_path=None, **options):
        quiet = dict.fromkeys(["enable_progress_bar", "enable_model_summary", "enable_checkpointing"], False)
        defaults = {"max_epochs": 3, "accelerator": "cpu", "log_every_n_steps": 1, **quiet}
        trainer = Trainer(callbacks=list(callbacks), logger=Rows(), **{**defaults, **options})
        trainer.logger.trainer = trainer
        trainer.fit(model, data, ckpt_path=ckpt_path)
        return trainer

    return run


@pytest.fixture
def records():
    """Reads an offline W&B run, whose file is a LevelDB log: chunks with 7-byte headers, in 32 KiB blocks."""
    from wandb.proto.wandb_internal_pb2 import Record

    def read(folder):
        (file,) = Path(folder).glob("*.wandb")
        data, position, payload = file.read_bytes(), 7, b""
        while position + 7 <= len(data):
            if (room := -position % 32768) and room < 7:
                position += room
                continue
            _, length, kind = struct.unpack_from("<IHB", data, position)
            payload += data[position + 7 : position + 7 + length]
            position += 7 + length
            if kind in (1, 4):
                yield Record.FromString(payload)
                payload = b""

    return read
