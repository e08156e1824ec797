"""The error for a table that has several readings, and how messages list things."""

import json
import re
from collections.abc import Sequence
from typing import Any

from gotu_pl.errors import InputError

Options = dict[str, Any]
_MOST_LISTED = 8


class Question(InputError):
    """A table has several readings. `answers` holds, for each, the options that choose it."""

    answers: Sequence[Options] = ()


def ask(doubt: str, readings: Sequence[tuple[str, Options]]) -> Question:
    """The error that states a doubt, and lists each reading's description with its options."""
    lines = [f"  - If {description}, add {as_yaml(options)}." for description, options in readings]
    question = Question("\n".join([doubt, *lines]))
    question.answers = [options for _, options in readings]
    return question


def listed(items: Sequence[object], separator: str = ", ") -> str:
    """Columns or clauses in a message. Of a long list, only the ends are shown."""
    texts = list(map(str, items))
    return separator.join(texts if len(texts) <= _MOST_LISTED else [*texts[:3], "...", texts[-1]])


def as_yaml(options: Options) -> str:
    """Options as a config has them. Text is quoted unless it begins with a letter and has no special character."""
    settings = []
    for name, value in options.items():
        is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w.,]*", value) and not _is_keyword(value)
        settings.append(f"`{name}: {value if is_plain else json.dumps(value, ensure_ascii=False)}`")
    return " and ".join(settings)


def _is_keyword(text: str) -> bool:
    return text.lower() in ("true", "false", "yes", "no", "on", "off", "null", "none")
