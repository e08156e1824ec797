"""Follows the README, the tutorial and each guide from top to bottom in an empty folder, as a reader would.

A block is a file to save if the sentence before it ends in "as `NAME`:". Otherwise a `console` block has commands, and
a `text` block has lines that the last command printed, up to their numbers. Any other block fails the test.
"""

import configparser
import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pandas
import pytest
import yaml

from gotu_pl import load_study

REPOSITORY = Path(__file__).parents[1]

# The commands that take long or need GPUs or a cluster, and the options that they get here. All others run as written.
SHORTENED = {
    "fit --config configs/curriculum_parity30.yaml": "--trainer.max_steps=60 --data.eval_size=256",
    "fit --config configs/mlp.yaml$": "--data.dimension=8 --trainer.max_steps=3",
    "--out runs/fig07$": "--dry-run",
    "--trainer.devices 4": "--print_config",
    "--slurm": "--dry-run",
}
# The commands that only prepare the reader's shell or account.
NOT_RUN = {"python3 -m venv .venv", "source .venv/bin/activate", "wandb login"}
# These need that account, so here they must get as far as asking for it.
NEED_LOGIN = ("gotu sync", "gotu dashboard")


def blocks(page):
    """The file name if any, the language and the text of each block. A command in a table's cell is a block too."""
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    text = re.sub(r"\| `(gotu .*)` \|$", r"\n```console\n\1\n```", text, flags=re.M)
    found = re.findall(r"(?:\sas\s`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$", text, re.M | re.S)
    assert 2 * len(found) == text.count("```")
    return found


def commands(block):
    lines = re.split(r"\n|&&", block.replace("\\\n", " ").strip())
    return [shlex.split(line, comments=True) for line in lines]


def without_numbers(text):
    return " ".join(re.sub(r"(?<![\w.])-?\d[\d,]*(\.\d+)?(e[-+]\d+)?|─+", "#", text).split())


class Reader:
    """Carries out a page. `gotu` and `python` run in this process, and so do a sweep's runs."""

    def __init__(self, gotu, capsys):
        self.gotu, self.capsys = gotu, capsys

    def follow(self, page):
        """What each command gave, leaving out those that install or prepare."""
        results, printed = [], None
        for name, language, text in blocks(page):
            if name:
                Path(name).write_text(text, encoding="utf-8")
            elif language == "console":
                for words in commands(text):
                    if " ".join(words) not in NOT_RUN:
                        result, printed = getattr(self, f"run_{words[0]}")(words[1:])
                        results += [] if result is None else [result]
            else:
                assert language == "text", f"The reader is not told what to do with this block:\n{text}"
                self.check_shown(text, printed)
        return results

    def check_shown(self, text, printed):
        if printed is None:  # the command was shortened
            return
        shown = [line.removesuffix("...") for line in text.splitlines()]
        assert [line for line in shown if without_numbers(line) not in without_numbers(printed)] == [], printed

    def run_gotu(self, arguments):
        line = " ".join(["gotu", *arguments])
        added = [option for pattern, more in SHORTENED.items() if re.search(pattern, line) for option in more.split()]
        outcome = self.gotu(*arguments, *added)
        assert outcome.code == (2 if line.startswith(NEED_LOGIN) else 0), f"{line}\n{outcome.out}{outcome.err}"
        return outcome, None if added else outcome.err + outcome.out

    def run_python(self, arguments):
        (script,) = arguments
        self.capsys.readouterr()
        names = runpy.run_path(script, run_name="__main__")
        return names, self.capsys.readouterr().out

    def run_pip(self, arguments):
        """Installs nothing, but the extra must exist."""
        setup = configparser.ConfigParser()
        setup.read(REPOSITORY / "setup.cfg")
        assert arguments in [["install", "."], *(["install", f".[{name}]"] for name in setup["options.extras_require"])]
        return None, ""

    def run_make(self, arguments):
        """The commands that make would run."""
        return subprocess.check_output(["make", "--dry-run", *arguments], cwd=REPOSITORY, text=True), ""

    def run_sbatch(self, arguments):
        """The script's one `gotu` command, with no srun before it."""
        (script,) = arguments
        (command,) = re.findall(r"^srun .* gotu (.*)", Path(script).read_text(), re.M)
        return self.run_gotu(shlex.split(command))


