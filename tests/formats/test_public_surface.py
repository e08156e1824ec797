"""What the releases' manuals show keeps working: surface1.json for a6711b7, and surface2.json for what c59fbcd added.

A function, or a class that users construct, is listed with its parameters. Any other name is listed with null.
"""

import inspect
import json
import re
from pathlib import Path

import pytest
import yaml

import gotu_pl
import gotu_pl.theory


@pytest.fixture(params=["surface1.json", "surface2.json"])
def released(request):
    return json.loads(Path(__file__).with_name(request.param).read_text())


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
        fields = getattr(value, "__dataclass_fields__", {})
        value = fields[name] if name in fields else getattr(value, name)
    return value


def positional(listed):
    return [each for each in listed if each[1].startswith("POSITIONAL")]


def test_every_name_is_there_and_takes_the_calls_that_it_took(released):
    for path, before in released["python"].items():
        value = found(path)
        if before is None:
            assert not inspect.isfunction(value), path
            continue
        now = parameters(value)
        assert [each for each in before if each not in now] == [], path
        assert positional(now)[: len(positional(before))] == positional(before), path
        assert all(each in before or each[2] is not None or "VAR" in each[1] for each in now), path


def test_every_command_has_its_flags(gotu, released):
    for command, flags in released["flags"].items():
        assert set(flags) <= set(re.findall(r"--[\w.-]*\w", gotu(command, "--help").out)), command


def test_every_config_key_is_there(fit, released):
    config = yaml.safe_load(fit("--curriculum={}", "--spectrum={}", "--model.symmetry={}", "--print_config").out)
    for key in released["config"]:
        *sections, last = key.split(".")
        section = config
        for name in sections:
            section = section[name]
        assert last in section, key
