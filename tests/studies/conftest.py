import json
from pathlib import Path

import pytest

PLAIN_SUMMARY = {
    "format": 2,
    "status": "converged",
    "leakage_reliable": True,
    "subject": {},
    "notes": {},
    **dict.fromkeys(["fitted", "shown", "augmentation", "on_unseen", "by_length"]),
}


@pytest.fixture
def sweep(gotu, tiny, no_workers):
    """Sweeps a study on the tiny config, with the runs in this process."""

    def run(text, *options):
        Path("study.yaml").write_text(f"base: {tiny}\n{text}", encoding="utf-8")
        return gotu("sweep", "--config=study.yaml", "--out=out", *options)

    return run


@pytest.fixture
def report(gotu):
    """Reports a made-up study. Each point is its labels and, for each seed, the fields of a summary or None."""

    def run(points, scale="laptop", **presentation):
        listed = []
        for place, (labels, summaries) in enumerate(points):
            listed.append({"labels": labels, "theory": {}, "runs": {f"p{place}-{s}": s for s in range(len(summaries))}})
            for seed, fields in enumerate(summaries):
                (folder := Path(f"out/runs/p{place}-{seed}")).mkdir(parents=True, exist_ok=True)
                if fields is not None:
                    summary = {**PLAIN_SUMMARY, **fields}
                    (folder / "summary.json").write_text(json.dumps(summary))
        manifest = {"format": 1, "name": "made", "scale": scale, "presentation": presentation, "points": listed}
        Path("out/study.json").write_text(json.dumps(manifest))
        outcome = gotu("report", "out")
        assert (outcome.code, outcome.err) == (0, "")
        return json.loads(Path("out/claims.json").read_text())

    return run
