"""What release a6711b7 offered is in surface1.json, which must never be edited. Later releases may only add to it."""

import inspect
import json
import re
from functools import cached_property
from pathlib import Path

import pytest
import yaml

import gotu_pl
import gotu_pl.theory

RELEASED = json.loads(Path(__file__).with_name("surface1.json").read_text())


def parameters(function):
    """Each parameter's name, kind and default. A default that is no plain value is only said to exist."""
    plain = type(None), bool, int, float, str, tuple
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default) if type(p.default) in plain else "..."]
        for p in inspect.signature(function).parameters.values()
    ]


def found(path):
    value = gotu_pl
    for name in path.split("."):
        value = getattr(value, name)
    return value


def positional(listed):
    return [each for each in listed if each[1].startswith("POSITIONAL")]


def test_every_name_is_there_and_takes_the_calls_that_it_took():
    for path, before in RELEASED["python"].items():
        value = found(path)
        if before is None:
            assert isinstance(value, property | cached_property) or not inspect.isfunction(value), path
            continue
        now = parameters(value)
        assert [each for each in before if each not in now] == [], path
        assert positional(now)[: len(positional(before))] == positional(before), path
        assert all(each in before or each[2] is not None or "VAR" in each[1] for each in now), path


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_every_command_has_its_flags(gotu, command):
    assert set(RELEASED["flags"][command]) <= set(re.findall(r"--[\w.-]*\w", gotu(command, "--help").out))


def test_every_config_key_is_there(fit):
    config = yaml.safe_load(fit("--curriculum={}", "--spectrum={}", "--model.symmetry={}", "--print_config").out)
    for key in RELEASED["config"]:
        *sections, last = key.split(".")
        section = config
        for name in sections:
            section = section[name]
        assert last in section, key
