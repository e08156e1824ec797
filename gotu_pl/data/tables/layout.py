"""How a table's cells became points. A model keeps to this when it meets another file, and writes its points by it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas
import torch
from torch import Tensor

from gotu_pl.data.tables import mutations
from gotu_pl.data.tables.columns import Codes, Column, Kind
from gotu_pl.data.tables.letters import InputColumn, Site, read_letters
from gotu_pl.errors import InputError, clipped, did_you_mean
from gotu_pl.theory import BooleanCube, Categorical, Domain


@dataclass
class Layout:
    """A table's input columns, with the letters of each site, and its labels' column.

    Attributes:
        inputs: The input columns, in the order of the variables.
        reference: The letter of each site that weights count from.
        label: The labels' heading, or their column's number if they have none.
        bit_labels: Whether the labels were read as bits.
    """

    inputs: list[InputColumn]
    reference: list[str]
    label: str
    bit_labels: bool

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
    def headings(self) -> tuple[str, ...] | None:
        """The heading of each site's column, if each site has a column to itself."""
        are_named = all(column.form == "site" and column.heading for column in self.inputs)
        return tuple(column.heading for column in self.inputs) if are_named else None

    @property
    def domain(self) -> Domain:
        """Where the points lie."""
        if self.is_boolean:
            return BooleanCube(len(self.sites))
        return Categorical(len(self.sites), [site.letters for site in self.sites], self.reference, self.names)

    def points(self, codes: list[Codes]) -> Tensor:
        """The points (n, d) of rows that are given, for each site, as the places of their letters."""
        matrix = torch.from_numpy(np.stack(codes)).T.contiguous()
        if not self.is_boolean:
            return matrix
        return (matrix != torch.tensor(self._reference_codes, dtype=torch.uint8)).float().mul_(-2).add_(1)

    @property
    def _reference_codes(self) -> list[int]:
        return [site.letters.index(letter) for site, letter in zip(self.sites, self.reference, strict=True)]

    def find_inputs(self, columns: list[Column]) -> tuple[list[Column], list[Codes]]:
        """In another table, the input columns, and for each site the place of each row's letter among this one's."""
        sequences = [column for column in columns if self._spells_all_sites(column)]
        headings = {column.heading for column in columns}
        has_site_columns = all(column.form == "site" for column in self.inputs) and len(self.inputs) > 1
        if has_site_columns and len(sequences) == 1 and headings.isdisjoint(each.heading for each in self.inputs):
            return sequences, _translated(self._as_one_sequence(), sequences[0])
        found = [_same_column(known, columns) for known in self.inputs]
        if len(set(found)) < len(found):
            raise InputError(f"the model reads its inputs from {len(found)} columns, and this has {len(columns)}.")
        return found, [
            codes for known, column in zip(self.inputs, found, strict=True) for codes in _translated(known, column)
        ]

    def _spells_all_sites(self, column: Column) -> bool:
        """Whether the column's first cell has a letter of each site in turn."""
        cell = column.text(0)
        fits = (letter in site.letters for letter, site in zip(cell, self.sites, strict=True))
        return column.is_text and len(cell) == len(self.sites) and (column.kind is Kind.SEQUENCES or all(fits))

    def _as_one_sequence(self) -> InputColumn:
        """The columns of single sites, as one column of sequences would spell them."""
        sites = [Site(position, site.letters, site.written) for position, site in enumerate(self.sites, 1)]
        return InputColumn("", 1, "sequence", sites, example="?" * len(sites))

    def spell(self, points: Tensor) -> pandas.DataFrame:
        """Points (n, d) as the table would write them, under its own headings."""
        codes = points.cpu().numpy()
        if self.is_boolean:
            codes = (codes < 0) ^ np.array(self._reference_codes, bool)
        codes, start, spelt = codes.astype(np.uint8), 0, []
        for column in self.inputs:
            spell = {"site": _spell_site, "sequence": _spell_sequences, "mutations": _spell_mutations}[column.form]
            cells = spell(column, codes[:, start : start + len(column.sites)])
            spelt.append(pandas.Series(cells, name=column.heading or f"x{start}", dtype=object))
            start += len(column.sites)
        return pandas.concat(spelt, axis=1)


