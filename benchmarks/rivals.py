"""All rivals of the paper's MLP on f2 in 15 bits. Goals for the whole of `gotu inspect --rivals`: 30 s and 2 GB.

Their cost does not depend on how long the network was trained, so it gets one epoch.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

SECONDS, GIGABYTES = 30, 2
GOTU = [sys.executable, "-m", "gotu_pl"]


def inspect(*arguments: str) -> tuple[dict, float, float]:
    start = time.perf_counter()
    with subprocess.Popen([*GOTU, "inspect", *arguments, "--json"], stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
    return report, time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        options = "--config=configs/mlp.yaml", f"--run_dir={folder}", "--wandb.mode=disabled", "--trainer.max_epochs=1"
        subprocess.run([*GOTU, "fit", *options], check=True, capture_output=True)
        _, plain, _ = inspect(folder)
        report, seconds, peak = inspect(folder, "--rivals")
    for name, rival in report["rivals"].items():
        print(f"{name:16} {rival and rival['distance']} {report['notes'].get(f'rivals.{name}', '')}")
    met = all(report["rivals"].values()) and seconds <= SECONDS and peak <= GIGABYTES
    print(f"{seconds:.1f} s, {seconds / plain:.1f} times the command without rivals, in {peak:.2f} GB")
    print(f"Goals: every rival, in {SECONDS} s and {GIGABYTES} GB:", "met" if met else "MISSED")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
