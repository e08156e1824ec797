"""The Weights & Biases client, in a process of its own: nothing that it does can block or end the training.

It reads one JSON message a line (a start, rows, an end), and answers with one JSON line once the run is open.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any


def _serve(messages: Iterator[dict[str, Any]]) -> None:
    import wandb

    start = next(messages)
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
    )
    run = wandb.init(
        **start, mode="online" if online else "offline", resume="allow" if online else None, settings=settings
    )
    print(json.dumps({"url": run.url} if online else {"folder": run.settings.sync_dir}), flush=True)
    exit_code = 1  # stands if the training is killed, and the input ends early
    for message in messages:
        if "row" in message:
            run.log(message["row"], step=message["row"]["step"], commit=True)
        else:
            if message["figures"]:
                run.log({f"figures/{name}": wandb.Image(path) for name, path in message["figures"].items()})
            run.summary.update(message["summary"])
            exit_code = message["exit_code"]
    run.finish(exit_code)


if __name__ == "__main__":
    _serve(json.loads(line) for line in sys.stdin if line.endswith("\n"))
