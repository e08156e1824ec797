"""How a table's cells became points. Other tables for the same model are read by it, and points are written by it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas
import torch
from torch import Tensor

from gotu_pl.data.tables import mutations
from gotu_pl.data.tables.columns import Codes
from gotu_pl.data.tables.letters import InputColumn, Site
from gotu_pl.errors import InputError
from gotu_pl.theory import BooleanCube, Categorical, Domain

# A large table is transposed in blocks, so that it is not held three times.
_ROWS_AT_ONCE = 2**14


@dataclass
class Layout:
    """A table's input columns, with the letters of each site, and its labels' column.

    Attributes:
        inputs: The input columns, in the order of the variables.
        reference: The letter of each site that weights count from.
        label: The labels' heading, or their column's number if they have none.
        bit_labels: Whether the labels were read as bits.
        class_names: The word of each class, if the labels are classes that are written as words.
    """

    inputs: list[InputColumn]
    reference: list[str]
    label: str
    bit_labels: bool
    class_names: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Layout":
        """The layout of which `dataclasses.asdict` has made plain values."""
        try:
            inputs = [
                InputColumn(**{**column, "sites": [Site(**site) for site in column["sites"]]})
                for column in plain["inputs"]
            ]
            return cls(**{**plain, "inputs": inputs})
        except (KeyError, TypeError) as error:
            raise InputError(f"layout must be the `layout` of another TableDataModule, and is not: {error}.") from None

    @cached_property
    def sites(self) -> list[Site]:
        """The sites of all input columns."""
        return [site for column in self.inputs for site in column.sites]

    @property
    def is_boolean(self) -> bool:
        """Whether no site has more than two letters, so that the points lie on the Boolean cube."""
        return all(len(site.letters) <= 2 for site in self.sites)

    @property
    def names(self) -> list[str]:
        """Each site's name: its column's heading, its position in that column, or both. Else they are x0, x1, ..."""
        names = []
        for column in self.inputs:
            prefix = f"{column.heading}_" if len(self.inputs) > 1 else ""
            names += [column.heading if site.position is None else f"{prefix}{site.position}" for site in column.sites]
        are_usable = all(names) and len(set(names)) == len(names)
        return names if are_usable else [f"x{index}" for index in range(len(names))]

    @property
    def input_headings(self) -> list[str]:
        """The headings of those input columns that have one."""
        return [column.heading for column in self.inputs if column.heading]

    @property
    def site_headings(self) -> tuple[str, ...] | None:
        """The heading of each site's column, if each site has a column to itself."""
        are_named = all(column.form == "site" and column.heading for column in self.inputs)
        return tuple(self.input_headings) if are_named else None

    @property
    def domain(self) -> Domain:
        """Where the points lie."""
        if self.is_boolean:
            return BooleanCube(len(self.sites))
        return Categorical(len(self.sites), [site.letters for site in self.sites], self.reference, self.names)

    def points(self, codes: list[Codes], rows: Codes | None = None) -> Tensor:
        """The points (n, d) of some rows, or of all. `codes` has, for each site, the place of each row's letter."""
        rows = np.arange(len(codes[0])) if rows is None else rows
        matrix = torch.empty(len(rows), len(codes), dtype=torch.uint8)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = rows[start : start + _ROWS_AT_ONCE]
            matrix[start : start + len(block)] = torch.from_numpy(np.stack([each.take(block) for each in codes])).T
        if not self.is_boolean:
            return matrix
        return matrix.ne_(torch.tensor(self._reference_codes, dtype=torch.uint8)).float().mul_(-2).add_(1)

    @property
    def _reference_codes(self) -> list[int]:
        return [site.letters.index(letter) for site, letter in zip(self.sites, self.reference, strict=True)]

    def spell(self, points: Tensor) -> pandas.DataFrame:
        """Points (n, d) as the table would write them, under its own headings."""
        codes = points.cpu().numpy()
        if self.is_boolean:
            codes = (codes < 0) ^ np.array(self._reference_codes, bool)
        codes, start, spelt = codes.astype(np.uint8, copy=False), 0, []
        for column in self.inputs:
            spell = {"site": _spell_site, "sequence": _spell_sequences, "mutations": _spell_mutations}[column.form]
            cells = spell(column, codes[:, start : start + len(column.sites)])
            spelt.append(pandas.Series(cells, name=column.heading or f"x{start}", dtype=object))
            start += len(column.sites)
        return pandas.concat(spelt, axis=1)


def _spell_site(column: InputColumn, codes: Codes) -> np.ndarray:
    return np.array([*column.sites[0].written, ""], object)[codes[:, 0]]


def _spell_sequences(column: InputColumn, codes: Codes) -> list[str]:
    characters = np.tile(np.frombuffer(column.example.encode(), np.uint8), (len(codes), 1))
    for site, site_codes in zip(column.sites, codes.T, strict=True):
        characters[:, (site.position or 1) - 1] = np.frombuffer("".join(site.letters).encode(), np.uint8)[site_codes]
    return [row.tobytes().decode() for row in characters]


def _spell_mutations(column: InputColumn, codes: Codes) -> list[str]:
    """Lists in the style of the table's longest: with its prefix and brackets, or else with its separator."""
    prefix = match[0] if (match := mutations.PREFIX.match(column.example)) else ""
    separator = match[0] if (match := re.search(r"[\s:;,/+|]+", column.example)) else ";" if prefix else ":"
    lists: list[list[str]] = [[] for _ in codes]
    for row, index in np.argwhere(codes).tolist():
        lists[row].append(column.sites[index].written[codes[row, index]])
    texts = [f"[{separator.join(items)}]" if prefix and len(items) > 1 else separator.join(items) for items in lists]
    return [prefix + text if text else column.wild_type_name for text in texts]