@pytest.fixture
def follow(gotu, capsys, monkeypatch):
    def run_here(jobs, *_):
        for job in jobs:
            job()
            yield job

    monkeypatch.setattr("gotu_pl.studies.running.sweep.run_locally", run_here)
    monkeypatch.setenv("COLUMNS", "100")  # the width of the tables that the pages show
    return Reader(gotu, capsys).follow


def claims(folder):
    return json.loads(Path(folder, "claims.json").read_text())["claims"]


@pytest.mark.figures
def test_the_tutorial(follow):
    theory, first, frozen, _ = follow("docs/tutorial.md")
    assert re.search(r"interpolator +x0 \+ x1 - 1\n.*unseen loss +16\nfull loss +4\n", theory.out, re.S)

    summary = first.summary
    assert (summary["status"], summary["fitted"], summary["leakage_reliable"]) == ("converged", True, True)
    assert summary["coefficients"] == pytest.approx({"1": -0.87, "x0": 0.87, "x1": 0.87, "x0*x1": 0.13}, abs=0.02)
    assert (summary["leakage"], summary["on_unseen"]["mean"]) == pytest.approx((0.13, -2.5), abs=0.05)
    assert (summary["worst_weight"]["weight"], summary["worst_weight"]["accuracy"]) == (10, 0)
    assert first.metrics["loss/unseen"].iloc[-1] > first.metrics["loss/unseen"].iloc[0]

    assert frozen.summary["coefficients"]["x1*x2"] > 0.9
    assert frozen.summary["accuracy"]["unseen"] == 0

    assert [claim["verdict"] for claim in claims("runs/rates")] == ["holds", "undecided"]
    assert len(pandas.read_csv("runs/rates/results.csv")) == 8
    assert {"report.html", "figure1.pdf", "table.tex"} <= {path.name for path in Path("runs/rates").iterdir()}


@pytest.mark.slow
def test_the_first_screen_of_the_readme(follow):
    parity, make, theory, mlp, figure, listed = follow("README.md")
    assert parity.summary["stages"]
    assert "pytest" in make
    assert "x0 + x1 - 1" in theory.out
    assert mlp.summary["theory"]["unseen_loss"] == 16
    assert "48 in all: 48 to do" in figure.out
    assert "configs/mlp.yaml" in listed.out


@pytest.mark.slow
def test_reproduce(follow):
    listed, _, figure, curriculum, control, make, paper = follow("docs/guides/reproduce.md")
    assert all(name in listed.out for name in ("fig03_curriculum", "curriculum_parity100", "curriculum_parity30_adam"))
    quick = [claim["checks"][0]["measured"][0]["mean"] for claim in claims("runs/fig07-quick")]
    assert quick == pytest.approx([0.5, 1 - 0.818], abs=0.06)
    assert "48 in all: 48 to do" in figure.out
    assert curriculum.summary["stages"]
    assert not control.summary["stages"]
    assert "gotu sweep --config configs/studies --out runs/studies" in make
    assert re.search(r"(\d+) in all: \1 to do", paper.out)
    assert not Path("runs/fig08-paper").exists()


@pytest.mark.slow
def test_own_model(follow):
    one, _, loop = follow("docs/guides/own-model.md")
    assert "Gated with" in one.out
    assert one.summary["leakage_reliable"]

    bias, distance = claims("runs/battery")
    assert [check["verdict"] for check in bias["checks"]] == ["undecided", *["holds"] * 5]
    assert (load_study("runs/battery")["leakage"] < 0.15).sum() == 15
    assert distance["verdict"] == "holds"

    assert loop["summary"]["leakage"] == pytest.approx(0.14, abs=0.02)


@pytest.mark.slow
@pytest.mark.figures
def test_landscape(follow):
    _, run, _ = follow("docs/guides/landscape.md")
    summary = run.summary
    for score in ("r2", "rank_correlation"):
        assert summary["rivals"]["ridge"][score] + 0.1 < summary[score]["unseen"] < summary["rivals"]["pairwise"][score]
    assert all((run.folder / f"{name}.png").exists() for name in ("predictions", "loss_by_weight", "interactions"))

    sites = summary["interactions"]["sites"]
    strengths = pandas.DataFrame(summary["interactions"]["strengths"], sites, sites).stack()
    assert strengths[strengths > 0.2].to_dict() == pytest.approx({("2", "4"): 1, ("4", "2"): 1}, abs=0.15)

    scores = pandas.read_csv("scores.csv").merge(pandas.read_csv("landscape.csv"))
    assert scores["seen"].tolist() == [True, True, False]
    assert scores["output"].tolist() == pytest.approx(scores["fitness"].tolist(), abs=0.4)


