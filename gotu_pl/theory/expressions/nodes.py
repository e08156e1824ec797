"""The tree of an expression."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from torch import Tensor

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
ASSOCIATIVE = frozenset({"add", "mul", "min", "max", "and", "or"})


class Node:
    """A number-valued expression, or a condition."""

    @cached_property
    def variables(self) -> frozenset[int]:
        """The indices of the variables that occur."""
        match self:
            case Variable(index):
                return frozenset({index})
            case Weight(indices):
                return frozenset(indices)
            case Plane(slopes):
                return frozenset(index for index, _ in slopes)
            case Apply(_, operands):
                return frozenset().union(*(operand.variables for operand in operands))
        return frozenset(range(self.dimension) if isinstance(self, Opaque) else ())

    @cached_property
    def size(self) -> int:
        """The number of operations and operands."""
        if isinstance(self, Apply):
            return 1 + sum(operand.size for operand in self.operands)
        return len(self.indices) if isinstance(self, Weight) else 1

    @property
    def is_condition(self) -> bool:
        """Whether the value is true or false, rather than a number."""
        if isinstance(self, Apply):
            return self.operation in COMPARISONS or self.operation in ("and", "or", "not")
        return self.condition if isinstance(self, Opaque) else isinstance(self, Plane)

    def relabel(self, place: Callable[[int], int]) -> "Node":
        """The same expression with each x_i replaced by x_place(i)."""
        match self:
            case Variable(index):
                return Variable(place(index))
            case Weight(indices, reference):
                return Weight(tuple(map(place, indices)), reference)
            case Apply(operation, operands):
                return Apply(operation, tuple(operand.relabel(place) for operand in operands))
        return self


@dataclass(frozen=True)
class Number(Node):
    """An exact constant: 0.1 is 1/10."""

    value: Fraction


@dataclass(frozen=True)
class Root(Node):
    """exp(2πi / order). The order of `i` is 4, and that of `omega` is None until a domain gives its own."""

    order: int | None


@dataclass(frozen=True)
class Variable(Node):
    """One coordinate."""

    index: int


@dataclass(frozen=True)
class Weight(Node):
    """How many of the given coordinates differ from their letters in `reference`, or without one from 1."""

    indices: tuple[int, ...]
    reference: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Plane(Node):
    """The condition Σ slope · x_index + offset == 0, for `slopes` that are pairs (index, slope)."""

    slopes: tuple[tuple[int, Fraction], ...]
    offset: Fraction


@dataclass(frozen=True)
class Apply(Node):
    """An operation on operands.

    The operations are those of `ASSOCIATIVE` (any number of operands), `COMPARISONS`, `pow` and `%` (two), and
    `neg`, `inv`, `sign`, `abs` and `not` (one). `coin` has a seed and a place, and is its sign among the `coins`.
    """

    operation: str
    operands: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Opaque(Node):
    """A Python function from points (n, d) to values (n,). Nothing is known of it but what it returns."""

    function: Callable[[Tensor], Tensor]
    name: str
    dimension: int
    condition: bool


def combine(operation: str, operands: Iterable[Node]) -> Node:
    """An associative operation as one flat node, so that its operands can be seen to be interchangeable."""
    flat: list[Node] = []
    for operand in operands:
        flat.extend(operand.operands if isinstance(operand, Apply) and operand.operation == operation else [operand])
    return flat[0] if len(flat) == 1 else Apply(operation, tuple(flat))


def walk(node: Node) -> Iterator[Node]:
    """The node and everything below it."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        if isinstance(current, Apply):
            waiting.extend(current.operands)


def is_polynomial(node: Node) -> bool:
    """Whether the tree is made of sums, products and whole powers of numbers and variables."""
    match node:
        case Apply("add" | "mul" | "neg", operands):
            return all(map(is_polynomial, operands))
        case Apply("pow", (base, Number())):
            return is_polynomial(base)
    return isinstance(node, Number | Variable)


def rewritten(node: Node, rule: Callable[[Node], Node]) -> Node:
    """The tree with the rule applied to each node, from the leaves up."""
    if isinstance(node, Apply):
        operands = tuple(rewritten(operand, rule) for operand in node.operands)
        node = negation(operands[0]) if node.operation == "not" else Apply(node.operation, operands)
    return rule(node)


def negation(condition: Node) -> Node:
    """The opposite condition."""
    if isinstance(condition, Apply) and condition.operation == "not":
        return condition.operands[0]
    return Apply("not", (condition,))


def conjuncts(condition: Node) -> list[Node]:
    """The smallest conditions whose `and` is this one, by De Morgan's law where it is negated."""
    match condition:
        case Apply("and", operands):
            return [part for operand in operands for part in conjuncts(operand)]
        case Apply("not", (Apply("or", operands),)):
            return [part for operand in operands for part in conjuncts(negation(operand))]
    return [condition]


ALWAYS = Apply("and", ())
