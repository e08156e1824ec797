"""`gotu interpolate`: what the min-degree bias predicts for a task, with no training."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gotu_pl.errors import InputError
from gotu_pl.importing import is_import_path, look_for_modules_in

if TYPE_CHECKING:
    from gotu_pl.theory import Task

_EXPRESSION_OPTIONS = ("--target", "--seen", "--unseen", "--activation", "--reference")
_TABLE_OPTIONS = (
    "label",
    "true_is",
    "bit_labels",
    "inputs",
    "reference",
    "repeats",
    "radius",
    "split",
    "header",
    "delimiter",
)
_EXAMPLES = """examples:
  gotu interpolate --target "x0*x1" --seen "x0 == 1 or x1 == 1"
  gotu interpolate --target parity --seen "weight <= 10" --dimension 30
  gotu interpolate --target "x0*x1" --seen "(x0 - 1)*(x1 - 1) == 0" --domain alphabet:-1,0,1
  gotu interpolate --table landscape.csv --reference VKL --radius 2
  gotu interpolate --data data/f2.yaml --predictor ntk:3
  gotu interpolate --data data/f2.yaml --activation relu --json"""


def run(arguments: list[str]) -> int:
    """Print the interpolator, its degree masses, its losses and the seen set's ideal."""
    options = _parser().parse_args(_joined(arguments))
    _check(options)
    # Loaded only now, so that --help and a wrong option do not wait for PyTorch.
    from gotu_pl.measure.prediction_report import PredictionReport
    from gotu_pl.theory import read_predictor

    look_for_modules_in(Path.cwd())
    predictor, task = read_predictor(options.predictor), _task(options)
    report = PredictionReport(task, predictor, options.activation)
    print(report.json() if options.json else report.text())
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gotu interpolate",
        description="The min-degree interpolator of a target on a seen set (Definition 6), with no training.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    source, region = parser.add_mutually_exclusive_group(required=True), parser.add_mutually_exclusive_group()
    source.add_argument("--target", metavar="T", help="an expression such as x0*x1, or a function's import path")
    source.add_argument("--data", metavar="TASK_FILE", help="take the whole task from a file such as data/f2.yaml")
    source.add_argument("--table", metavar="FILE", help="variants and labels: CSV, Parquet, npz, PLA or truth table")
    region.add_argument("--seen", metavar="S", help="the condition that training points meet (default: all do)")
    region.add_argument("--unseen", metavar="U", help="the condition that they never meet")
    region.add_argument("--radius", metavar="R", type=int, help="see a table's rows this near to its reference")
    parser.add_argument("--dimension", metavar="D", type=int, help="default: the least that the expressions need")
    parser.add_argument(
        "--domain", metavar="K", help="boolean (the default), gaussian, alphabet:-1,0,1, roots:3 or categorical:7"
    )
    parser.add_argument(
        "--predictor",
        metavar="NAME",
        default="min_degree",
        help="another theory: target, zero, constant, nearest, min_l1, random_features[:ACTIVATION], ntk[:DEPTH], "
        "pairwise[:RIDGE], ridge[:RIDGE][:KERNEL], or the import path of a kernel or a predictor",
    )
    parser.add_argument(
        "--activation",
        metavar="A",
        help="also say what infinitely many random features learn: relu, shifted_relu, sigmoid, softplus, "
        "a polynomial such as (1+x)^2, or an import path",
    )
    parser.add_argument("--json", action="store_true", help="print strict JSON, with every term")
    table = parser.add_argument_group("how --table is read")
    table.add_argument(
        "--label",
        metavar="NAME",
        help="the column, array or output of the labels (default: the column label or target, or the only one that "
        "could be it)",
    )
    table.add_argument(
        "--inputs", metavar="COLUMNS", help="such as a,b or 'pos*' or pos1..pos9 (default: the variants)"
    )
    table.add_argument("--reference", metavar="ROW", help="the wild type: its row's name, sequence or letters")
    table.add_argument("--split", metavar="COLUMN", help="the column of train and test marks, or ignore")
    table.add_argument("--header", metavar="LINE", type=int, help="the line of the headings, or 0 if there is none")
    table.add_argument("--delimiter", metavar="D", help="the character between the cells, or spaces")
    table.add_argument("--repeats", choices=("refuse", "mean"), help="for rows with one input and different labels")
    table.add_argument("--true_is", type=int, choices=(1, -1), help="what a bit 1 or true stands for (default: 1)")
    table.add_argument(
        "--bit_labels",
        choices=("true", "false"),
        help="whether labels 0 and 1 are bits too, rather than numbers (default: where the inputs are 0 and 1)",
    )
    return parser


def _joined(arguments: list[str]) -> list[str]:
    """`--target -x0` as `--target=-x0`, since argparse would take the expression for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in _EXPRESSION_OPTIONS and argument != "-h" and not argument.startswith("--"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _check(options: argparse.Namespace) -> None:
    if options.predictor == "empirical_ntk":
        raise InputError("empirical_ntk belongs to a run's network: write gotu inspect RUN_DIR --rivals empirical_ntk.")
    if options.predictor != "min_degree" and options.activation is not None:
        raise InputError(f"With --predictor, an activation is written as random_features:{options.activation}.")
    given = [name for name in ("seen", "unseen", "dimension", "domain") if getattr(options, name) is not None]
    for source, others in (("data", given), ("table", [name for name in given if name not in ("seen", "unseen")])):
        if getattr(options, source) is not None and others:
            raise InputError(
                f"--{source} gives the whole task, so --{others[0]} cannot go with it. Use --target instead."
            )
    for name in _TABLE_OPTIONS:
        if getattr(options, name) is not None and options.table is None:
            raise InputError(f"--{name} says how a table is read, so it needs --table.")


def _task(options: argparse.Namespace) -> "Task":
    if options.table is not None:
        from gotu_pl.data.tables.reading import table_task

        given = {name: it for name in (*_TABLE_OPTIONS, "seen", "unseen") if (it := getattr(options, name)) is not None}
        given["bit_labels"] = None if options.bit_labels is None else options.bit_labels == "true"
        return table_task(options.table, **given)
    if options.data is not None:
        from gotu_pl.config.task_file import read_task

        return read_task(options.data)
    from gotu_pl.theory import Domain, Task

    texts = {role: text for role in ("target", "seen", "unseen") if (text := getattr(options, role)) is not None}
    dimension = _least_dimension(texts) if options.dimension is None else options.dimension
    kind = "boolean" if options.domain is None else options.domain
    return Task(Domain.from_text(kind, dimension), **texts)


def _least_dimension(texts: dict[str, str]) -> int:
    from gotu_pl.theory.expressions.parser import parse

    variables = {0}
    for role, text in texts.items():
        if is_import_path(text.strip()):
            raise InputError(f"{role}: a Python function does not say how many variables it takes. Add --dimension.")
        try:
            variables |= parse(text, None, condition=role != "target").variables
        except InputError as error:
            raise type(error)(f"{role}: {error}") from None
    return max(variables) + 1
