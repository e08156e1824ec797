"""Sweeps on simulated GPUs, which record each process that opens them. An exclusive one is a lock on a file."""

import json
from collections import Counter
from pathlib import Path

import pandas
import pytest

from gotu_pl.studies.running.gpus import Gpu
from gotu_pl.studies.workers import places_on

GB = 2**30
MACHINE = """
import contextlib, fcntl, json, multiprocessing, os, psutil, torch
from types import SimpleNamespace
from lightning.pytorch.accelerators import CUDAAccelerator
from gotu_pl.studies import workers
from gotu_pl.studies.report import page

cards, arguments = {cards!r}, {arguments!r}
page.draw_figures = lambda *_: []
fork = multiprocessing.get_context("fork")  # so that the children have this machine too
multiprocessing.get_context = lambda _=None: fork
os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(cards)
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
workers.usable_cores = lambda: 4
psutil.virtual_memory = lambda: SimpleNamespace(available=2**40)
held = []

def open_card():
    name = os.environ["CUDA_VISIBLE_DEVICES"].split(",")[0]
    if not held:
        file = open(f"card{{name}}", "a", buffering=1)
        try:
            fcntl.flock(file, fcntl.LOCK_NB | (fcntl.LOCK_EX if cards[name] == "exclusive" else fcntl.LOCK_SH))
        except BlockingIOError:
            raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable") from None
        print(os.getpid(), file=file)
        held.append(file)
    return cards[name] if isinstance(cards[name], int) else 80 * 2**30

torch.cuda.device_count = lambda: len(cards)
torch.cuda.mem_get_info = lambda: (open_card(), 80 * 2**30)
CUDAAccelerator.setup_device = lambda *_: open_card()
taken = [open(f"card{{name}}", "a") for name, kind in cards.items() if kind == "taken"]
for file in taken:
    fcntl.flock(file, fcntl.LOCK_EX)
with contextlib.redirect_stderr(sys.stdout):
    code = main(["sweep", "--config=study.yaml", "--out=out", *arguments])
print(json.dumps({{"code": code, "opened": bool(held or simulated.State.opened)}}))
"""
MODEL = """
import os, pathlib, torch
from gotu_pl import MLP

def spoilt():
    raise RuntimeError("CUDA error: device-side assert triggered")

class Own(MLP):
    def __init__(self, failures: int = 0, **kwargs):
        super().__init__(**kwargs)
        self.failures = failures

    def on_train_start(self):
        with open("starts", "a") as file:
            print(os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"], self.device.type, self.failures, file=file)
        if self.failures < 0:  # after such an error, each later call to CUDA raises it again
            torch.cuda.empty_cache = spoilt
            spoilt()
        starts = [line for line in open("starts") if line.split()[-1] == str(self.failures)]
        if len(starts) <= self.failures:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 9.00 GiB")
"""


@pytest.fixture
def sweep_on(simulate, tiny):
    """Sweeps on 4 cores and on cards that are `exclusive`, `taken` by a stranger, or have so many bytes free."""

    def run(cards, text, *arguments):
        Path("own.py").write_text(MODEL)
        settings = "{model: own.Own, trainer: {accelerator: auto, max_epochs: 1}}"
        Path("study.yaml").write_text(f"base: {tiny}\nset: {settings}\n{text}")
        (printed,) = simulate("cuda", MACHINE.format(cards=cards, arguments=arguments))
        end = json.loads(printed.splitlines()[-1])
        assert not end["opened"], "The sweep's own process has opened a GPU."
        return end["code"], " ".join(printed.split())

    return run


def workers_by_place():
    """How many processes have trained, for each value of CUDA_VISIBLE_DEVICES and each kind of device."""
    starts = {tuple(line.split()[:3]) for line in Path("starts").read_text().splitlines()}
    return Counter((card, device) for _, card, device in starts)


def test_a_card_gets_the_workers_that_it_admits_and_has_the_memory_for(sweep_on):
    code, text = sweep_on({"4": "taken", "5": "exclusive", "7": 5 * GB}, "seeds: 4")
    assert code == 0, text
    assert workers_by_place() == {("5", "sim"): 1, ("7", "sim"): 2}
    assert "Workers on GPU 5: 1, since it admits one process. Workers on GPU 7: 2." in text


@pytest.mark.slow
def test_runs_for_the_cpu_fill_the_cores_and_see_no_gpu(sweep_on):
    code, text = sweep_on({"0": "exclusive"}, "seeds: 4\ngrid: {trainer.accelerator: [cpu]}")
    assert code == 0, text
    assert (workers_by_place(), Path("card0").exists()) == ({("-1", "cpu"): 4}, False)


def test_one_study_may_have_runs_for_both(sweep_on):
    grid = "{place: {a: {trainer.accelerator: cpu}, b: {optimizer.lr: 0.1}}}"
    code, text = sweep_on({"0": "exclusive"}, f"seeds: 2\ngrid: {grid}", "--jobs=2")
    assert code == 0, text
    assert workers_by_place() == {("-1", "cpu"): 2, ("0", "sim"): 1}


def test_a_run_that_lacks_memory_fails_only_once_it_has_the_card_to_itself(sweep_on):
    code, text = sweep_on({"0": 7 * GB}, "seeds: 1\ngrid: {model.failures: [0, 1, 99]}")
    results = pandas.read_csv("out/results.csv")
    assert (code, results["status"].tolist()) == (1, ["out_of_budget", "out_of_budget", "failed"]), text
    assert "CUDA out of memory" in results["reason"][2]
    assert "Workers on GPU 0: 3." in text
    assert "is tried again. Workers on GPU 0: 1." in text


def test_an_error_that_spoils_the_card_is_reported_in_its_own_words(sweep_on):
    code, text = sweep_on({"0": 7 * GB}, "seeds: 1\ngrid: {model.failures: [-1]}")
    assert code == 1, text
    assert "device-side assert" in pandas.read_csv("out/results.csv")["reason"][0]


def test_where_no_card_opens_nothing_is_written(sweep_on):
    code, text = sweep_on({"0": "taken"}, "seeds: 1")
    assert (code, Path("out").exists()) == (1, False)
    assert "No GPU can be opened" in text
    assert "GPU 0: RuntimeError: CUDA error: CUDA-capable device(s) is/are busy" in text


def test_a_bad_study_is_refused_as_it_is_without_a_gpu(sweep_on):
    code, text = sweep_on({"0": "exclusive"}, "grid: {data.target: [x0, x9]}")
    assert (code, Path("out").exists()) == (2, False)
    assert "study.yaml at x9: target: x9 is beyond" in text


LARGE, SMALL, FULL = Gpu("a", 80 * GB, False), Gpu("b", 5 * GB, False), Gpu("c", GB, False)
EXCLUSIVE = Gpu("x", 80 * GB, True)


@pytest.mark.parametrize(
    ("gpus", "jobs", "room", "places"),
    [
        ([LARGE], None, 3, "aaa"),
        ([LARGE], None, 64, "a" * 8),
        ([LARGE, SMALL, FULL], None, 7, "abcabaa"),
        ([LARGE, SMALL], None, 0, "ab"),
        ([SMALL], 12, 2, "b" * 12),
        ([LARGE, SMALL], 1, 16, "a"),
        ([EXCLUSIVE], 4, 16, "x"),
        ([EXCLUSIVE, SMALL], 4, 16, "xbbb"),
    ],
)
def test_gpus_take_workers_in_turn(gpus, jobs, room, places):
    assert "".join(places_on(gpus, jobs, room)) == places
