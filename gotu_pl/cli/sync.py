"""`gotu sync`: a run in Weights & Biases."""

import argparse


def run(arguments: list[str]) -> int:
    """Upload what W&B lacks of a run. The exit code is 0 only if the server confirms every row."""
    parser = argparse.ArgumentParser(prog="gotu sync", description="Upload what Weights & Biases lacks of a run.")
    parser.add_argument("folder", metavar="DIR", help="the run's folder")
    parser.add_argument("--entity", help="the W&B team or user (that of the run, or else the account's)")
    parser.add_argument("--project", help="the W&B project (that of the run)")
    options = parser.parse_args(arguments)

    import yaml

    from gotu_pl.config.wandb_options import WandbOptions
    from gotu_pl.experiment.wandb_copy import WandbCopy
    from gotu_pl.experiment.wandb_sync import logged_in, replay_offline_runs, send_missing_rows
    from gotu_pl.runs.folder import RunFolder
    from gotu_pl.runs.lock import locked

    folder = RunFolder(options.folder)
    folder.check_is_run()
    copy = WandbCopy(folder.path)
    entity, project = WandbOptions(**yaml.safe_load(folder.config.read_bytes())["wandb"]).place()
    entity = options.entity or copy.record.get("entity") or entity
    project = options.project or copy.record.get("project") or project
    with locked(folder.path), logged_in("gotu sync") as settings:
        replay_offline_runs([copy], entity, project, settings)
        print(send_missing_rows(copy, settings))
    return int(copy.is_pending)
