import codecs
from pathlib import Path

import pytest
import yaml

from gotu_pl.config.shipped import shipped_files
from gotu_pl.config.task_file import read_task


@pytest.fixture
def printed(fit):
    def config(*arguments):
        outcome = fit(*arguments, "--print_config")
        assert outcome.code == 0, outcome.err
        return yaml.safe_load(outcome.out)

    return config


def test_later_layers_win_and_short_keys_reach_the_arguments(printed):
    Path("more.yaml").write_text("trainer.max_epochs: 9\nmodel: {widths: [3]}\n")
    config = printed(
        "--trainer.max_epochs", 7, "--config", "more.yaml", "--optimizer.init_args.lr=1e-2", "--data.seed=3"
    )
    assert (config["trainer"]["max_epochs"], config["trainer"]["accelerator"]) == (9, "cpu")
    assert (config["model"]["init_args"]["widths"], config["optimizer"]["init_args"]["lr"]) == ([3], 0.01)
    assert config["data"]["init_args"]["seed"] == 3


def test_a_task_file_replaces_the_whole_task_and_keeps_the_batch_size(printed):
    data = printed("--data.train_size", 10, "--data", "data/linear13.yaml")["data"]["init_args"]
    assert [data[key] for key in ("dimension", "seen", "train_size", "batch_size")] == [13, None, None, 16]


def test_one_alternative_clears_the_others(printed):
    config = printed("--data.unseen", "!(x0 == 1)", "--curriculum.leap", 2, "--curriculum.radii", "[1, 3]")
    data, curriculum = config["data"]["init_args"], config["curriculum"]["init_args"]
    assert [data["seen"], data["unseen"], curriculum["leap"], curriculum["radii"]] == [None, "!(x0 == 1)", None, [1, 3]]


def test_arguments_that_cross_a_change_of_class_are_printed(fit):
    outcome = fit("--optimizer.amsgrad", "true", "--optimizer", "SGD", "--print_config")
    assert outcome.err == "optimizer: SGD, in place of Adam, keeps lr=0.003 and drops amsgrad.\n"
    assert yaml.safe_load(outcome.out)["optimizer"]["class_path"] == "torch.optim.SGD"


def test_an_argument_that_a_later_option_replaces_is_not_said_to_be_kept(fit):
    outcome = fit("--optimizer.amsgrad=true", "--optimizer=SGD", "--optimizer.lr=0.1", "--print_config")
    assert outcome.err == "optimizer: SGD, in place of Adam, drops amsgrad.\n"


def test_null_removes_a_section_and_the_model_supplies_the_missing_optimizer(printed):
    config = printed("--curriculum.leap=2", "--curriculum=None", "--optimizer=null", "--optimizer.momentum=0.9")
    optimizer = config["optimizer"]
    assert config["curriculum"] is None
    assert [optimizer["class_path"], *map(optimizer["init_args"].get, ("lr", "momentum"))] == [
        "torch.optim.SGD",
        3e-3,
        0.9,
    ]


def test_numbers_are_read_as_people_write_them(printed):
    data = printed("--data", "{train_size: 1e5, batch_size: 010, seed: 1_000, target: 1}")["data"]["init_args"]
    assert [data[key] for key in ("train_size", "batch_size", "seed", "target")] == [100_000, 10, 1000, 1]


def test_the_users_own_callbacks_can_be_appended(fit):
    stopping = "--trainer.callbacks+=EarlyStopping --trainer.callbacks.monitor=loss/seen --trainer.callbacks.patience=1"
    assert fit(*stopping.split(), "--trainer.callbacks.min_delta=99").summary["epochs"] == 2
    again = fit(*stopping.split(), "--trainer.callbacks.min_delta=99", "--trainer.max_epochs=9", "--fresh=no")
    assert "already finished" in again.out
    assert "A callback, such as EarlyStopping, stopped the run." in again.out


