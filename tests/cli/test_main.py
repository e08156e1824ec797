import io
import subprocess
import sys
from pathlib import Path

import pytest

from gotu_pl.cli.main import main

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_light_commands_load_no_framework(arguments):
    script = f"import sys; from gotu_pl.cli.main import main; main({arguments}); sys.exit('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0
    assert "configs/curriculum_parity30.yaml" in done.stdout


def test_list_has_a_line_for_each_shipped_file(gotu):
    listed = dict(line.split(maxsplit=1) for line in gotu("list").out.splitlines() if line.startswith("  "))
    files = [path for folder in ("configs", "data", "callbacks") for path in (REPOSITORY / folder).rglob("*.yaml")]
    assert set(listed) == {path.relative_to(REPOSITORY).as_posix() for path in files}
    assert all(path.read_text().startswith(f"# {listed[path.relative_to(REPOSITORY).as_posix()]}\n") for path in files)


def test_a_mistyped_command_gets_a_hint(gotu):
    outcome = gotu("fitt")
    assert (outcome.code, outcome.err) == (2, "gotu: error: 'fitt' is not a command. Did you mean 'fit'?\n")


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("--help", "--stop_at_loss"),
        ("--data.help HammingBallDataModule", "The largest number of -1s"),
        ("--curriculum.help", "max_epochs_per_stage"),
    ],
)
def test_fit_explains_its_options(gotu, arguments, shown):
    outcome = gotu("fit", *arguments.split())
    assert outcome.code == 0
    assert shown in " ".join(outcome.out.split())


@pytest.mark.parametrize(
    "words", ["fit --model.help=RandomFeatures", "fit --curriculum.help", "interpolate --target ω"]
)
def test_a_terminal_without_greek_gets_the_text_all_the_same(monkeypatch, words):
    monkeypatch.setattr(sys, "stdout", screen := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main([*words.split(), *["--domain=roots:3"] * ("ω" in words)]) == 0
    assert b"\\u03" in screen.buffer.getvalue()


def test_windows_is_told_at_once_that_it_needs_wsl(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert main(["--help"]) == 0
    assert "WSL is needed" in capsys.readouterr().err
