"""What a further run of a sweep costs beyond its training, and the times to plan and to report 1000 runs."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FEW, MANY = 3, 23
MOST_SECONDS_A_RUN, MOST_SECONDS_A_PLAN, MOST_SECONDS_A_REPORT = 1, 30, 30
# So small that nearly all of a run's time is overhead. Each run writes its checkpoint, figures and offline W&B copy.
STUDY = "{base: configs/mlp.yaml, set: {data.dimension: 6, model.widths: [8], trainer.max_epochs: 10}}"
# Planning builds each point's network, here the paper's with a million weights, and calls it once.
THOUSAND_POINTS = {
    "base": "configs/mlp.yaml",
    "grid": {
        "optimizer.lr": [step / 1000 for step in range(1, 11)],
        "model.widths": [[512, 1024, 512, last] for last in range(16, 161, 16)],
        "data.batch_size": list(range(16, 161, 16)),
    },
    "seeds": 1,
}


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "gotu_pl", *arguments]
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "WANDB_MODE": "offline"})
    return time.perf_counter() - started


def grow(source: Path, folder: Path) -> None:
    """A study of 50 points by 20 seeds, from copies of real runs."""
    manifest = json.loads((source / "study.json").read_text())
    real = list(manifest["points"][0]["runs"])[:20]
    manifest["points"] = []
    for point in range(50):
        runs = {f"{point}-{seed}": seed for seed in range(len(real))}
        manifest["points"].append({"labels": {"a": str(point // 10), "b": str(point % 10)}, "theory": {}, "runs": runs})
        for name, copied in zip(runs, real, strict=True):
            ignored = shutil.ignore_patterns("wandb", "*.png")
            shutil.copytree(source / "runs" / copied, folder / "runs" / name, ignore=ignored)
    (folder / "study.json").write_text(json.dumps(manifest))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        Path(top, "study.yaml").write_text(STUDY)
        few, many = (
            seconds("sweep", f"--config={top}/study.yaml", f"--out={top}/{count}", f"--seeds={count}", "--jobs=1")
            for count in (FEW, MANY)
        )
        summaries = Path(top, str(MANY)).glob("runs/*/summary.json")
        training = statistics.median(json.loads(path.read_text())["train_seconds"] for path in summaries)
        each = (many - few) / (MANY - FEW) - training
        print(f"a further run takes {each:.2f} s beyond its {training:.2f} s of training (goal: {MOST_SECONDS_A_RUN})")
        grow(Path(top, str(MANY)), Path(top, "large"))
        report = seconds("report", f"{top}/large")
        print(f"a report over 1000 runs takes {report:.1f} s (goal: {MOST_SECONDS_A_REPORT})")
        Path(top, "points.yaml").write_text(json.dumps(THOUSAND_POINTS))
        plan = seconds("sweep", f"--config={top}/points.yaml", f"--out={top}/points", "--dry-run")
        print(f"planning 1000 points takes {plan:.1f} s, with the start-up (goal: {MOST_SECONDS_A_PLAN})")
    sys.exit(each > MOST_SECONDS_A_RUN or plan > MOST_SECONDS_A_PLAN or report > MOST_SECONDS_A_REPORT)
