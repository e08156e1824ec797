"""The sentences that tell the user how a table was read."""

from collections import defaultdict

from gotu_pl.data.tables.columns import Column
from gotu_pl.data.tables.layout import Layout
from gotu_pl.data.tables.question import listed
from gotu_pl.data.tables.reference import as_text
from gotu_pl.errors import clipped


def on_columns(layout: Layout, label: Column, left_out: list[Column]) -> str:
    """Which column became which variable, which is the label, and which were left out."""
    variables = [(column, site) for column in layout.inputs for site in column.sites]
    clauses = []
    for index, (column, site) in enumerate(variables):
        follows_its_column = index > 0 and variables[index - 1][0] is column
        described = column.describe(site).removeprefix(f"{column}, ") if follows_its_column else column.describe(site)
        if site.position is not None or column.heading != f"x{index}":
            clauses.append(f"{described} is x{index}")
    inputs = f"{listed(clauses, '; ')}; and " if clauses else ""
    sentences = [f"Column {inputs}{label} is the label."]
    for column in layout.inputs:
        if column.form == "mutations" and not column.wild_type_name:
            sentences.append(f"A blank in column {column} is the wild type.")
    if left_out:
        sentences.append(f"Columns left out: {', '.join(map(str, left_out))}.")
    return " ".join(sentences)


def on_letters(layout: Layout, source: str) -> str:
    """What the inputs' letters stand for, and the reference. `source` says how that was chosen, if not by the user."""
    reference = clipped(as_text(layout.reference)) + (f" ({source})" if source else "")
    if not layout.is_boolean:
        return f"Inputs: {layout.domain}, which have no order. The reference, from which weights count, is {reference}."
    if all(site.letters == ["-1", "1"] for site in layout.sites) and set(layout.reference) == {"1"}:
        return "Inputs are -1 and 1 as they stand."
    variables = defaultdict(list)
    for index, (site, plus) in enumerate(zip(layout.sites, layout.reference, strict=True)):
        words = {"0": "0 or false", "1": "1 or true"} if site.letters == ["0", "1"] else {}
        minus = [f", and {words.get(letter, letter)} is -1" for letter in site.letters if letter != plus]
        variables[f"{words.get(plus, plus)} is +1{''.join(minus)}"].append(f"x{index}")
    if len(variables) == 1:
        clauses = list(variables)
    else:
        clauses = [f"in {listed(names)}, {signs}" for signs, names in variables.items()]
    return f"Inputs: {listed(clauses, '; ')}. So the reference, from which weights count, is {reference}."
