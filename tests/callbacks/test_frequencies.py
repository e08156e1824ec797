import math

import pytest
import torch

from gotu_pl import MLP, CategoricalDataModule, Frequencies, SeenDomainDataModule, Spectrum, measure_model
from gotu_pl.theory import Categorical, Task

MODULAR = [
    "--data={class_path: CategoricalDataModule, dimension: 2, letters: 7, target: (x0 + x1) % 7, classes: 7}",
    "--data={seen_share: 0.5, batch_size: 5}",
    "--model.loss=cross_entropy",
    "--frequencies={every_n_steps: 3}",
]


def shares(logits, modulus, dimension=2):
    task = Task(Categorical(dimension, modulus), f"(x0 + x1) % {modulus}", classes=modulus)
    return measure_model(logits, task).summary()["frequencies"]


@pytest.mark.figures
def test_the_logged_shares_are_those_of_torchs_fft_on_the_logits(fit):
    outcome = fit(*MODULAR)
    model = MLP.load_from_checkpoint(outcome.folder / "checkpoints/last.ckpt")
    logits = model(torch.cartesian_prod(torch.arange(7.0), torch.arange(7.0))).detach().double().view(7, 7, 7)
    mass = torch.fft.fft2(logits - logits.mean(2, keepdim=True), dim=(0, 1)).abs().square().sum(2)
    mass /= mass.sum()
    expected = {str(k): float(mass[k, k] + mass[k, -k] + mass[-k, k] + mass[-k, -k]) for k in (1, 2, 3)}
    expected |= {"matched": sum(expected.values()), "additive": float(mass[0].sum() + mass[1:, 0].sum())}
    expected["mixed"] = 1 - expected["matched"] - expected["additive"]
    logged = outcome.metrics.set_index("step").filter(like="frequency/").dropna()
    assert list(logged.index) == [0, 3, 6, 9, 12, 15, 18, 20]
    last = {column.removeprefix("frequency/"): share for column, share in logged.loc[20].items()}
    assert last == pytest.approx(expected, rel=1e-4)
    assert outcome.summary["frequencies"] == pytest.approx(expected, rel=1e-4)
    assert (outcome.folder / "frequencies.png").exists()


@pytest.mark.parametrize(("modulus", "dimension"), [(7, 2), (8, 3)])
def test_planted_waves_have_the_squares_of_their_amplitudes(modulus, dimension):
    def logits(points):
        a, b = points[:, :2].double().T[..., None]

        def wave(phase):
            return torch.cos(2 * math.pi * (phase - torch.arange(modulus)) / modulus)

        return 4 * wave(a + b) + 3 * wave(3 * (a - b)) + 2 * wave(a + 2 * b) + wave(a) + 100 * a

    found = {name: 30 * share for name, share in shares(logits, modulus, dimension).items() if share > 1e-12}
    assert found == pytest.approx({"1": 16, "3": 9, "matched": 25, "mixed": 4, "additive": 1})


def test_equal_logits_have_no_shares():
    assert shares(lambda points: torch.zeros(len(points), 3), 3) is None


def test_two_classes_have_frequencies_too(train):
    data = CategoricalDataModule(2, 2, "(x0 + x1) % 2", classes=2)
    last = train(MLP([8], loss="cross_entropy"), data, Frequencies()).logger.rows[3]
    assert last["frequency/1"] + last["frequency/additive"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--data.classes=null", "--model.loss=square"], "the data needs `classes`"),
        (["--data.letters=ACGT"], "They need residues"),
        (["--data.eval_size=4"], "Raise eval_size"),
        (["--frequencies.every_n_steps=0"], "every_n_steps must be a whole number"),
    ],
)
def test_what_has_no_frequencies_is_refused_before_there_is_a_folder(fit, workdir, options, message):
    outcome = fit(*MODULAR, *options)
    assert outcome.code
    assert message in " ".join(outcome.err.split())
    assert not (workdir / "runs").exists()


@pytest.mark.parametrize("accumulated", [1, 2])
def test_a_pace_in_steps_replaces_that_in_epochs_and_changes_no_weight(train, accumulated):
    def fitted(*callbacks):
        torch.manual_seed(0)
        data = SeenDomainDataModule(5, "x0*x1", batch_size=8 // accumulated)
        return train(MLP([4]), data, *callbacks, accumulate_grad_batches=accumulated)

    trainer = fitted(Spectrum(every_n_epochs=1, every_n_steps=5))
    rows = trainer.logger.rows
    assert [step for step, row in rows.items() if "mass/0" in row] == [0, 5, 10, 12]
    assert [step for step, row in rows.items() if "loss/full" in row] == [0, 4, 5, 8, 10, 12]
    assert all(map(torch.equal, trainer.lightning_module.parameters(), fitted().lightning_module.parameters()))


def test_a_resumed_run_keeps_the_pace(fit):
    fit(*MODULAR, "--trainer.max_epochs=2", "--run_dir=run")
    logged = fit(*MODULAR, "--run_dir=run").metrics.dropna(subset="frequency/1")
    assert list(logged["step"]) == [0, 3, 6, 9, 10, 12, 15, 18, 20]


def test_a_later_pace_in_epochs_replaces_one_in_steps(fit):
    logged = fit(*MODULAR, "--frequencies.every_n_epochs=2").metrics.dropna(subset="frequency/1")
    assert list(logged["step"]) == [0, 10, 20]
