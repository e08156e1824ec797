"""Why training can end, and the status that follows from each cause."""

from typing import Literal, NamedTuple

Cause = Literal["goal", "budget", "stage_budget", "solver_limit", "callback", "not_finite", "signal"]


class Ending(NamedTuple):
    """The summary's `status`, the first word of the closing lines, and the note on the status."""

    status: str
    headline: str
    note: str | None = None


ENDINGS: dict[Cause, Ending] = {
    "goal": Ending("converged", "Converged"),
    "budget": Ending("out_of_budget", "Used up the budget"),
    "stage_budget": Ending(
        "out_of_budget",
        "Stopped",
        "Training ended above its loss threshold, and a larger max_epochs would not continue it.",
    ),
    "solver_limit": Ending("out_of_budget", "Stopped"),
    "callback": Ending("out_of_budget", "Stopped", "A callback, such as EarlyStopping, stopped the run."),
    "not_finite": Ending(
        "diverged",
        "Diverged",
        "The loss or the outputs stopped being finite. Try a lower learning rate, or smaller features.",
    ),
    "signal": Ending(
        "interrupted", "Interrupted", "The run was interrupted. The same command resumes it from its last checkpoint."
    ),
}
