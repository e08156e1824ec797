"""How long `gotu --help` takes, beside an import of Lightning."""

import statistics
import subprocess
import sys
import time

MOST_SECONDS = 1.0


def seconds(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


if __name__ == "__main__":
    ours = statistics.median(seconds("-m", "gotu_pl", "--help") for _ in range(5))
    lightning = seconds("-c", "import lightning")
    print(f"gotu --help {ours:.2f} s (goal: {MOST_SECONDS}): {ours / lightning:.3f} of importing Lightning")
    sys.exit(ours > MOST_SECONDS)
