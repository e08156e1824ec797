"""The check of a run whose folder does not record all of the user's code that it loaded."""

from lightning.pytorch.utilities.seed import isolate_rng

from gotu_pl.config.identity import Identity
from gotu_pl.config.merging import tell
from gotu_pl.errors import InputError
from gotu_pl.experiment.saved_run import SavedRun
from gotu_pl.reloading import leaving_no_copies_imported
from gotu_pl.runs.folder import RunFolder


def check_unrecorded_code(identity: Identity, folder: RunFolder) -> None:
    """Refuse to take the run for this experiment if its weights now make another function than they did."""
    if not (identity.recorded and identity.indirect) or identity.name in (folder.record() or {})["aliases"]:
        return
    modules = ", ".join(identity.indirect)
    if folder.checkpoint.exists():
        try:
            with isolate_rng(), leaving_no_copies_imported():
                SavedRun(folder.path, [])  # it compares the model's outputs with the checkpoint's probe
        except InputError as error:
            raise InputError(f"{error} If you have edited {modules}, undo that or choose another run_dir.") from None
    tell(f"{folder.path} has no record of {modules}, so not every edit to that code would have been noticed.")
