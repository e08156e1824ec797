import re
import shlex
import sys
from pathlib import Path

from gotu_pl.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs/reference/theory.md").read_text(encoding="utf-8")


def test_the_python_examples_print_what_their_comments_say(capsys):
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
        assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", example)


def test_the_command_prints_what_the_page_shows(capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    ((command, output),) = re.findall(r"```console\n\$ gotu (.*?)\n(.*?)```", PAGE, re.DOTALL)
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out == output
