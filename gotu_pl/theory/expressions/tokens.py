"""Text to tokens. Each way to type or paste a symbol becomes the one spelling that the parser knows."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gotu_pl.errors import InputError

_SPELLINGS = {
    "+": ["+"],
    "-": ["-", "−", "–"],
    "*": ["*", "·", "⋅", "×", "∗", r"\cdot", r"\times"],
    "/": ["/", "÷"],
    "%": ["%", r"\bmod", r"\%"],
    "^": ["^", "**"],
    "==": ["==", "="],
    "!=": ["!=", "≠", r"\neq", r"\ne"],
    "<=": ["<=", "≤", "⩽", r"\leq", r"\le"],
    ">=": [">=", "≥", "⩾", r"\geq", r"\ge"],
    "<": ["<"],
    ">": [">"],
    "and": ["&&", "∧", r"\land", r"\wedge"],
    "or": ["||", "∨", r"\lor", r"\vee"],
    "not": ["!", "¬", r"\neg"],
    "..": [".."],
    **{symbol: [symbol] for symbol in "(){}[],"},
}
_SYMBOLS = {spelling: symbol for symbol, spellings in _SPELLINGS.items() for spelling in spellings}
_WORDS = {"and": "and", "or": "or", "not": "not", "mod": "%"}
_HINTS = {
    "&": "Write 'and' between conditions, or * for a product.",
    "|": "Write 'or' between conditions, or abs(...) for an absolute value.",
    "⊕": "The XOR of bits that are ±1 is their product: write x0*x1.",
    ".": "A range has two dots, as in parity(0..3); a sum must be written out, or use cyclic(...).",
    "…": "A range has two dots, as in parity(0..3); a sum must be written out, or use cyclic(...).",
}
_TOKEN = re.compile(
    r"(?P<space>[\s$\ufeff\u200b]+|\\[,; ]|\\left|\\right)"
    r"|(?P<variable>[xX](?:_?[0-9]+|_?\{\s*[-−]?[0-9]+\s*\}|\[[-−]?[0-9]+\]|[₀-₉]+))"
    r"|(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<power>[⁰¹²³⁴-⁹]+)"
    r"|(?P<name>[A-Za-z][A-Za-z_]*|ω)"
    r"|(?!\.\.\.)(?P<symbol>" + "|".join(map(re.escape, sorted(_SYMBOLS, key=len, reverse=True))) + ")"
)


class Token(NamedTuple):
    """A piece of the text, in its clean spelling (a variable's is its index), with its place in the original."""

    kind: Literal["variable", "number", "name", "symbol", "end"]
    text: str
    start: int
    end: int


def marked_error(text: str, start: int, end: int, cause: str, kind: type[InputError] = InputError) -> InputError:
    """An error that gives the cause, then the text with a mark under `text[start:end]`."""
    first, last = max(0, start - 50), min(len(text), start + 50)
    before = "..." if first else ""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[first:last])
    mark = " " * (len(before) + start - first) + "^" * max(1, min(end, last) - start)
    return kind(f"{cause}\n    {before}{shown}{'...' if last < len(text) else ''}\n    {mark}")


def tokenize(text: str) -> Iterator[Token]:
    """The tokens of the text, closed by one of kind `end`."""
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            letter = text[position]
            cause = f"{letter!r} has no meaning in an expression. {_HINTS.get(letter, '')}"
            raise marked_error(text, position, position + 1, cause.strip())
        place, plain = match.span(), unicodedata.normalize("NFKC", match[0])
        match match.lastgroup:
            case "variable":
                yield Token("variable", re.sub(r"[^-\d]", "", plain.replace("−", "-")), *place)
            case "number":
                yield Token("number", plain, *place)
            case "power":
                yield Token("symbol", "^", *place)
                yield Token("number", plain, *place)
            case "name" if plain.lower() == "last":
                yield Token("variable", "-1", *place)
            case "name":
                word = plain.lower()
                yield Token("symbol" if word in _WORDS else "name", _WORDS.get(word, word), *place)
            case "symbol":
                yield Token("symbol", _SYMBOLS[match[0]], *place)
        position = match.end()
    yield Token("end", "", len(text), len(text))