def _same_column(known: InputColumn, columns: list[Column]) -> Column:
    """The column with the same heading. Where the known one has none, it is the one with the same number."""
    headings = [column.heading for column in columns]
    if headings == [""]:
        return columns[0]
    if known.heading:
        matches = [column for column in columns if column.heading == known.heading]
        matches = matches or [column for column in columns if column.heading.lower() == known.heading.lower()]
    else:
        matches = [column for column in columns if column.number == known.number]
    if len(matches) != 1:
        hint = "" if matches else did_you_mean(known.heading, headings).replace("Did you mean", "Is it")
        raise InputError(f"the model reads its inputs from column {known}, and {len(matches)} have that name.{hint}")
    return matches[0]


def _translated(known: InputColumn, column: Column) -> list[Codes]:
    """For each of the known sites, the place of each row's letter among that site's letters."""
    new, new_codes = read_letters(column, known.form)
    if known.form == "sequence" and len(new.example) != len(known.example):
        raise InputError(f"column {column} has {len(new.example)} letters, and the model knows {len(known.example)}.")
    everywhere = np.zeros(len(column.codes), np.uint8)
    present = {site.position: (site, codes) for site, codes in zip(new.sites, new_codes, strict=True)}
    if known.form == "sequence":
        for position, letter in enumerate(new.example, 1):
            present.setdefault(position, (Site(position, [letter], [letter]), everywhere))

    def places(position: int | None, letters: list[str]) -> Codes:
        """The rows' letters at a position, as places among the letters that the model knows there."""
        site, codes = present[position]
        for code, letter in enumerate(site.letters):
            if letter not in letters and (codes == code).any():
                knows = f"knows only {clipped(', '.join(letters))}" if letters else "has no site"
                row = column.rows[np.argmax(codes == code)]
                raise InputError(f"row {row} has {letter} in column {new.describe(site)}, where the model {knows}.")
        return np.array([letters.index(each) if each in letters else 0 for each in site.letters], np.uint8)[codes]

    known_positions = {site.position for site in known.sites}
    for position in sorted(present.keys() - known_positions):  # type: ignore[type-var]
        assert position is not None
        constant = known.example[position - 1] if known.form == "sequence" else present[position][0].letters[0]
        places(position, [constant])
    for site in known.sites if known.form == "mutations" else ():
        if site.position in present and (other := present[site.position][0].letters[0]) != site.letters[0]:
            raise InputError(f"column {new.describe(site)} has the wild type {other}, and the model {site.letters[0]}.")
    return [places(site.position, site.letters) if site.position in present else everywhere for site in known.sites]


def _spell_site(column: InputColumn, codes: Codes) -> np.ndarray:
    return np.array([*column.sites[0].written, ""], object)[codes[:, 0]]


def _spell_sequences(column: InputColumn, codes: Codes) -> np.ndarray:
    characters = np.tile(np.frombuffer(column.example.encode(), np.uint8), (len(codes), 1))
    for site, site_codes in zip(column.sites, codes.T, strict=True):
        characters[:, (site.position or 1) - 1] = np.frombuffer("".join(site.letters).encode(), np.uint8)[site_codes]
    return np.char.decode(characters.view(f"S{len(column.example)}")[:, 0])


def _spell_mutations(column: InputColumn, codes: Codes) -> list[str]:
    """Lists in the style of the table's longest: with its prefix and brackets, or else with its separator."""
    prefix = match[0] if (match := mutations.PREFIX.match(column.example)) else ""
    separator = match[0] if (match := re.search(r"[\s:;,/+|]+", column.example)) else ";" if prefix else ":"
    lists: list[list[str]] = [[] for _ in codes]
    for row, index in np.argwhere(codes).tolist():
        lists[row].append(column.sites[index].written[codes[row, index]])
    texts = [f"[{separator.join(items)}]" if prefix and len(items) > 1 else separator.join(items) for items in lists]
    return [prefix + text if text else column.wild_type_name for text in texts]
