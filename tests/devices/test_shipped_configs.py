"""Every shipped run config, shrunk, on a simulated device."""

import json
from itertools import product
from pathlib import Path

import pytest
import yaml

from gotu_pl.runs.folder import RunFolder

CONFIGS = {
    path.stem: yaml.safe_load(path.read_text()) for path in sorted(Path(__file__).parents[2].glob("configs/*.yaml"))
}
SOLVED = {name for name, config in CONFIGS.items() if "solver" in config["model"]["init_args"]}
SMALL = {"widths": [8], "width": 8, "depth": 2, "heads": 2, "head_width": 4, "mlp_width": 8, "steps_per_epoch": 2}


def fit(name, epochs, *options, folder=None):
    small = {key: value for key, value in SMALL.items() if key in CONFIGS[name]["model"]["init_args"]}
    if name == "symmetry_f3":
        small["symmetry"] = {"group": "cyclic", "samples": 4}  # `auto` finds none in so few points
    data = {"train_size": 24, "batch_size": 12, "eval_size": 16}
    if name == "length_parity":
        data |= {"train_lengths": "2..3", "test_lengths": 5, "running": True}
        small["cell"] = "signed_linear"  # torch has no LSTM kernel for the simulated device
    elif name == "landscape":  # it needs a table
        variants = enumerate(map("".join, product("ACG", repeat=3)))
        Path("table.csv").write_text("variant,label\n" + "".join(f"{each},{row % 5 / 4}\n" for row, each in variants))
        data = {"path": str(Path("table.csv").resolve()), "reference": "AAA", "radius": 2}
        options = "--trainer.val_check_interval=null", *options
    elif CONFIGS[name]["data"]["init_args"]["dimension"] > 15 and name != "curriculum_parity100":
        data["dimension"] = 26 if name == "mixed_parity" else 8
    if name == "grokking":
        data |= {"letters": 4, "target": "(x0 + x1) % 4", "classes": 4}
    if "transformer" in name:
        data["dimension"] = 3
    trainer = {"max_epochs": epochs, "check_val_every_n_epoch": 1, "enable_progress_bar": False}
    if name in ("curriculum_parity30", "curriculum_parity50"):  # through the window, the cool-down and new bases
        options = "--curriculum={leap: 8, threshold: 9, window: 2, cooldown: 9}", "--optimizer.basis_every=1", *options
    settings = [
        f"--{key}={json.dumps(value)}" for key, value in {"model": small, "data": data, "trainer": trainer}.items()
    ]
    return [
        "fit",
        f"--config=configs/{name}.yaml",
        *settings,
        "--wandb.mode=disabled",
        f"--run_dir={folder or name}",
        *options,
    ]


def failures(results):
    return {name: (each["code"], each["text"]) for name, each in results.items() if each["code"]}


@pytest.mark.parametrize(
    ("flavour", "further"),
    [
        ("cuda", ["random_features_line_search", "ternary_transformer"]),
        ("mps", ["curriculum_parity30", "roots_of_unity"]),
    ],
)
def test_each_config_trains_and_some_resume_and_are_measured_again(commands, flavour, further):
    named = {name: fit(name, 1) for name in CONFIGS}
    named |= {f"{name} resume": fit(name, 2) for name in further}
    for name, command in zip(further * 2, ["validate", "inspect", "predict", "test"], strict=True):
        named[f"{name} {command}"] = [command, name]
    results = commands(flavour, named)
    assert not failures(results)
    assert "Resuming from step" in results[f"{further[0]} resume"]["text"]
    for name, result in results.items():
        falls_back = flavour == "mps" and name.split()[0] in SOLVED
        assert (bool(result["used"]), "has no float64" in result["text"]) == (not falls_back, falls_back), name
    assert all(RunFolder(name).summary()["loss"]["full"] >= 0 for name in CONFIGS)


def test_two_devices_train_resume_and_measure_like_a_cpu(commands, gotu):
    names, two = ["curriculum_parity30_adam", "symmetry_f3", "random_features_line_search"], "--trainer.devices=2"
    named = {"begin": fit(names[0], 1, two), **{name: fit(name, 2, two) for name in names}}
    results = commands("cuda", {**named, "validate": ["validate", names[0], "--json", two]}, processes=2)
    assert not failures(results)
    assert all("on sim, in 2 processes" in results[name]["text"] for name in names)
    for name in names:
        on_a_cpu = gotu(*fit(name, 2, "--trainer.accelerator=cpu", folder=f"cpu_{name}")).summary
        assert RunFolder(name).summary()["loss"]["full"] == pytest.approx(on_a_cpu["loss"]["full"], rel=1e-4)
    assert json.loads(results["validate"]["text"])["loss"]["full"] == RunFolder(names[0]).summary()["loss"]["full"]
