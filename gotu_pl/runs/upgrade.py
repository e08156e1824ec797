"""Stored data of earlier formats, as today's. It is upgraded when it is read, and no file is rewritten.

Format 1 was written by two releases, and the later one has more fields. What a release did not record is null.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from gotu_pl.measure.verdicts import AUGMENTED, why_not_fitted
from gotu_pl.runs.endings import Cause
from gotu_pl.runs.fingerprint import fingerprint, single_batch_keys, source_text, with_single_batches

_NOT_RECORDED = "The release that wrote this run did not record it."
_LATER_FIELDS = ("fitted", "on_unseen", "by_length", "augmentation", "shown")
_BY_WEIGHT = ("accuracy_by_weight", "worst_weight")
_LATER_OF_THEORY = ("target_coefficients", "target_mass_by_degree")
_LATER_OF_A_STAGE = ("steps", "seconds", "loss", "next_shell_loss", "top_coefficient")


def upgraded_file(path: Path, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a JSON file in a run's or a study's folder. `format` goes on saying how it was stored."""
    if fields["format"] == 1 and path.name == "summary.json":
        fields = _with_raw_readout(path.parent, _summary_from_1(fields))
    if path.name == "summary.json" and "worst_weight" not in fields:
        notes = fields.get("notes", {}) | dict.fromkeys(_BY_WEIGHT, _NOT_RECORDED)
        return fields | dict.fromkeys(_BY_WEIGHT) | {"notes": notes}
    if fields["format"] == 1 and path.name == "run.json":
        return _record_from_1(path.parent, fields)
    if fields["format"] == 1 and path.name == "study.json":
        return {"looks": {}} | fields  # its verdicts count as a first look
    return fields


