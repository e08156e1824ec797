"""The one reader of YAML, for files and for values on the command line, and the writer that goes with it."""

import json
import math
import re
from copy import deepcopy
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.runs.upgrade import upgraded_config

_TAG = "tag:yaml.org,2002:"
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?|\.(?i:inf|nan))\Z")
_QUOTE = "A value that begins with a symbol such as ! * & { or [ needs quotes."


class _Loader(yaml.SafeLoader):
    """YAML with decimal numbers only (1e5 is whole, 010 is ten, 1:30 is text), no dates, no tags, no repeated keys."""

    @override
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        if kind is yaml.ScalarNode and implicit[0]:
            if _NUMBER.match(value):
                return "number"
            if value == "None":  # what W&B's sweep agents write for null
                return f"{_TAG}null"
        tag = super().resolve(kind, value, implicit)
        return f"{_TAG}str" if tag.removeprefix(_TAG) in ("int", "float", "timestamp", "value") else tag

    @override
    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        # YAML would silently drop the ! of `seen: ! x0 == 1`.
        if getattr(event, "tag", None) is not None:
            raise yaml.MarkedYAMLError(problem=f"tags are not read. {_QUOTE}", problem_mark=event.start_mark)
        return super().compose_node(parent, index)

    @override
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if (name := str(key.value)) in lines:
                problem = f"the key '{name}' is already given in line {lines[name]}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[name] = key.start_mark.line + 1
        return node

    def construct_number(self, node: yaml.ScalarNode) -> int | float:
        text = node.value.replace("_", "").lower()
        if text.endswith(("inf", "nan")) or not math.isfinite(float(text)):
            raise yaml.MarkedYAMLError(problem=f"{node.value} is not a finite number", problem_mark=node.start_mark)
        exact = Decimal(text)
        whole = exact == exact.to_integral_value() and ("e" in text or "." not in text)
        return int(exact) if whole else float(text)


_Loader.add_constructor("number", _Loader.construct_number)


class _Dumper(yaml.SafeDumper):
    """Also quotes the text that PyYAML would read as text and `_Loader` would not, such as 1e-3."""


_Dumper.add_implicit_resolver("number", _NUMBER, None)
_Dumper.add_implicit_resolver(f"{_TAG}null", re.compile(r"None\Z"), None)


def as_yaml(value: Any) -> str:
    """The YAML text that reads back as this plain value."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    # `read_mapping` takes a no-break space for a space, unless it is escaped.
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False) if "\xa0" in text else text


@lru_cache(maxsize=256)
def _load(text: str) -> Any:
    """Remembered, since each point of a sweep reads the same files."""
    return yaml.load(text, _Loader)


def read_value(text: str, where: str) -> Any:
    """The value that this YAML text spells. Errors begin with `where`."""
    try:
        return deepcopy(_load(text))
    except yaml.MarkedYAMLError as error:
        mark, problem = error.problem_mark, error.problem or "this is not YAML"
        if mark is None:
            raise InputError(f"{where}: {problem}") from None
        place = f", line {mark.line + 1}" if "\n" in text else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in problem else ""
        raise InputError(f"{where}{place}: {problem.rstrip('.')}.{hint}\n{mark.get_snippet() or ''}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{where} is not YAML text: {str(error).splitlines()[0]}") from None


def read_mapping(path: Path) -> dict[str, Any]:
    """The keys and values of a YAML file, in UTF-8, UTF-16 or UTF-32."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    if path.name == "config.yaml" and path.with_name("run.json").is_file():
        text = upgraded_config(text)
    # Text that is pasted from a web page has no-break spaces, which YAML does not count as indentation.
    content = read_value(text.replace("\xa0", " "), str(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} {'is empty' if content is None else 'must hold lines of the form `key: value`'}.")
    return content
