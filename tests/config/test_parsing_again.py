"""What is remembered between parses must never show."""

import sys
from pathlib import Path
from types import ModuleType

import pytest
import torch

from gotu_pl import MLP, InputError
from gotu_pl.config import parsed_key
from gotu_pl.config.parser import GotuCLI

OWN = """
from gotu_pl import MLP

class Own(MLP):
    def __init__(self, gain: {kind} = {default}, sizes: set[int] = {{1}}, **kwargs):
        super().__init__(**kwargs)
        self.gain, self.sizes = gain, sizes
"""


@pytest.fixture
def parse(tiny):
    return lambda *arguments, **options: GotuCLI([f"--config={tiny}", *arguments], **options)


def test_only_the_key_that_has_changed_is_parsed_again(parse, monkeypatch):
    first, parsed, plain = parse(), [], parsed_key._parse
    monkeypatch.setattr(parsed_key, "_parse", lambda key, given: parsed.append(key) or plain(key, given))
    assert parse().written == first.written
    assert parse("--optimizer.lr=0.123456").stored["optimizer"]["init_args"]["lr"] == 0.123456
    assert parsed == ["optimizer"]


def test_values_that_are_equal_and_of_another_type_are_told_apart(parse):
    limits = [parse(f"--trainer.limit_train_batches={text}").config.trainer.limit_train_batches for text in (1, 1.0)]
    assert list(map(type, limits)) == [int, float]
    parse("--data.batch_size=1")
    with pytest.raises(InputError, match="whole number"):
        parse("--data.batch_size=true")


def test_an_edited_config_is_read_anew(parse, tiny):
    parse()
    Path(tiny).write_text(Path(tiny).read_text().replace("[32, 32]", "[32, 33]"))
    assert parse().stored["model"]["init_args"]["widths"] == [32, 33]


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_an_edited_file_that_the_trainer_names_is_read_anew(parse, form):
    for patience in (4, 5):
        callback = f"{{class_path: EarlyStopping, init_args: {{monitor: loss/seen, patience: {patience}}}}}"
        Path("stop.yaml").write_text(form.format(callback))
        callbacks = parse("--trainer.callbacks=stop.yaml").trainer_arguments()["callbacks"]
        assert (callbacks[0] if isinstance(callbacks, list) else callbacks).patience == patience


def test_an_edited_class_gives_its_new_defaults_and_types(parse):
    for default in (1, 2):
        Path("own.py").write_text(OWN.format(kind="int", default=default).replace("set[int] = {1}", "int = 1"))
        cli = parse("--model=own.Own")
        assert cli.written["model"]["init_args"]["gain"] == cli.model.gain == default
    parse("--model=own.Own", "--model.gain=3")
    Path("own.py").write_text(OWN.format(kind="bool", default=True))
    with pytest.raises(InputError, match="true or false"):
        parse("--model=own.Own", "--model.gain=3")


def test_a_class_that_a_notebook_defines_again_is_parsed_again(parse, monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    for default in (1, 2):

        class Own(MLP):
            def __init__(self, gain: int = default):
                super().__init__([4])

        Own.__module__, Own.__qualname__, notebook.Own = "notebook", "Own", Own
        assert parse("--model=notebook.Own").stored["model"]["init_args"]["gain"] == default


def test_changing_a_result_changes_no_later_one(parse):
    Path("own.py").write_text(OWN.format(kind="int", default=1))
    for _ in range(3):
        cli = parse("--model.widths=[3, 5]")
        for arguments in (
            cli.config.model.init_args,
            *(each["model"]["init_args"] for each in (cli.stored, cli.written)),
        ):
            assert arguments["widths"] == [3, 5]
            arguments["widths"].append(7)
        sizes = parse("--model=own.Own", "--model.sizes=[2]").model.sizes
        assert sizes == {2}
        sizes.add(3)


def test_a_random_seed_is_drawn_each_time(parse):
    assert len({parse("--seed_everything=true").written["seed_everything"] for _ in range(3)}) == 3


def test_data_serves_again_only_with_the_same_settings_and_seed(parse):
    earlier = parse("--data.train_size=20")
    assert parse("--data.train_size=20", "--optimizer.lr=1", earlier=earlier).datamodule is earlier.datamodule
    for options in (["--data.train_size=21"], ["--data.train_size=20", "--seed_everything=1"]):
        points = parse(*options, earlier=earlier).datamodule.sample[0]
        assert torch.equal(points, parse(*options).datamodule.sample[0])
        assert not torch.equal(points, earlier.datamodule.sample[0])


def test_a_model_serves_again_only_where_it_would_be_built_alike_and_gets_the_new_optimizer(parse):
    earlier = parse()
    model = parse("--optimizer.lr=1", earlier=earlier).model
    assert model is earlier.model
    assert model.build(earlier.datamodule.model_domain).configure_optimizers().defaults["lr"] == 1
    for option in ("--model.widths=[3]", "--data.dimension=7", "--trainer.precision=64", "--readout=sign"):
        assert parse(option, earlier=earlier).model.domain is None