def test_a_one_cycle_schedule_that_fits_the_budget_runs(fit):
    assert fit("--lr_scheduler={class_path: OneCycleLR, max_lr: 0.1, total_steps: 12}").summary["steps"] == 12


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(": 6", ": '6'").replace("0.003", "'3e-3'").encode(),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: f"# 実験 один\n{text}".replace("  ", "\xa0 ").encode(),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(printed, tiny, save):
    clean = printed()
    Path(tiny).write_bytes(save(Path(tiny).read_text()))
    assert printed() == clean
    assert read_task(tiny).seen.size == 48


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"trainer: {}\nstop_at_loss: 1\ntrainer: {}\n", "line 3: the key 'trainer' is already given in line 1"),
        (b"data:\n  seen: ! x0 == 1\n", "needs quotes"),
        (b"data:\n\tseed: 1\n", "spaces, not tabs"),
        (b"# caf\xe9\nrun_dir: a\n", "line 1: this is not UTF-8"),
        (b"", "is empty"),
        (b"class_path: MLP\n", "--data bad.yaml"),
        (b"model: {init_arg: {widths: [2]}}\n", "Did you mean 'init_args'"),
        (b"curiculum: {leap: 1}\n", "Did you mean 'curriculum'"),
    ],
)
def test_a_bad_file_is_reported(fit, text, cause):
    Path("bad.yaml").write_bytes(text)
    outcome = fit("--config", "bad.yaml")
    assert outcome.code == 2
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--data.dimenson=3", "no argument 'dimenson'. Did you mean 'dimension'?"),
        ("--trainer.max_epoch=3", "Did you mean 'max_epochs'?"),
        ("--max_epochs=3", "Did you mean 'trainer.max_epochs'?"),
        ("--model=Mlp", "Did you mean 'MLP'?"),
        ("--data=mine.csv", "--data TableDataModule --data.path mine.csv"),
        ("--model=nowhere.Net", "No module named 'nowhere'"),
        ("--config=configs/mpl.yaml", "Did you mean 'configs/mlp.yaml'?"),
        ("--data.target=x0*x6", "x6 is beyond the dimension 6"),
        ("--data.seen=weight>6", "The seen set is empty"),
        ("--data.seen=null --data.dimension=40", "2^40 points"),
        ("--data.seen=cyclic(x0*x1)==40 --data.dimension=40 --data.train_size=9", "rejection sampling"),
        ("--data.target=1/weight", "is inf at the point"),
        ("--data.train_size=1.5", "data.train_size: Expected a whole number. Got: 1.5"),
        ("--data.radius=2", "no argument 'radius'"),
        ("--model.widths=[0]", "widths[0]"),
        ("--optimizer.lr=-1", "Invalid learning rate"),
        ("--lr_scheduler=StepLR", "step_size"),
        ("--curriculum.radii=[7]", "beyond the dimension"),
        ("--curriculum.access=any", "one of 'random', 'query'"),
        ("--coefficients.terms=[x7]", "beyond the dimension"),
        ("--stop_at_loss=.nan", "not a finite number"),
        ("--trainer.strategy=fastest", "fastest"),
        ("--seed_everything=-1", "seed_everything"),
        ("--ckpt_path=none.ckpt", "There is no checkpoint"),
        ("--stop_at_loss", "needs a value"),
        ("--model=RandomFeatures --model.solver=min_norm --trainer.gradient_clip_val=1", "neither gradient_clip_val"),
        ("--fresh=maybe", "true or false"),
        ("--data.target=1e20*x0", "too large for float32"),
        ("--optimizer=SparseAdam", "dense gradients"),
        ("--lr_scheduler=StepLR --lr_scheduler.step_size=0", "lr_scheduler"),
        ("--lr_scheduler=StepLR --lr_scheduler.step_size=3 --lr_scheduler.gamma=abc", "lr_scheduler"),
        ("--lr_scheduler=ReduceLROnPlateau --model.lr_interval=step", "cannot be 'step'"),
        ("--lr_scheduler=OneCycleLR --lr_scheduler.max_lr=0.1 --lr_scheduler.total_steps=11", "max_steps to 11"),
        ("--trainer.check_val_every_n_epoch=0", "check_val_every_n_epoch"),
        ("--trainer.limit_train_batches=0.1", "leaves nothing"),
        ("--config=configs/studies/fig11_linear.yaml", "a study, not a run"),
        ("--trainer.val_check_interval=2 --curriculum.leap=1", "from 1 to 1"),
    ],
)
def test_bad_input_gives_a_short_message_exit_code_2_and_no_folder(fit, workdir, arguments, cause):
    outcome = fit(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
    assert len(outcome.err) < 600
    assert [path.name for path in workdir.iterdir()] == ["tiny.yaml"]


@pytest.mark.parametrize("name", [name for name in shipped_files() if not name.startswith("configs/")])
@pytest.mark.slow_except(
    "*/f2.yaml", "*/gaussian_f2.yaml", "*/parity30.yaml", "*/roots_frozen.yaml", "*/ternary_f2.yaml", "callbacks/*"
)
def test_each_shipped_task_and_preset_trains(fit, name):
    option = "--data" if name.startswith("data/") else "--config"
    outcome = fit(option, name, "--trainer.max_steps=2", "--data.eval_size=256")
    assert (outcome.code, outcome.summary["steps"], outcome.err) == (0, 2, f"Using the packaged {name}.\n")


@pytest.mark.figures
@pytest.mark.parametrize("name", ["curriculum_parity100", "real_sparse", "roots_of_unity", "ternary_transformer"])
@pytest.mark.slow_except("real_sparse", "curriculum_parity100")
def test_a_shipped_config_of_each_domain_trains_and_draws(gotu, name):  # tests/devices trains every one
    short = "--trainer.max_steps=1 --data.eval_size=64 --data.train_size=64 --wandb.mode=disabled"
    assert gotu("fit", f"--config=configs/{name}.yaml", *short.split()).summary["steps"] == 1


def test_paths_may_be_in_any_script(gotu, tiny):
    Path("実験 [а]").mkdir()
    config = Path(tiny).rename("実験 [а]/café.yaml")
    outcome = gotu("fit", "--config", config, "--wandb.mode=offline")
    assert outcome.folder.name.startswith("café-")
    assert "gotu sync 'runs/café-" in outcome.out
    assert gotu("validate", outcome.folder).code == 0


def test_a_local_file_comes_before_the_shipped_one(printed):
    Path("data").mkdir()
    Path("data/f2.yaml").write_text("class_path: HammingBallDataModule\ndimension: 4\ntarget: x0\nradius: 1\n")
    assert printed("--data", "data/f2.yaml")["data"]["init_args"]["radius"] == 1
    assert read_task("data/f2.yaml").seen.size == 5


def test_a_task_is_read_from_a_task_file_or_a_config(tiny):
    assert [read_task(name).seen.size for name in ("data/f3.yaml", tiny)] == [7 * 2**12, 48]


def test_a_task_file_says_which_typed_options_it_drops(fit):
    typed = "--data.label_noise=0.5", "--data.batch_size=8"
    assert "drops --data.label_noise." in fit(*typed, "--data=data/f2.yaml", "--print_config").err
    assert "drops" not in fit("--data=data/f2.yaml", *typed, "--print_config").err
