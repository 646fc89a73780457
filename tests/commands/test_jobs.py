"""Every job that the project ships runs, at a small size."""

from pathlib import Path

import pytest
from sweeps import rows

JOBS = Path(__file__).resolve().parents[2] / "jobs"
LEARNING = ["learn.rounds=3", "learn.patches=300", "learn.images=20"]
CLASSIFYING = [*LEARNING, "test_views.count=80", "views.count=120"]
SMALL = {
    "classification": CLASSIFYING,
    "figure-5.3": ["test_views.count=200"],
    "figure-6.3": CLASSIFYING,
    "figure-6.4": CLASSIFYING,
    "figure-6.6": [*CLASSIFYING, "head.units=40"],
    "figure-6.8": CLASSIFYING,
    "figure-6.10": [*CLASSIFYING, "head.units=40", "classify.unknown_views=80"],
    "figure-7.4": [*LEARNING, "views.count=120", "scenes.count=3"],
    "primal-templates": ["invariance.views=2"],
    "trace-rule": ["invariance.views=2"],
    "table-5.2": ["test_views.count=200"],
    "table-5.3": [*LEARNING, "test_views.count=200"],
    "table-6.4": [*CLASSIFYING, "head.units=40", "classify.unknown_views=80"],
}


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("job", sorted(JOBS.rglob("*.toml")), ids=lambda job: job.stem)
def test_a_job_runs(hfm, request, monkeypatch, tmp_path, job):
    if "HFM_NETWORKS" in job.read_text():
        monkeypatch.setenv("HFM_NETWORKS", str(request.getfixturevalue("networks")))
    assert hfm("run", job, "--dry-run")["cells"] > 0
    smaller = [word for setting in SMALL.get(job.stem, []) for word in ("--set", setting)]
    reply = hfm("run", job, "-o", tmp_path, "--limit", 2, *smaller)
    assert reply["done"] == reply["cells"] == len(rows(tmp_path / "results.csv"))


@pytest.mark.usefixtures("data")
def test_scenes_are_searched_at_the_size_of_their_objects(hfm, tmp_path):
    """Digits of 28 pixels are laid into the scenes at 64."""
    settings = ["dataset=MNIST-10", "background=black", "detect.match=center:12", "views.count=500", "scenes.count=4"]
    words = [word for setting in [*settings, "learn.rounds=20"] for word in ("--set", setting)]
    hfm("run", JOBS / "figure-7.4.toml", "-o", tmp_path, "--limit", 1, *words)
    assert float(rows(tmp_path / "results.csv")[0]["average_precision"]) > 0.3
