"""Every shipped run config, shrunk, on a simulated device."""

import json

import pytest

from gotu_pl.runs.folder import RunFolder
from tests.devices.shrunk import CONFIGS, SOLVED, failures, fit


@pytest.mark.parametrize(
    ("flavour", "further"),
    [
        ("cuda", ["random_features_line_search", "ternary_transformer"]),
        ("mps", ["curriculum_parity30", "roots_of_unity"]),
    ],
)
@pytest.mark.parametrize("which", ["some", pytest.param("all", marks=pytest.mark.slow)])
def test_each_config_trains_and_some_resume_and_are_measured_again(commands, gotu, flavour, further, which):
    names = CONFIGS if which == "all" else further
    named = {name: fit(name, 1) for name in names}
    named |= {f"{name} resume": fit(name, 2) for name in further}
    for name, command in zip(further * 2, ["validate", "inspect", "predict", "test"], strict=True):
        named[f"{name} {command}"] = [command, name]
    results = commands(flavour, named)
    assert not failures(results)
    assert "Resuming from step" in results[f"{further[0]} resume"]["text"]
    for name, result in results.items():
        falls_back = flavour == "mps" and name.split()[0] in SOLVED
        assert (bool(result["used"]), "has no float64" in result["text"]) == (not falls_back, falls_back), name
    for name in names:
        on_a_cpu = json.loads(gotu("validate", name, "--json", "--trainer.accelerator=cpu").out)
        assert RunFolder(name).summary()["loss"]["full"] == pytest.approx(on_a_cpu["loss"]["full"], rel=1e-4), name


@pytest.mark.slow_except("one")
@pytest.mark.parametrize("further", [[], ["symmetry_f3", "random_features_line_search"]], ids=["one", "three"])
def test_two_devices_train_resume_and_measure_like_a_cpu(commands, gotu, further):
    names, two = ["curriculum_parity30_adam", *further], "--trainer.devices=2"
    named = {"begin": fit(names[0], 1, two), **{name: fit(name, 2, two) for name in names}}
    results = commands("cuda", {**named, "validate": ["validate", names[0], "--json", two]}, processes=2)
    assert not failures(results)
    assert all("on sim, in 2 processes" in results[name]["text"] for name in names)
    for name in names:
        on_a_cpu = gotu(*fit(name, 2, "--trainer.accelerator=cpu", folder=f"cpu_{name}")).summary
        assert RunFolder(name).summary()["loss"]["full"] == pytest.approx(on_a_cpu["loss"]["full"], rel=1e-4)
    assert json.loads(results["validate"]["text"])["loss"]["full"] == RunFolder(names[0]).summary()["loss"]["full"]