@pytest.mark.slow
def test_classifier(follow):
    logistic, by_sign, classes = follow("docs/guides/classifier.md")
    for run in (logistic, classes):
        assert (run.summary["accuracy"]["seen"], run.summary["accuracy"]["unseen"]) == (1, 0)
    assert logistic.summary["readout"] == "margin"
    assert logistic.summary["leakage"] == pytest.approx(0.07, abs=0.01)

    assert "Squared distance to the interpolator: 0\n" in by_sign.out
    assert "min_degree and max_margin, which are tied" in by_sign.out

    assert classes.summary["leakage"] is None
    assert [classes.summary["rivals"][name]["agreement"] for name in ("min_degree", "nearest")] == [1, 1]


@pytest.mark.slow
def test_explain(follow):
    def column(outcome, heading):
        """The first numbers of the printed table that has this heading, by the names of its rows."""
        rows = outcome.out.partition(f" {heading} ")[2].partition("\n\n")[0].splitlines()[2:]
        return {row.split()[0]: float(row.split()[1]) for row in rows}

    run, terms, rivals, black_box = follow("docs/guides/explain.md")
    assert run.summary["fitted"]

    formula = {"x2": 1, "x0": 0.5, "x1": 0.5, "x0*x2": -0.5, "x1*x2": -0.5}
    assert dict(list(column(terms, "monomial").items())[:5]) == pytest.approx(formula, abs=0.1)
    x0, x1, x2, *others = column(terms, "variable").values()
    assert x2 > 2 * max(x0, x1) > 100 * max(others)

    distances = column(rivals, "predictor")
    assert (len(distances), next(iter(distances))) == (9, "min_degree")
    assert set(list(distances)[1:4]) == {"random_features", "ntk", "empirical_ntk"}
    assert distances["target"] > 30 * distances["min_degree"]

    found = {bits: coefficient.value for bits, coefficient in black_box["largest"].items()}
    assert found == pytest.approx({(3, 70): 1, tuple(range(10, 40)): -0.5})
    assert black_box["largest"].unexplained.value == pytest.approx(0.1**2)


@pytest.mark.slow
def test_scale(follow, gotu, workdir, monkeypatch):
    (workdir / "bin").mkdir()
    for name in ("sbatch", "scontrol", "squeue", "srun"):  # a dry run only looks for them
        (workdir / "bin" / name).touch(0o755)
    monkeypatch.setenv("PATH", str(workdir / "bin"), prepend=":")

    first, resumed, gpus, _, standing, array, nodes, offline, sync, dashboard = follow("docs/guides/scale.md")
    assert "after 10 epochs" in first.out
    undisturbed = gotu("fit", "--config=job.yaml", "--trainer.max_epochs=20")
    assert resumed.results == undisturbed.results
    assert gotu("fit", "--config=job.yaml", "--run_dir=runs/job", "--optimizer.lr=0.1").code == 2

    trainer = yaml.safe_load(gpus.out)["trainer"]
    assert (int(trainer["devices"]), trainer["strategy"]) == (4, "ddp")
    trainer, script = yaml.safe_load(nodes.out)["trainer"], Path("job.sh").read_text()
    assert f"--nodes={trainer['num_nodes']}\n#SBATCH --ntasks-per-node={trainer['devices']}\n" in script

    assert "4 in all: 4 out of budget" in standing.out
    assert len(pandas.read_csv("runs/widths/results.csv")) == len(list(Path("runs/widths/logs").iterdir())) == 4
    assert "4 in all: 4 to do" in array.out

    assert list(offline.folder.glob("wandb/offline-run-*"))
    assert all("run `wandb login`" in outcome.err for outcome in (sync, dashboard))


def test_no_guide_is_left_out():
    names = [f"test_{page.stem.replace('-', '_')}" for page in REPOSITORY.glob("docs/guides/*.md")]
    assert names
    assert [name for name in names if name not in globals()] == []
