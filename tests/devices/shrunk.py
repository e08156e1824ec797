"""The commands that train each shipped run config at a tiny size."""

import json
from itertools import product
from pathlib import Path

import yaml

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
