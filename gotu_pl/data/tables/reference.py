"""The reference: the variant from which weights and the radius count. On the Boolean cube, its letters are +1."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from gotu_pl.data.tables import mutations
from gotu_pl.data.tables.columns import Codes, Column
from gotu_pl.data.tables.letters import Form, InputColumn, Site, false_and_true
from gotu_pl.data.tables.marks import Part
from gotu_pl.data.tables.numerals import PAIRS, read_number
from gotu_pl.data.tables.question import Question, ask
from gotu_pl.data.tables.roles import Inputs, Roles
from gotu_pl.data.tables.rows import read_split
from gotu_pl.errors import InputError, clipped


def named_reference(text: str, spellings: list[InputColumn], codes: list[Codes], columns: list[Column]) -> list[str]:
    """Each site's letter in the variant that the option `reference` names.

    That is the row that has the text in any column; or the whole sequence; or else a letter for each site.
    """
    sites = [site for spelling in spellings for site in spelling.sites]
    own_sites = {spelling.number for spelling in spellings if spelling.form == "site"}
    for column in columns:
        if column.is_text and column.number not in own_sites and (column.distinct == text).any():
            is_named = column.codes == np.argmax(column.distinct == text)
            named = [np.unique(each[is_named]) for each in codes]
            if all(len(each) == 1 for each in named):
                return [site.letters[each[0]] for site, each in zip(sites, named, strict=True)]
    parts = re.findall(r"[^\s,;]+", text)
    sequence = "".join(parts)
    if len(spellings) == 1 and spellings[0].form == "mutations":
        return _wild_type(sequence, spellings[0])
    if len(sequence) == sum(len(spelling.example) or 1 for spelling in spellings) != len(sites):
        letters = _of_whole_sequence(sequence, spellings)
    else:
        letters = parts if len(parts) == len(sites) else list(sequence)
    if len(letters) != len(sites):
        lengths = [len(spelling.example) for spelling in spellings if spelling.form == "sequence"]
        whole = f", nor a sequence of {sum(lengths)} letters" if lengths else ""
        hint = " In YAML, put it in quotes." if text.isdigit() else ""
        raise InputError(
            f"reference '{clipped(text)}' is no row's name{whole}, nor a value for each of {len(sites)} inputs.{hint}"
        )
    described = [spelling.describe(site) for spelling in spellings for site in spelling.sites]
    return [_letter(*each) for each in zip(letters, sites, described, strict=True)]


def _commonest_letters(sites: Sequence[Site], codes: Iterable[Codes]) -> tuple[list[str], bool]:
    """Each site's commonest letter, and whether any tied. Then it is the first to occur, whatever its name."""
    letters, has_ties = [], False
    for site, site_codes in zip(sites, codes, strict=True):
        counts = np.bincount(site_codes)
        commonest = np.flatnonzero(counts == counts.max()).tolist()
        has_ties |= len(commonest) > 1
        letters.append(site.letters[min(commonest, key=lambda code: int(np.argmax(site_codes == code)))])
    return letters, has_ties


def as_text(letters: Sequence[str]) -> str:
    """A letter for each site, as the option `reference` takes them."""
    return ("" if all(len(letter) == 1 for letter in letters) else ",").join(letters)


def _letter(text: str, site: Site, described: str) -> str:
    """The site's letter that the text spells, as 1.0 or true spell 1."""
    if text in site.letters:
        return text
    for letter in site.letters:
        if read_number(text) == read_number(letter):
            return letter
    raise InputError(f"reference has {text} for column {described}, not {clipped(' or '.join(site.letters))}.")


def _of_whole_sequence(sequence: str, spellings: list[InputColumn]) -> list[str]:
    """The sites' letters in a sequence that also has the letters which never change."""
    letters = []
    for spelling in spellings:
        length = len(spelling.example) or 1
        part, sequence = sequence[:length], sequence[length:]
        positions = [site.position or 1 for site in spelling.sites]
        for position, (given, constant) in enumerate(zip(part, spelling.example, strict=False), 1):
            if given != constant and position not in positions:
                raise InputError(
                    f"reference has {given} for column {spelling}, letter {position}, where every row has {constant}."
                )
        letters += [part[position - 1] for position in positions]
    return letters


