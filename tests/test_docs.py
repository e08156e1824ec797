import doctest
import importlib
import re
import runpy
import sys
from pathlib import Path

import pytest

from gotu_pl.config.sections import SECTIONS

REPOSITORY = Path(__file__).parents[1]
PAGES = sorted([*REPOSITORY.glob("README.md"), *REPOSITORY.glob("[a-z]*/*.md"), *REPOSITORY.glob("docs/reference/*.md")])
SOURCES = {path: path.read_text(encoding="utf-8") for path in sorted(REPOSITORY.glob("gotu_pl/**/*.py"))}


def promised_output(code):
    return re.findall(r"^print\(.*\)  # (.*)$", code, re.M)


def blocks(language, chosen=lambda _: True):
    return [
        pytest.param(block, id=f"{page.stem}-{place}")
        for page in PAGES
        if page.name != "tables.md"  # its blocks build on each other, so data/test_held_out.py runs them in turn
        for place, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S))
        if chosen(block)
    ]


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


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_page_on_the_summary_is_the_table_of_its_fields():
    page = runpy.run_path(str(REPOSITORY / "docs/summary.py"))["page"]()
    assert (REPOSITORY / "docs/reference/summary.md").read_text(encoding="utf-8") == page, "Run python docs/summary.py."
