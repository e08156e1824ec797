"""A run trains, records and keeps all of the user's code that it loads."""

import importlib
import os
import py_compile
import shutil
import subprocess
import sys
from importlib.util import spec_from_file_location
from pathlib import Path

import pytest

import gotu_pl
from gotu_pl.config.identity import Identity
from gotu_pl.config.parser import GotuCLI
from gotu_pl.own_code import read_own_code

pytestmark = pytest.mark.usefixtures("gotu")

# The model's output is the constant LEVEL, which shows which code ran.
NET = """
from torch import nn
from gotu_pl import GotuModule
{top}

class Net(GotuModule):
    def build_network(self, domain):
        return nn.Linear(domain.dimension, 1)

    def forward(self, x):
        {inside}
        return 0 * super().forward(x) + LEVEL
"""
# The model's module, its files, and the file that defines LEVEL.
LAYOUTS = {
    "constant": ("net", {"net.py": NET.format(top="from level import LEVEL", inside="")}, "level.py"),
    "transitive": (
        "net",
        {"net.py": NET.format(top="from middle import *", inside=""), "middle.py": "from level import LEVEL"},
        "level.py",
    ),
    "in a function": ("net", {"net.py": NET.format(top="", inside="from level import LEVEL")}, "level.py"),
    "package": (
        "kit.nets.net",
        {
            "kit/__init__.py": "",
            "kit/nets/__init__.py": "",
            "kit/nets/net.py": NET.format(top="from .. import level; LEVEL = level.LEVEL", inside=""),
        },
        "kit/level.py",
    ),
    "parent": ("kit.net", {"kit/net.py": NET.format(top="from . import LEVEL", inside="")}, "kit/__init__.py"),
    "namespace": (
        "space.inner.net",
        {"space/inner/net.py": NET.format(top="from space import level; LEVEL = level.LEVEL", inside="")},
        "space/level.py",
    ),
}


@pytest.fixture(autouse=True)
def _importable(workdir):
    sys.path.insert(0, str(workdir))
    yield
    for name in ("space", "space.inner"):
        sys.modules.pop(name, None)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    importlib.invalidate_caches()


def level_of(run):
    """The target is ±1 with mean 0, so a constant c has the loss 1 + c²."""
    return round((run.summary["loss"]["full"] - 1) ** 0.5, 3)


def identity(*arguments):
    cli = GotuCLI(["--config=tiny.yaml", *arguments])
    return Identity.of(cli.stored, cli.defaults)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow_except("transitive", "package")
def test_an_edit_makes_a_new_run_and_the_old_one_opens_from_its_copies(tiny, layout):
    module, files, edited = LAYOUTS[layout]
    options = {"model": {"class_path": f"{module}.Net"}, "trainer.max_epochs": 1}
    runs = []
    for level in (1, 2):
        write({edited: f"LEVEL = {level}"} | (files if level == 1 else {}))
        runs.append(gotu_pl.fit(tiny, options))
    assert list(map(level_of, runs)) == [1, 2]
    assert (runs[0].folder / edited).read_text() == "LEVEL = 1"

    names = [name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in [*files, edited]]
    imported, path = [sys.modules[name] for name in names], list(sys.path)
    assert runs[0].measurement.summary()["loss"]["full"] == pytest.approx(2)
    assert level_of(gotu_pl.fit(runs[0].folder / "config.yaml", run_dir="again")) == 1
    assert ([sys.modules[name] for name in names], sys.path) == (imported, path)
    assert gotu_pl.fit(tiny, options).folder == runs[1].folder
    assert isinstance(runs[1].model, sys.modules[module].Net)


def test_a_run_opens_in_another_process_after_the_users_files_are_gone(fit, gotu_process):
    module, files, edited = LAYOUTS["package"]
    write(files | {edited: "LEVEL = 3"})
    fit(f"--model={module}.Net", "--run_dir=run")
    shutil.rmtree("kit")
    outcome = gotu_process("validate", "run", "--json")
    assert '"full": 10.0' in outcome.out, outcome.err


def test_a_notebook_that_imported_before_the_edit_trains_what_is_recorded(tiny):
    write(LAYOUTS["transitive"][1] | {"level.py": "LEVEL = 1"})
    net = importlib.import_module("net").Net
    write({"level.py": "LEVEL = 2"})
    first, second = (gotu_pl.fit(tiny, {"model": net}) for _ in range(2))
    assert (level_of(first), (first.folder / "level.py").read_text()) == (2, "LEVEL = 2")
    assert second.folder == first.folder


def test_an_edit_reaches_each_model_that_shares_the_file(tiny):
    text = LAYOUTS["constant"][1]["net.py"]
    write({"net.py": text, "other.py": text, "level.py": "LEVEL = 1"})
    gotu_pl.fit(tiny, {"model": "net.Net"})
    write({"level.py": "LEVEL = 2"})
    assert [level_of(gotu_pl.fit(tiny, {"model": name})) for name in ("other.Net", "net.Net")] == [2, 2]


def test_a_stale_pyc_file_is_not_trained(tiny):
    write(LAYOUTS["constant"][1] | {"level.py": "LEVEL = 1"})
    second = int(Path("level.py").stat().st_mtime)
    os.utime(py_compile.compile("level.py"), (second, second + 0.2))
    write({"level.py": "LEVEL = 2"})
    os.utime("level.py", (second, second + 0.4))
    assert level_of(gotu_pl.fit(tiny, {"model": "net.Net"})) == 2


