"""The Weights & Biases client, in a process of its own: nothing that it does can block or end the training.

It reads one JSON message a line: for each run a start, rows and an end. It answers with one JSON line when the run is
open, and another when it is finished.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def _serve(start: dict[str, Any], messages: Iterator[dict[str, Any]]) -> None:
    with Path(start.pop("log")).open("a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    import wandb

    mode = start.pop("mode")
    online = mode != "offline" and wandb.login(prompt=False, verify=False)
    settings = wandb.Settings(
        silent=True,
        console="off",
        disable_git=True,
        disable_code=True,
        # These would describe this process and not the training, and they probe the machine's network.
        x_disable_meta=True,
        x_disable_stats=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
    )
    run = wandb.init(
        **start, mode="online" if online else "offline", resume="allow" if online else None, settings=settings
    )
    print(json.dumps({"url": run.url} if online else {"folder": run.settings.sync_dir}), flush=True)
    exit_code = 1  # stands if the training is killed, and the input ends early
    for message in messages:
        if "row" in message:
            run.log(message["row"], step=message["row"]["step"], commit=True)
            continue
        figures = {f"figures/{name}": wandb.Image(path) for name, path in message["figures"].items()}
        tables = {f"tables/{name}": wandb.Table(**table) for name, table in message["tables"].items()}
        if figures or tables:
            run.log(figures | tables)
        run.summary.update(message["summary"])
        exit_code = message["exit_code"]
        break
    run.finish(exit_code)
    print(json.dumps({"finished": True}), flush=True)


if __name__ == "__main__":
    _messages = (json.loads(line) for line in sys.stdin if line.endswith("\n"))
    for _start in _messages:
        _serve(_start, _messages)
