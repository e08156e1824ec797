import re
import runpy
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
PAGES = sorted([*REPOSITORY.glob("README.md"), *REPOSITORY.glob("[a-z]*/*.md")])


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{place}")
        for page in PAGES
        if page.name != "tables.md"  # its blocks build on each other, so data/test_held_out.py runs them in turn
        for place, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_print_what_their_comments_say(code, workdir):
    printed = []
    exec(code, {"__name__": "example", "print": lambda *values: printed.append(" ".join(map(str, values)))})
    assert printed == re.findall(r"^print\(.*\)  # (.*)$", code, re.M)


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
    assert (REPOSITORY / "docs/summary.md").read_text(encoding="utf-8") == page, "Run python docs/summary.py."
