"""No module needs itself, even through an import for type checking or inside a function."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "gotu_pl"


def import_graph(package):
    """For each module, the modules of the package that it names."""
    paths = {".".join(path.relative_to(package.parent).with_suffix("").parts): path for path in package.rglob("*.py")}
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        tree, used = ast.parse(path.read_text(encoding="utf-8")), set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = ".".join(filter(None, [*name.split(".")[: -node.level], node.module]))
                used |= {each if (each := f"{source}.{alias.name}") in modules else source for alias in node.names}
        graph[name.removesuffix(".__init__")] = used & modules
    return graph


def circle(package):
    try:
        TopologicalSorter(import_graph(package)).prepare()
    except CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


def test_the_package_has_no_import_circle():
    assert circle(PACKAGE) is None


@pytest.mark.parametrize(
    "back",
    ["if TYPE_CHECKING:\n    from p.a import A", "def f():\n    import p.a", "from p import a", "from . import a"],
)
def test_a_hidden_circle_is_found(tmp_path, back):
    package = tmp_path / "p"
    package.mkdir()
    (package / "a.py").write_text("from p.b import B")
    (package / "b.py").write_text(back)
    assert circle(package) in ("p.a imports p.b imports p.a", "p.b imports p.a imports p.b")
