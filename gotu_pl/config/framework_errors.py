"""What jsonargparse, Lightning and torch raise about settings, as short InputErrors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from jsonargparse import ArgumentError
from lightning.fabric.utilities.exceptions import MisconfigurationException

from gotu_pl.errors import InputError

_NOISE = re.compile(
    r"Errors:|Subtypes:|Given value|Does not validate|Problem with given|Subclass types expect|a class path|a dict with"
    r"|Expected a path|Expected a dot import|Expected a <class 'NoneType'>"
)
_PLAIN_WORDS = {
    r"a <class 'int'>": "a whole number",
    r"a <class 'float'>": "a number",
    r"a <class 'str'>": "text",
    r"a <class 'bool'>": "true or false",
    r"a <class '(collections\.abc\.Sequence|list|tuple)'>|a [Tt]uple or [Ss]et": "a list, such as [1, 2]",
    r"a typing\.Literal\[([^]]*)\]": r"one of \1",
    r"<class '([^']*)'>": r"\1",
    r"; Expected": " or",
    r"Got value:": "Got:",
    r"the following arguments are required: (.*)": r"\1 must be given.",
}


@contextmanager
def as_input_error(where: str = "", also: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn errors about settings, and those of the types in `also`, into InputErrors that begin with `where`."""
    try:
        yield
    except Exception as error:
        # jsonargparse wraps what a constructor raises in a report on each type that it tried.
        cause: BaseException = error
        while not isinstance(cause, InputError) and cause.__cause__ is not None:
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        if isinstance(cause, ImportError):  # a logger or a plugin whose package is missing
            hint = "" if "pip install" in str(cause) or not cause.name else f". Try: pip install {cause.name}"
            raise InputError(f"{where}{str(cause).strip()}{hint}") from None
        if isinstance(error, ArgumentError):
            raise InputError(where + _shortened(str(error))) from None
        if isinstance(cause, (MisconfigurationException, *also)):
            raise InputError(where + str(cause).strip()) from None
        raise


@contextmanager
def explaining_a_batch_of_one() -> Iterator[None]:
    """Name the settings behind torch's error for batch normalisation on a single sample."""
    try:
        yield
    except ValueError as error:
        if not str(error).startswith("Expected more than 1 value per channel"):
            raise
        raise InputError(
            "Batch normalisation cannot train on a batch of one sample, such as an epoch's last. "
            "Change data.batch_size, the number of samples, or the curriculum's first radius."
        ) from None


def _shortened(report: str) -> str:
    """The path of keys in one of jsonargparse's reports, and its complaints about the innermost."""
    keys = re.findall(r'Parser key "([^"]+)"', report)
    if not keys:
        return report.strip()
    innermost = report[report.rindex('Parser key "') :]
    lines = (line.strip(" -") for line in innermost.splitlines()[1:])
    text = "; ".join(dict.fromkeys(line for line in lines if line and not _NOISE.match(line)))
    text = text or "Expected a mapping of arguments, such as {key: value}"
    for pattern, words in _PLAIN_WORDS.items():
        text = re.sub(pattern, words, text)
    given = re.search(r"Given value: (?!Namespace)(.*)", innermost)
    return f"{'.'.join(keys)}: {text}" + (f". Got: {given[1]}" if given and "Got" not in text else "")
