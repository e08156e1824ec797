import doctest
import importlib
import re
import runpy
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from gotu_pl.config.sections import SECTIONS
from gotu_pl.measure.summary.fields import FIELDS, RECORDS

REPOSITORY = Path(__file__).parents[1]
# test_guides.py runs the tutorial and the guides, and `make docs` checks the links of all pages in the site.
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/reference/*.md"))]
# The blocks of tables.md build on each other, so data/test_held_out.py runs them in turn. api.md has only signatures.
NOT_RUN_HERE = ("tables.md", "api.md")
SOURCES = {path: path.read_text(encoding="utf-8") for path in sorted(REPOSITORY.glob("gotu_pl/**/*.py"))}


def promised_output(code):
    return re.findall(r"^print\(.*\)  # (.*)$", code, re.M)


def blocks(language, chosen=lambda _: True):
    return [
        pytest.param(block, id=f"{page.stem}-{place}")
        for page in PAGES
        if page.name not in NOT_RUN_HERE
        for place, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S))
        if chosen(block)
    ]


@pytest.mark.slow_except("python-1")
@pytest.mark.parametrize("code", blocks("python", promised_output))
def test_python_examples_print_what_their_comments_say(code, workdir):
    printed = []
    exec(code, {"__name__": "example", "print": lambda *values: printed.append(" ".join(map(str, values)))})
    assert printed == promised_output(code)


@pytest.mark.parametrize("code", blocks("python", lambda code: not promised_output(code)))
def test_the_other_python_examples_define_classes_whose_methods_a_run_uses(code, fit, monkeypatch):
    Path("example.py").write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(Path.cwd())
    names = re.findall(r"^class (\w+)", code, re.M)
    assert names, "An example must print what its comments say, or define a class for a config."
    for name in names:
        kind = getattr(importlib.import_module("example"), name)
        (key,) = (key for key, section in SECTIONS.items() if issubclass(kind, section.base))
        methods = {method for method, value in vars(kind).items() if callable(value)}
        called = set()
        sys.setprofile(lambda frame, *_, called=called: called.add(frame.f_code.co_qualname))
        try:
            outcome = fit(f"--{key}=example.{name}", "--trainer.max_epochs=8")
        finally:
            sys.setprofile(None)
        assert outcome.code == 0, outcome.err
        assert {f"{name}.{method}" for method in methods} <= called


@pytest.mark.parametrize("path", [path for path, text in SOURCES.items() if ">>> " in text], ids=lambda path: path.stem)
def test_each_example_in_a_docstring_runs_and_gives_what_it_shows(path):
    name = ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__")
    results = doctest.testmod(importlib.import_module(name))
    assert (results.failed, results.attempted) == (0, SOURCES[path].count(">>> "))


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples_are_studies_or_valid_on_top_of_a_run(text, fit, gotu):
    Path("example.yaml").write_text(text)
    if text.startswith("base:"):
        outcome = gotu("sweep", "--config=example.yaml", "--out=out", "--dry-run")
    else:
        outcome = fit("--config=example.yaml", "--print_config")
    assert outcome.code == 0, outcome.err


@pytest.mark.parametrize("folder", ["callbacks", "configs", "data"])
def test_the_links_of_a_page_outside_the_site_lead_somewhere(folder):
    links = re.findall(r"\]\(([^)#:]+)[)#]", (REPOSITORY / folder / "README.md").read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (REPOSITORY / folder / link).exists()] == []


@pytest.mark.parametrize("script", ["docs/summary.py", "docs/api.py"])
def test_a_generated_page_is_up_to_date(script):
    generator = runpy.run_path(str(REPOSITORY / script))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), f"Run python {script}."


def paths_in(value, path=()):
    """The dotted path of each value that is not null. An entry of a list has its index as a key."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths_in(item, (*path, str(key)))
    elif value is not None:
        yield ".".join(path)


@pytest.mark.parametrize(
    ("options", "records"),
    [
        (
            "--curriculum.leap=3 --model.loss=logistic --model.symmetry.group=auto --data.augment=cyclic "
            "--rivals=[min_degree,ridge] --landscape=true",
            {"subject", "shown", "stages", "symmetry", "augmentation", "rivals", "predictions", "interactions"},
        ),
        (
            "--config=configs/length_parity.yaml --data.train_lengths=[2,3] --data.test_lengths=[4] "
            "--data.train_size=16 --trainer.max_steps=2",
            {"by_length"},
        ),
    ],
    ids=["one_length", "several_lengths"],
)
def test_the_page_on_the_summary_explains_every_key_of_a_run(gotu, tiny, options, records):
    base = [] if options.startswith("--config") else [f"--config={tiny}"]
    summary = gotu("fit", *base, *options.split(), "--wandb.mode=disabled").summary
    assert all(summary[name] for name in records)
    nested = {record.path.removesuffix(".*") for record in RECORDS}
    known = [field.path for field in FIELDS if field.path.removesuffix(".*") not in nested]
    known += [f"{record.path}.{key}" for record in RECORDS for key in record.keys]
    known += ["format", "standard_errors", "notes"]
    assert [path for path in paths_in(summary) if not any(fnmatchcase(f"{path}.", f"{k}.*") for k in known)] == []
