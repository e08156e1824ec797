"""`gotu list`: the shipped files."""

import argparse

from gotu_pl.config.shipped import shipped_files

_HEADINGS = {
    "configs": "Runs: gotu fit --config FILE",
    "data": "Tasks: gotu fit --config configs/mlp.yaml --data FILE",
    "callbacks": "Presets: gotu fit --config configs/mlp.yaml --config FILE",
    "configs/studies": "Studies: gotu sweep --config FILE --out DIR",
}


def run(arguments: list[str]) -> int:
    """Print each shipped file with the first line of its comment."""
    argparse.ArgumentParser(prog="gotu list", description="Show the shipped files, a line each.").parse_args(arguments)
    files = shipped_files()
    width = max(map(len, files), default=0)
    sections = {folder: [heading] for folder, heading in _HEADINGS.items()}
    for name, path in files.items():
        purpose = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        sections[name.rpartition("/")[0]].append(f"  {name:{width}}  {purpose}")
    print("\n\n".join("\n".join(lines) for lines in sections.values()))
    return 0
