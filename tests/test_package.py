import ast
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import gotu_pl

REPOSITORY = Path(__file__).parents[1]
WITHOUT_LIGHTNING = ["drawing", "theory", "measure", "runs"]
LAYERS = [*WITHOUT_LIGHTNING, "data", "callbacks", "models", "config", "experiment", "studies", "cli"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_down_the_layers_and_the_lowest_four_need_no_lightning():
    for height, layer in enumerate(LAYERS):
        paths = list((REPOSITORY / "gotu_pl" / layer).rglob("*.py"))
        used = {tuple(parts[:2]) for path in paths for parts in imports(path)}
        assert used
        assert not used & {("gotu_pl", higher) for higher in LAYERS[height + 1 :]}, layer
        assert layer not in WITHOUT_LIGHTNING or "lightning" not in {parts[0] for parts in used}, layer


def test_every_export_loads_and_is_documented():
    assert [name for name in gotu_pl.__all__ if not getattr(gotu_pl, name).__doc__] == []


def test_the_wheel_holds_everything_under_one_name_and_finds_its_configs(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    folders = ["gotu_pl", "configs", "data", "callbacks"]
    for name in folders:
        shutil.copytree(REPOSITORY / name, source / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = [path.relative_to(source) for name in folders for path in (source / name).rglob("*")]
    assert packed == {
        path.as_posix() if path.parts[0] == "gotu_pl" else f"gotu_pl/_shipped/{path.as_posix()}"
        for path in files
        if path.suffix in (".py", ".pyi", ".yaml", ".typed", ".html")
    }
    script = "from gotu_pl.config.shipped import find_file; print(find_file('configs/mlp.yaml'))"
    found = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}
    )
    assert Path(found.decode().strip()) == site / "gotu_pl/_shipped/configs/mlp.yaml"