PARTS = """
from lightning import Callback
from level import LEVEL

class Watch(Callback):
    level = LEVEL

def bend(x):
    return x.relu() ** LEVEL
"""


@pytest.mark.parametrize(
    "option",
    [
        "--trainer.callbacks=[{class_path: parts.Watch}]",
        "--rivals=random_features:parts.bend",
        "--model.initializer=parts.bend",
        "--lr_scheduler={class_path: LambdaLR, lr_lambda: parts.bend}",
    ],
)
def test_code_counts_wherever_the_config_names_it(tiny, option):
    write({"parts.py": PARTS, "level.py": "LEVEL = 1"})
    before = identity(option)
    write({"level.py": "LEVEL = 2"})
    after = identity(option)
    assert (before.digest != after.digest, set(after.sources)) == (True, {"parts.py", "level.py"})
    assert importlib.import_module("parts").Watch.level == 2


def test_what_else_a_process_has_imported_makes_no_difference(tiny, forked):
    module, files, edited = LAYOUTS["package"]
    write(files | {edited: "LEVEL = 1", "kit/unused.py": ""})
    importlib.import_module("kit.unused")
    here = identity(f"--model={module}.Net")
    write({"kit/unused.py": "EDITED = True"})
    there = forked(
        "from gotu_pl.config.identity import Identity\n"
        "from gotu_pl.config.parser import GotuCLI\n"
        f"cli = GotuCLI(['--config=tiny.yaml', '--model={module}.Net']); print(Identity.of(cli.stored, cli.defaults))"
    ).outcome()
    assert there.out.split()[-1] == str(here), there.err


def test_a_file_that_extends_the_import_path_itself_is_followed(tiny):
    top = "import sys; sys.path.append('lib'); from level import LEVEL"
    write({"net.py": NET.format(top=top, inside=""), "lib/level.py": "LEVEL = 1"})
    first = gotu_pl.fit(tiny, {"model": "net.Net"})
    write({"lib/level.py": "LEVEL = 2"})
    assert [level_of(first), level_of(gotu_pl.fit(tiny, {"model": "net.Net"}))] == [1, 2]


def test_an_editable_install_is_the_users_code_and_an_ordinary_one_is_not(monkeypatch):
    class Editable:
        @staticmethod
        def find_spec(name, path, target=None):
            return spec_from_file_location(name, Path("src/kit/__init__.py").absolute()) if name == "kit" else None

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Editable])
    sys.path.append(str(Path("site-packages").absolute()))
    write({"src/kit/__init__.py": "from . import a", "src/kit/a.py": "import json, gotu_pl, installed; 1 / 0"})
    write({"site-packages/installed.py": ""})
    assert [source.copy_name for source in read_own_code(["kit.Net"]).values()] == ["kit/__init__.py", "kit/a.py"]


def test_an_edit_between_building_and_recording_is_refused(tiny):
    write(LAYOUTS["constant"][1] | {"level.py": "LEVEL = 1"})
    cli = GotuCLI(["--config=tiny.yaml", "--model=net.Net"])
    write({"level.py": "LEVEL = 2"})
    with pytest.raises(gotu_pl.InputError, match=r"level\.py, or a file that it imports, was edited"):
        Identity.of(cli.stored, cli.defaults)


@pytest.mark.slow  # edits are covered above, without the seconds that a new interpreter needs
def test_a_script_keeps_its_modules_and_its_run_until_a_file_is_edited(tiny):
    """The script was written before its process began, so nothing of it needs to be imported again."""
    body = """
import gotu_pl, gotu_pl.experiment.training, level
gotu_pl.experiment.training.draw_figures = lambda *_: []
folders = [gotu_pl.fit("tiny.yaml", {"model": Net}).folder for _ in range(2)]
assert sys.modules["level"] is level and folders[0] == folders[1]
open("level.py", "w").write("LEVEL = 2")
assert gotu_pl.fit("tiny.yaml", {"model": Net}).folder != folders[0]
assert gotu_pl.load_run(folders[0]).folder.joinpath("level.py").read_text() == "LEVEL = 1"
"""
    write(
        {"train.py": NET.format(top="import sys; from level import LEVEL", inside="") + body, "level.py": "LEVEL = 1"}
    )
    done = subprocess.run([sys.executable, "train.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("already finished") == 1


def test_a_stored_run_with_no_record_of_an_imported_file_is_checked_by_its_probe(gotu, workdir):
    shutil.copytree(Path(__file__).parents[1] / "formats/version1_more_fields", workdir, dirs_exist_ok=True)
    command = "fit", "--config=importing/config.yaml", "--run_dir=importing"
    original = Path("layers.py").read_text()
    write({"layers.py": "from torch.nn import Softsign as Activation"})
    for budget in ([], ["--trainer.max_epochs=6"]):
        refused = gotu(*command, *budget)
        assert (refused.code, "If you have edited layers" in refused.err) == (2, True), refused.err
    write({"layers.py": original})
    assert "has no record of layers" in gotu(*command).err
    assert "Resuming from step" in gotu(*command, "--trainer.max_epochs=4").out
    # From now on the folder has a copy, and any edit is noticed.
    assert "already finished" in gotu(*command, "--trainer.max_epochs=4").out
    write({"layers.py": original + "# edited"})
    options = "--config=base.yaml", "--model=net.Net", "--trainer.max_epochs=4", "--run_dir=importing"
    shutil.copy("importing/net.py", "net.py")
    shutil.copy("importing/config.yaml", "base.yaml")
    assert "different experiment" in gotu("fit", *options).err
