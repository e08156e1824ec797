"""Lists of mutations: `A1G:K2R`, `A1G,K2R`, and MaveDB's `p.[Ala2Gly;Lys3Arg]` and `c.[4G>C;8A>G]`."""

import re
from typing import NamedTuple

AMINO_ACIDS = {
    "Ala": "A",
    "Arg": "R",
    "Asn": "N",
    "Asp": "D",
    "Cys": "C",
    "Gln": "Q",
    "Glu": "E",
    "Gly": "G",
    "His": "H",
    "Ile": "I",
    "Leu": "L",
    "Lys": "K",
    "Met": "M",
    "Phe": "F",
    "Pro": "P",
    "Ser": "S",
    "Thr": "T",
    "Trp": "W",
    "Tyr": "Y",
    "Val": "V",
    "Sec": "U",
    "Pyl": "O",
    "Xaa": "X",
    "Ter": "*",
}
GAP = "-"
# What stands between the mutations of a list, or around them.
_ITEM = re.compile(r"[^\s:;,/+|\[\]()]+")
# The prefix by which the HGVS nomenclature tells proteins from DNA.
PREFIX = re.compile(r"[pcgn]\.")
_RESIDUE = "|".join([*AMINO_ACIDS, "[A-Z*]"])
_SUBSTITUTION = re.compile(rf"(?P<old>{_RESIDUE})(?P<position>\d+)(?P<new>{_RESIDUE}|del|[=-])")
_BASE_CHANGE = re.compile(r"(?P<position>\d+)(?P<old>[ACGTU])>(?P<new>[ACGTU])")
# Items that change no letter: the names of the wild type, and Enrich's name for synonymous variants.
_NO_CHANGE = re.compile(r"_?wt|wild|type|wild[-_]?type|_sy|\d*=|", re.IGNORECASE)


class Mutation(NamedTuple):
    """The wild type's letter at a position, and the letter that replaces it. A stop is * and a deletion is a gap."""

    position: int
    old: str
    new: str


def items_of(cell: str) -> list[str]:
    """The items of a list, each of which may still have its prefix."""
    return _ITEM.findall(cell)


def without_prefix(item: str) -> str:
    """The item Ala2Gly of p.Ala2Gly."""
    return item[2:] if PREFIX.match(item) else item


def changes_nothing(item: str) -> bool:
    """Whether the item is a name of the wild type, or just a prefix."""
    return bool(_NO_CHANGE.fullmatch(without_prefix(item)))


def read_mutation(item: str) -> Mutation | None:
    """The mutation that an item names, or None if it names none."""
    text = without_prefix(item)
    match = _SUBSTITUTION.fullmatch(text) or _BASE_CHANGE.fullmatch(text)
    if match is None:
        return None
    old = AMINO_ACIDS.get(match["old"], match["old"])
    new = (AMINO_ACIDS | {"del": GAP, "=": old}).get(match["new"], match["new"])
    return Mutation(int(match["position"]), old, new)


def is_mutation_list(cell: str) -> bool:
    """Whether a cell lists mutations, or names the wild type."""
    items = items_of(cell)
    return bool(items) and all(changes_nothing(item) or read_mutation(item) for item in items)
