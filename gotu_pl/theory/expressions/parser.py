"""Tokens to a tree, by recursive descent. Each method reads one level of precedence, the loosest first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from gotu_pl.errors import InputError, LimitError, did_you_mean
from gotu_pl.theory import limits
from gotu_pl.theory.expressions import arithmetic, families
from gotu_pl.theory.expressions.nodes import COMPARISONS, Apply, Node, Number, Root, Variable, combine, negation
from gotu_pl.theory.expressions.tokens import Token, marked_error, tokenize

_WITH_SETTINGS = {
    "threshold": "threshold(bits, k), as in threshold(0..4, 2)",
    "junta": "junta(bits, seed), as in junta(0..4, 7)",
    "pvr": "pvr(pointer, values, window), as in pvr(0..2, 3..10, 3) or pvr(0..2, 3..10, 3, majority)",
}
_OF_VALUES = ("cyclic", "min", "max", "sign", "abs")
_CONSTANTS = {"i": Root(4), "omega": Root(None), "ω": Root(None)}
_CLOSING = {"(": ")", "{": "}", "[": "]"}
_SETTING_DIGITS = 20
_TOO_BIG = f"Written out, this has more than the limit of {limits.MAX_EXPRESSION_SIZE:,} operations and operands."


class _Part(NamedTuple):
    """What a stretch of the text means: one node, or several for a tuple."""

    nodes: tuple[Node, ...]
    start: int
    end: int


def parse(text: str, dimension: int | None, *, condition: bool, any_length: bool = False) -> Node:
    """The tree of a condition, or of a number-valued expression, in the variables x0 ... x(dimension - 1).

    Without a dimension, as for a command that works it out from the variables, what depends on it is refused.
    With `any_length`, the text is for even dimensions too, so `majority` of all the variables is 1 on a tie.
    """
    if len(text) > limits.MAX_EXPRESSION_LENGTH:
        raise LimitError(f"The expression has {len(text):,} characters; the limit is {limits.MAX_EXPRESSION_LENGTH:,}.")
    if not text.strip():
        raise InputError("The expression is empty.")
    return _Parser(text, dimension, any_length).whole(condition)


class _Parser:
    def __init__(self, text: str, dimension: int | None, any_length: bool) -> None:
        self.text, self.dimension_is_given, self.any_length = text, dimension is not None, any_length
        self.dimension = limits.MAX_DIMENSION if dimension is None else dimension
        self.tokens = list(tokenize(text))
        self.position = self.depth = self.generated = 0

    def whole(self, condition: bool) -> Node:
        part = self.disjunction()
        if self.next.kind == "number":
            raise self.error(self.next, "An operator is missing before this number.")
        if self.next.kind != "end":
            raise self.error(self.next, f"'{self.next.text}' is not expected here.")
        if not condition and len(part.nodes) == 1 and part.nodes[0].is_condition:
            part = self.since(part, arithmetic.as_bit(part.nodes[0]))
        node = self.condition(part) if condition else self.number(part)
        if node.size > limits.MAX_EXPRESSION_SIZE:
            raise LimitError(_TOO_BIG)
        return node

    def disjunction(self) -> _Part:
        return self.joined("or", self.conjunction)

    def conjunction(self) -> _Part:
        return self.joined("and", self.inversion)

    def joined(self, word: str, read: Callable[[], _Part]) -> _Part:
        parts = [read()]
        while self.accept(word):
            parts.append(read())
        return parts[0] if len(parts) == 1 else self.since(parts[0], combine(word, map(self.condition, parts)))

    def inversion(self) -> _Part:
        if token := self.accept("not"):
            with self.nested(token):
                return self.since(token, negation(self.condition(self.inversion())))
        return self.comparison()

    def comparison(self) -> _Part:
        sides, signs = [self.sum()], []
        while token := self.accept(*COMPARISONS):
            signs.append(token)
            sides.append(self.sum())
        if not signs:
            return sides[0]
        if len(signs) > 1 and any(sign.text == "!=" for sign in signs):
            raise self.error(signs[1], "A chain with != can be read two ways. Join the comparisons with 'and'.")
        links = [self.compare(sign, *pair) for sign, pair in zip(signs, pairwise(sides), strict=True)]
        return self.since(sides[0], combine("and", links))

    def compare(self, sign: Token, left: _Part, right: _Part) -> Node:
        if len(left.nodes) != len(right.nodes):
            raise self.error(sign, f"This compares {len(left.nodes)} values with {len(right.nodes)}.")
        if len(left.nodes) == 1:
            return Apply(sign.text, (self.number(left), self.number(right)))
        if sign.text not in ("==", "!="):
            raise self.error(sign, "Tuples can only be compared with == and !=.")
        equal = combine("and", (Apply("==", pair) for pair in zip(left.nodes, right.nodes, strict=True)))
        return equal if sign.text == "==" else negation(equal)

    def sum(self) -> _Part:
        first = self.product()
        terms = []
        while sign := self.accept("+", "-"):
            term = self.number(self.product())
            terms.append(term if sign.text == "+" else arithmetic.negative(term))
        return self.built(first, arithmetic.fold, "add", [self.number(first), *terms]) if terms else first

    def product(self) -> _Part:
        first = self.signed()
        factors, divided = list[Node](), False
        while True:
            if self.accept("%"):
                left = self.built(first, arithmetic.fold, "mul", [self.number(first), *factors])
                first = self.built(first, arithmetic.remainder, self.number(left), self.number(self.signed()))
                factors = []
                if self.next.kind in ("variable", "name") or self.next.text in _CLOSING:
                    raise self.error(self.next, "It is unclear whether this is part of the modulus. Add * or brackets.")
                continue
            if sign := self.accept("*", "/"):
                part, divided = self.signed(), sign.text == "/"
                if divided:
                    part = self.built(part, arithmetic.reciprocal, self.number(part))
            elif self.next.kind in ("variable", "name") or self.next.text in _CLOSING:
                part = self.power()
                if divided:
                    raise self.error(part, "It is unclear whether this is above or below the '/'. Add * or brackets.")
            else:
                break
            factors.append(self.number(part))
        return self.built(first, arithmetic.fold, "mul", [self.number(first), *factors]) if factors else first

    def signed(self) -> _Part:
        if sign := self.accept("+", "-"):
            with self.nested(sign):
                operand = self.number(self.signed())
            return self.since(sign, operand if sign.text == "+" else arithmetic.negative(operand))
        return self.power()

    def power(self) -> _Part:
        base = self.atom()
        if sign := self.accept("^"):
            with self.nested(sign):
                exponent = self.signed()
            return self.built(base, arithmetic.power, self.number(base), self.number(exponent))
        return base

    def atom(self) -> _Part:
        token = self.take()
        if token.kind == "number":
            return self.built(token, arithmetic.literal, token.text)
        if token.kind == "variable":
            return self.since(token, Variable(self.index(token)))
        if token.kind == "name" and token.text in families.FAMILIES:
            return self.of_variables(token)
        if token.kind == "name" and token.text in _WITH_SETTINGS:
            return self.with_settings(token)
        if token.kind == "name" and token.text in _OF_VALUES:
            return self.since(token, self.of_values(token))
        if token.kind == "name" and token.text in ("he", "he_"):
            return self.hermite(token)
        if token.kind == "name" and token.text in _CONSTANTS:
            return self.since(token, _CONSTANTS[token.text])
        if token.kind == "name" and token.text == "length":
            return self.since(token, Number(Fraction(self.length(token))))
        if token.kind == "name":
            known = [name for name in (*families.FAMILIES, *_WITH_SETTINGS, *_OF_VALUES) if name != "maj"]
            listed = f" Variables are x0, x1, ..., last; functions are {', '.join(known)}."
            hint = did_you_mean(token.text, [*known, "last", "length"]) or listed
            raise self.error(token, f"'{token.text}' is not a known name.{hint}")
        if token.text == "[":
            return self.indicator(token)
        if token.text in _CLOSING:
            parts = self.bracketed(token)
            return self.since(token, *(parts[0].nodes if len(parts) == 1 else map(self.number, parts)))
        name = {"and": "all", "or": "any"}.get(token.text)
        hint = f" The {token.text.upper()} of bits is written {name}(0..3)." if name else ""
        raise self.error(token, f"A number, a variable or a bracket is missing here.{hint}")

    def bracketed(self, opening: Token) -> list[_Part]:
        with self.nested(opening):
            parts = [self.disjunction()]
            while self.accept(","):
                parts.append(self.disjunction())
        self.close(opening)
        return parts

    def indicator(self, opening: Token) -> _Part:
        first, *others = self.bracketed(opening)
        if others or len(first.nodes) > 1 or not first.nodes[0].is_condition:
            raise self.error(opening, "Square brackets hold one condition, as in [x0 == 1]. Use ( ) for anything else.")
        return self.since(opening, arithmetic.indicator(first.nodes[0]))

    def of_values(self, name: Token) -> Node:
        opening = self.accept("(")
        if opening is None:
            raise self.error(name, f"'{name.text}' needs brackets, as in {name.text}(x0).")
        values = [self.number(part) for part in self.bracketed(opening)]
        if name.text in ("min", "max"):
            return combine(name.text, values)
        if len(values) != 1:
            raise self.error(name, f"'{name.text}' takes one value, not {len(values)}.")
        if name.text != "cyclic":
            return Apply(name.text, (values[0],))
        shifts = self.every_index(name)
        self.generate(name, values[0].size * len(shifts))
        return combine("add", (self.rotated(values[0], shift) for shift in shifts))

    def hermite(self, name: Token) -> _Part:
        brace, degree = self.accept("{"), self.take()
        if brace:
            self.close(brace)
        opening = self.accept("(")
        if (
            degree.kind != "number"
            or not degree.text.isdigit()
            or not opening
            or len(parts := self.bracketed(opening)) > 1
        ):
            raise self.error(name, "A Hermite polynomial has a whole degree and one value, as in He2(x0).")
        return self.family(name, arithmetic.hermite, int(degree.text[:_SETTING_DIGITS]), self.number(parts[0]))

    def rotated(self, node: Node, shift: int) -> Node:
        return node.relabel(lambda index: (index + shift) % self.dimension)

    def of_variables(self, name: Token) -> _Part:
        opening = self.accept("(")
        indices = self.indices(opening) if opening else self.every_index(name)
        build = families.FAMILIES[name.text]
        may_tie = build is families.majority and self.any_length and not opening
        return self.family(name, families.majority_with_ties if may_tie else build, indices)

    def with_settings(self, name: Token) -> _Part:
        usage = f"Write {_WITH_SETTINGS[name.text]}. Bits that are no range go in brackets: (0, 3, 7)."
        opening = self.accept("(")
        if opening is None:
            raise self.error(name, usage)
        groups = []
        for _ in range(2 if name.text == "pvr" else 1):
            inner = self.accept("(")
            groups.append(self.indices(inner) if inner else self.span())
            if not self.accept(","):
                raise self.error(self.next, usage)
        setting = self.take()
        if setting.kind != "number" or not setting.text.isdigit() or len(setting.text) > _SETTING_DIGITS:
            raise self.error(setting, f"A whole number of up to {_SETTING_DIGITS} digits is expected here. {usage}")
        number = int(setting.text)
        aggregate = self.aggregate() if name.text == "pvr" and self.accept(",") else families.parity
        if self.next.text in (",", ".."):
            raise self.error(self.next, usage)
        self.close(opening)
        if name.text != "pvr":
            return self.family(name, families.junta if name.text == "junta" else families.threshold, *groups, number)
        return self.family(name, families.pointer_value_retrieval, *groups, number, aggregate)

    def family(self, name: Token, build: Callable[..., Node], *arguments: object) -> _Part:
        part = self.built(name, build, *arguments)
        self.generate(part, part.nodes[0].size)
        return part

    def aggregate(self) -> families.Family:
        token = self.take()
        if token.text not in families.FAMILIES:
            raise self.error(token, "A window is aggregated by parity, majority, all, any, weight or staircase.")
        return families.FAMILIES[token.text]

    def indices(self, opening: Token) -> list[int]:
        indices: list[int] = []
        while not indices or self.accept(","):
            first, span = self.next, self.span()
            if repeated := set(indices).intersection(span):
                raise self.error(self.since(first), f"x{min(repeated)} is listed twice.")
            indices.extend(span)
        self.close(opening)
        return indices

    def every_index(self, name: Token) -> list[int]:
        other_way = "" if name.text == "cyclic" else f", or name the variables, as in {name.text}(0..4)"
        return list(range(self.length(name, other_way)))

    def length(self, token: Token, other_way: str = "") -> int:
        if not self.dimension_is_given:
            written = self.text[token.start : token.end]
            raise self.error(token, f"'{written}' depends on the dimension. Add --dimension{other_way}.")
        return self.dimension

    def span(self) -> list[int]:
        first = self.take()
        low = self.index(first)
        high = self.index(self.take()) if self.accept("..") else low
        if high < low:
            raise self.error(self.since(first), f"This range runs backwards. Write {high}..{low}.")
        return list(range(low, high + 1))

    def index(self, token: Token) -> int:
        if token.kind == "variable" and token.text.startswith("-"):
            if not 0 < int(token.text[1:10]) <= self.length(token):
                raise self.error(token, f"Counted from the end, the variables are x[-1] to x[-{self.dimension}].")
            return self.dimension - int(token.text[1:10])
        if not token.text.isdigit():
            raise self.error(token, "A variable or a range is expected here, as in parity(0..3) or parity(x0, x5).")
        if len(token.text) > 1 and token.text.startswith("0"):
            raise self.error(token, "An index with a leading 0 can be read two ways. Write x1, or x0*x1.")
        if len(token.text) > 9 or int(token.text) >= self.dimension:
            raise self.error(
                token,
                f"x{token.text[:12]} is beyond the dimension {self.dimension}: "
                f"the variables are x0 to x{self.dimension - 1}.",
            )
        return int(token.text)

    def number(self, part: _Part) -> Node:
        if len(part.nodes) > 1:
            raise self.error(part, "A tuple can only be compared with a tuple. (Decimals take a point: 1.5.)")
        if part.nodes[0].is_condition:
            raise self.error(
                part,
                "A number is needed here, and a condition could count as 0/1 or as ±1. "
                "For 0/1, put it in square brackets. Or write it with arithmetic, sign, min or max.",
            )
        return part.nodes[0]

    def condition(self, part: _Part) -> Node:
        if len(part.nodes) > 1 or not part.nodes[0].is_condition:
            raise self.error(
                part,
                "A condition is needed here, and either 1 or -1 could count as true. Compare it, as in x0 == 1. "
                "(In a target, all(0..3) and any(0..3) give AND and OR.)",
            )
        return part.nodes[0]

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        token = self.next
        self.position += token.kind != "end"
        return token

    def accept(self, *symbols: str) -> Token | None:
        return self.take() if self.next.kind == "symbol" and self.next.text in symbols else None

    def close(self, opening: Token) -> None:
        if self.next.kind == "end":
            raise self.error(opening, "This bracket is never closed.")
        if not self.accept(_CLOSING[opening.text]):
            raise self.error(self.next, f"An operator or '{_CLOSING[opening.text]}' is expected here.")

    def since(self, first: Token | _Part, *nodes: Node) -> _Part:
        return _Part(nodes, first.start, self.tokens[self.position - 1].end)

    def built(self, first: Token | _Part, build: Callable[..., Node], *arguments: object) -> _Part:
        try:
            return self.since(first, build(*arguments))
        except InputError as error:
            raise self.error(self.since(first), str(error), type(error)) from None

    def generate(self, place: Token | _Part, size: int) -> None:
        """Count nodes that the text does not spell out, so that a short text cannot fill the memory."""
        self.generated += size
        if self.generated > limits.MAX_EXPRESSION_SIZE:
            raise self.error(place, _TOO_BIG, LimitError)

    @contextmanager
    def nested(self, token: Token) -> Iterator[None]:
        self.depth += 1
        if self.depth > limits.MAX_EXPRESSION_NESTING:
            raise self.error(token, f"This is nested past the limit of {limits.MAX_EXPRESSION_NESTING}.", LimitError)
        yield
        self.depth -= 1

    def error(self, place: Token | _Part, cause: str, kind: type[InputError] = InputError) -> InputError:
        return marked_error(self.text, place.start, place.end, cause, kind)