def upgraded_entry(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """A checkpoint's entry `gotu`."""
    if entry.get("format") != 1:
        return entry
    history = entry["history"] | {"stages": _stages_from_1(entry["history"]["stages"])}
    cause = _cause_from_1(entry.get("status"), history["notes"].get("status", "Training ended above"))
    return {"exposure": {}, "chosen_by": [], **entry, "history": history, "cause": cause}


def upgraded_checkpoint(path: Path, checkpoint: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint file's contents. The first release hashed no code, but its run folder has copies of that."""
    entry, folder = upgraded_entry(checkpoint["gotu"]), path.absolute().parent.parent
    if entry["format"] == 1 and (folder / "run.json").is_file():
        hashes = {file.stem: fingerprint(source_text(file.read_bytes())) for file in folder.glob("*.py")}
        entry = {"code": hashes, **entry}
    return checkpoint | {"gotu": entry}


def upgraded_config(text: str) -> str:
    """The text of a run's config.yaml. Format 1 wrote two kinds of value that could not be read again."""
    text = re.sub(r"(?m)(?<=[:-] )-?\.inf$", r"'\g<0>'", text)  # in quotes, it is left to jsonargparse
    return text.replace("pruning_fn: Unable to serialize instance ", "pruning_fn: ")


def upgrade_optimizers(checkpoint: Mapping[str, Any]) -> None:
    """Format 1 fused optimizers unasked. Loading their state would do so again, and fused kernels can lose steps."""
    for state in checkpoint.get("optimizer_states", ()) if checkpoint.get("gotu", {}).get("format") == 1 else ():
        for group in state.get("param_groups", ()):
            if group.get("fused"):
                group["fused"] = None


def layout_from_1(table_digest: str) -> dict[str, Any]:
    """The `layout` in the config of a run on this table. Format 1 did not record how the table was read.

    So this only marks the table, for which `data/tables/format1.py` then chooses the columns as those releases did.
    """
    return {"format": 1, "table": f"sha256-{table_digest}"}


def _record_from_1(folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    """The identity of format 1 leaves out imported files, so the folder is known by an `Identity.direct_name`.

    Only the later release told 1 batch from a share of 1.0. Nothing shows which one began the run, so both count.
    """
    try:
        keys = single_batch_keys(yaml.safe_load((folder / "config.yaml").read_bytes())["trainer"])
    except (OSError, yaml.YAMLError, KeyError, TypeError):  # whatever builds the config reports its damage
        keys = []
    digest, _, seed = record["identity"].partition("-")
    digests = {digest, with_single_batches(digest, keys)}
    return record | {"aliases": [" ".join([f"{each}-{seed}", *keys]) for each in sorted(digests)]}


def _summary_from_1(stored: dict[str, Any]) -> dict[str, Any]:
    missing = [name for name in _LATER_FIELDS if name not in stored]
    summary: dict[str, Any] = {"subject": {}} | stored | dict.fromkeys(missing)
    summary["notes"] = notes = stored["notes"] | dict.fromkeys(missing, _NOT_RECORDED)
    summary["cause"] = _cause_from_1(stored["status"], notes.get("status"))
    summary["stages"] = stored["stages"] and _stages_from_1(stored["stages"])
    summary["theory"] = stored["theory"] and dict.fromkeys(_LATER_OF_THEORY) | stored["theory"]
    if "fitted" in missing and stored["leakage"] is not None:
        # The first release judged the fit only as a reason to doubt the leakage.
        doubt = notes.get("leakage_reliable", "")
        summary["fitted"] = not doubt.startswith("The model has not fitted")
        del notes["fitted"]
        notes |= {} if summary["fitted"] else {"fitted": doubt}
    # Format 1 judged a fit against the labels' mean square. It is withdrawn where the stored numbers refute it.
    variance = _most_seen_variance(summary) if summary["fitted"] else None
    if variance and (doubt := why_not_fitted(summary["loss"]["seen"], variance)):
        summary["fitted"], notes["fitted"] = False, doubt
        if summary["leakage_reliable"]:
            summary["leakage_reliable"], notes["leakage_reliable"] = False, doubt
    if summary["leakage_reliable"] and summary["augmentation"] and summary["augmentation"]["unseen_share"]:
        summary["leakage_reliable"], notes["leakage_reliable"] = False, AUGMENTED
    return summary


def _with_raw_readout(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """Format 1 measured a classifier's outputs as they were. The mark keeps them apart from those that are read out."""
    try:
        loss = yaml.safe_load((folder / "config.yaml").read_bytes())["model"]["init_args"]["loss"]
    except (OSError, yaml.YAMLError, KeyError, TypeError):  # the model has no such option, or the config is damaged
        return summary
    if loss not in ("hinge", "logistic"):
        return summary
    return summary | {"readout": "raw", "subject": summary["subject"] | {"loss": loss}}


def _most_seen_variance(summary: Mapping[str, Any]) -> float | None:
    """A bound on the variance of the seen labels: from their R², or the target's variance over the seen share."""
    if (r2 := summary.get("r2", {}).get("seen")) is not None and r2 < 1:
        return summary["loss"]["seen"] / (1 - r2)
    theory = summary["theory"]
    if not theory or not theory["target_mass_by_degree"] or summary["by_length"]:
        return None
    variance = sum(theory["target_mass_by_degree"][1:])
    if summary["loss"]["unseen"] is None:
        return variance
    seen_share = theory["unseen_loss"] and theory["full_loss"] and 1 - theory["full_loss"] / theory["unseen_loss"]
    return variance / seen_share if seen_share else None


def _cause_from_1(status: str | None, note: str | None) -> Cause | None:
    """Format 1 told the ways of being out of budget apart only in the words of a note."""
    if status != "out_of_budget":
        causes: dict[str | None, Cause] = {"converged": "goal", "diverged": "not_finite", "interrupted": "signal"}
        return causes.get(status)
    if note is None:
        return "budget"
    if note.startswith("A callback"):
        return "callback"
    return "solver_limit" if note.startswith("The solver") else "stage_budget"


def _stages_from_1(stages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [stage | {name: stage.get(name) for name in _LATER_OF_A_STAGE} for stage in stages]
