"""Steps 2 and 3 for a trained model: another table's columns by name, and its letters as the model knows them."""

import numpy as np

from gotu_pl.data.tables.columns import Codes, Column, Kind
from gotu_pl.data.tables.layout import Layout
from gotu_pl.data.tables.letters import InputColumn, Site, read_letters
from gotu_pl.errors import InputError, clipped, did_you_mean


def match_inputs(layout: Layout, columns: list[Column]) -> tuple[list[Column], list[Codes]]:
    """The input columns, and for each of the layout's sites the place of each row's letter among its letters."""
    if (sequences := _sequences_in_place_of_sites(layout, columns)) is not None:
        sites = [Site(position, site.letters, site.written) for position, site in enumerate(layout.sites, 1)]
        return [sequences], _match_letters(InputColumn("", 1, "sequence", sites, "?" * len(sites)), sequences)
    matched = [_match_column(known, columns) for known in layout.inputs]
    if len(set(matched)) < len(matched):
        raise InputError(f"the model reads its inputs from {len(matched)} columns, and this has {len(columns)}.")
    codes = []
    for known, column in zip(layout.inputs, matched, strict=True):
        codes += _match_letters(known, column)
    return matched, codes


def _sequences_in_place_of_sites(layout: Layout, columns: list[Column]) -> Column | None:
    """Where the model had a column for each site and this table has none of them: its one column of sequences."""
    has_site_columns = len(layout.inputs) > 1 and all(known.form == "site" for known in layout.inputs)
    if not has_site_columns or any(column.heading in layout.input_headings for column in columns):
        return None

    def has_a_letter_for_each_site(column: Column) -> bool:
        first = column.text(0)
        are_known = all(letter in site.letters for letter, site in zip(first, layout.sites, strict=False))
        return column.is_text and len(first) == len(layout.sites) and (are_known or column.kind is Kind.SEQUENCES)

    sequences = list(filter(has_a_letter_for_each_site, columns))
    return sequences[0] if len(sequences) == 1 else None


def _match_column(known: InputColumn, columns: list[Column]) -> Column:
    """The column with the same heading. Where the known one has none, it is the one with the same number."""
    headings = [column.heading for column in columns]
    if headings == [""]:  # a bare list of variants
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


def _match_letters(known: InputColumn, column: Column) -> list[Codes]:
    """For each of the known sites, the place of each row's letter. Refuses a change at any other position."""
    new, new_codes = read_letters(column, known.form)
    unchanged = np.zeros(len(column.codes), np.uint8)
    at_position = {site.position: (site, codes) for site, codes in zip(new.sites, new_codes, strict=True)}
    known_sites = {site.position: site for site in known.sites}
    if known.form == "sequence":
        if len(new.example) != len(known.example):
            raise InputError(f"column {new} has {len(new.example)} letters, and the model knows {len(known.example)}.")
        # A place that does not vary in one of the tables is a site with one letter there.
        for position, (letter, known_letter) in enumerate(zip(new.example, known.example, strict=True), 1):
            at_position.setdefault(position, (Site(position, [letter], [letter]), unchanged))
            known_sites.setdefault(position, Site(position, [known_letter], [known_letter]))
    translated = {}
    for site, codes in at_position.values():
        known_site = known_sites.get(site.position) or Site(site.position, site.letters[:1], site.written[:1])
        if known.form == "mutations" and site.letters[0] != known_site.letters[0]:
            wild_types = f"{site.letters[0]}, and the model {known_site.letters[0]}"
            raise InputError(f"column {new.describe(site)} has the wild type {wild_types}.")
        places = dict(zip(known_site.written, range(len(known_site.letters)), strict=True))
        places |= {letter: place for place, letter in enumerate(known_site.letters)}
        new_places = [
            places.get(letter, places.get(text)) for letter, text in zip(site.letters, site.written, strict=True)
        ]
        if None in new_places:
            code = new_places.index(None)
            raise InputError(
                f"row {column.rows[np.argmax(codes == code)]} has {site.letters[code]} in column {new.describe(site)}, "
                f"where the model knows only {clipped(', '.join(known_site.letters))}."
            )
        translated[site.position] = np.array(new_places, np.uint8)[codes]
    return [translated.get(site.position, unchanged) for site in known.sites]