def _wild_type(sequence: str, spelling: InputColumn) -> list[str]:
    """The wild type's letters, once the sequence is seen to have them. Its first letter may have any number."""
    letters = [site.letters[0] for site in spelling.sites]
    if sequence == "".join(letters) or all(map(mutations.changes_nothing, mutations.items_of(sequence))):
        return letters
    positions = [site.position or 0 for site in spelling.sites]
    wanted = dict(zip(positions, letters, strict=True))
    pattern = "".join(
        re.escape(wanted[each]) if each in wanted else "." for each in range(positions[0], positions[-1] + 1)
    )
    if re.search(pattern, sequence):
        return letters
    known = clipped(", ".join(f"{letter}{position}" for position, letter in wanted.items()))
    raise InputError(
        f"reference '{clipped(sequence)}' is no row's name, and does not have the letters that column {spelling} gives "
        f"the wild type: {known}. Lists of mutations need no reference."
    )


def default_reference(roles: Roles, codes: list[Codes], true_is: int, counts_weights: bool) -> tuple[list[str], str]:
    """The reference where the user has named none, and words on how it was chosen.

    `counts_weights` says that the seen set depends on it. Then it must be beyond doubt.
    """
    spellings = roles.inputs.spellings
    sites = [site for spelling in spellings for site in spelling.sites]
    if all(spelling.form == "mutations" for spelling in spellings):
        return [site.letters[0] for site in sites], "the wild type"
    is_boolean = all(len(site.letters) <= 2 for site in sites)
    pairs = [false_and_true(site.letters) for site in sites]
    # Signs show their centre, and so do bits whose 1s the user has asked to count.
    shows_centre = all(pair == ("-1", "1") or (pair in PAIRS and true_is == -1) for pair in pairs)
    by_lists = (_wild_type_by(copy, sites, codes) for copy in roles.copies if copy.spellings[0].form == "mutations")
    wild_type = next(filter(None, by_lists), None)
    if wild_type and not is_boolean:
        return wild_type, "the wild type of the lists of mutations"
    if counts_weights and not (is_boolean and shows_centre):
        raise _which_centre(sites, codes, wild_type, are_bits=is_boolean and all(pair in PAIRS for pair in pairs))
    if is_boolean:
        forms = [spelling.form for spelling in spellings for _ in spelling.sites]
        return [_plus_one(site, form, true_is) for site, form in zip(sites, forms, strict=True)], ""
    origin, counted = "each site's commonest letter", iter(codes)
    if roles.split is not None and len(training := np.flatnonzero(read_split(roles.split) == Part.TRAIN)):
        origin, counted = f"{origin} in the rows for training", (each.take(training) for each in codes)
    letters, has_ties = _commonest_letters(sites, counted)
    if has_ties:
        origin += ", or the first in the file where several tie; name the wild type as `reference`"
    return letters, origin


def _plus_one(site: Site, form: Form, true_is: int) -> str:
    """The letter that is +1 on the Boolean cube: the wild type's if that is known, or else as `true_is` says."""
    if form == "mutations":
        return site.letters[0]
    false, true = false_and_true(site.letters)
    return true if true_is == 1 or (false, true) == ("-1", "1") else false


def _wild_type_by(lists: Inputs, sites: list[Site], codes: list[Codes]) -> list[str] | None:
    """Each site's letter in the rows whose list of mutations leaves it as it is, if that shows them all."""
    if len(lists.codes) != len(sites):
        return None
    unchanged = [np.unique(site_codes[changes == 0]) for site_codes, changes in zip(codes, lists.codes, strict=True)]
    if any(len(each) != 1 for each in unchanged):
        return None
    return [site.letters[each[0]] for site, each in zip(sites, unchanged, strict=True)]


def _which_centre(sites: list[Site], codes: list[Codes], wild_type: list[str] | None, are_bits: bool) -> Question:
    if wild_type:
        candidates = {as_text(wild_type): "it is the wild type of the lists of mutations"}
    elif are_bits:
        falses, trues = zip(*(false_and_true(site.letters) for site in sites), strict=True)
        candidates = {as_text(falses): f"{falses[0]} marks the wild type", as_text(trues): f"{trues[0]} does"}
    else:
        first_row = as_text([site.letters[each[0]] for site, each in zip(sites, codes, strict=True)])
        commonest = as_text(_commonest_letters(sites, codes)[0])
        candidates = {first_row: "it is the first row"}
        candidates.setdefault(commonest, "it has each site's commonest letter")
    return ask(
        "weights and a radius count from a centre, which the table does not show. Name the wild type as `reference`: "
        "by its row's name, its whole sequence, or its letters at the sites.",
        [(description, {"reference": text}) for text, description in candidates.items()],
    )
