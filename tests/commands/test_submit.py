"""`submit`, on a real Slurm with two nodes."""

import json
import re
import subprocess

import pytest
from local_slurm import CLUSTER, running_slurm
from sweeps import rows, saved_cells, wait_until, write_shapes_job, write_toy_job

AWKWARD = 'it\'s a "50%j" $HOME #folder'


@pytest.fixture(scope="module")
def slurm(hfm):
    yield from running_slurm(hfm, "MaxArraySize=4")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / AWKWARD).mkdir()
    return tmp_path / AWKWARD


@pytest.mark.parametrize("example", sorted(CLUSTER.glob("*.toml")), ids=lambda path: path.stem)
def test_a_dry_run_prints_scripts_and_writes_nothing(hfm, folder, example):
    words = ["--cluster", example, "--dry-run", "--", "run", write_toy_job(folder), "-o", folder / "out"]
    reply = json.loads(hfm.run("submit", "--json", *words).stdout)
    assert reply["job_ids"] == []
    for script in reply["scripts"]:
        assert script in hfm.run("submit", *words).stdout
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert not (folder / "out").exists()


def test_mistakes_are_refused_before_submitting(hfm, folder):
    assert "did you mean 'extract'" in hfm.refusal("submit", "--dry-run", "--", "extrakt")
    assert "layer1.planes" in hfm.refusal(
        "submit", "--dry-run", "--", "train", "x", "-o", "y", "--set", "layer1.plane=2"
    )
    job = write_toy_job(folder, distances=(1, -1))
    assert "toy.distance must be" in hfm.refusal("submit", "--", "run", job, "-o", folder / "out")


def test_missing_inputs_are_refused_before_submitting(hfm, folder):
    assert hfm.run("submit", "--dry-run", "--", "synth", "toy", "gauss", "-o", "x.csv", cwd=folder).returncode == 0
    (folder / "there.tar").touch()
    (folder / "later.toml").write_text('sbatch_options = ["--dependency=singleton"]')
    for words, missing in [
        (["extract", "missing.tar", "--model", "there.tar"], "missing.tar"),
        (["extract", "there.tar", "--model", "nope.hfm"], "nope.hfm"),
        (["annd", "shard-*.tar"], "shard-*.tar"),
        (["train", "there.tar", "--clutter", "synthetic", "--labels", "labels.csv"], "labels.csv"),
    ]:
        assert missing in hfm.refusal("submit", "--", *words, "-o", "x", cwd=folder)
        for options in (["--unchecked"], ["--cluster", "later.toml"]):
            assert hfm.run("submit", "--dry-run", *options, "--", *words, "-o", "x", cwd=folder).returncode == 0


def test_an_array_longer_than_slurm_allows_runs_every_cell_once(hfm, slurm, folder):
    job = write_shapes_job(folder)
    hfm("run", job, "-o", folder / "local")
    jobs = slurm.submit(folder, 'array_tasks = 10\nsbatch_options = ["--hold"]', "run", job, "-o", AWKWARD, "--json")
    assert len(jobs) == 4
    status = json.loads(slurm.run(hfm.path, "status", folder / AWKWARD, "--json").stdout)
    assert (status["missing"], status["slurm"]) == (12, {"pending": 11})
    job.write_text("edited while the tasks wait")
    slurm.run("scontrol", "release", ",".join(map(str, jobs)))
    slurm.wait()
    logs = [log.read_text() for log in (folder / AWKWARD).glob("slurm/hfm-run-*.log")]
    assert len(logs) == 10
    assert sum(int(re.search(r'"computed":(\d+)', log)[1]) for log in logs) == 12
    assert slurm.field(jobs[-1], "JobState") == ["COMPLETED"]
    assert rows(folder / AWKWARD / "results.csv") == rows(folder / "local/results.csv")


def test_commands_run_across_two_nodes(hfm, slurm, folder):
    job = write_shapes_job(folder)
    hfm("run", job, "-o", folder / "local-sweep")
    hfm("train", folder / "train", "-o", folder / "m.hfm", "--preset", "bax2007", "--set", "views.count=30")
    hfm("extract", folder / "test", "--model", folder / "m.hfm", "-o", folder / "local")
    jobs = slurm.submit(folder, "nodes = 2\narray_tasks = 0", "run", job, "-o", "sweep")
    jobs += slurm.submit(folder, "nodes = 2", "extract", folder / "test", "--model", "m.hfm", "-o", "back\\slash")
    jobs += slurm.submit(folder, 'nodes = 2\nlauncher = "mpirun"', "annd", folder / "test", "--json")
    plain = slurm.run(
        "sbatch", "--parsable", "-o/dev/null", CLUSTER / "plain.sbatch", hfm.path, "annd", folder / "test"
    )
    slurm.wait()
    for number in [*jobs, int(plain.stdout)]:
        assert slurm.field(number, "JobState") + slurm.field(number, "NodeList") == ["COMPLETED", "node[1-2]"]
    assert rows(folder / "sweep/results.csv") == rows(folder / "local-sweep/results.csv")
    features = "features-00000.npy"
    assert (folder / "back\\slash" / features).read_bytes() == (folder / "local" / features).read_bytes()
    assert f'"annd":{hfm("annd", folder / "test")["annd"]}' in (folder / f"hfm-annd-{jobs[2]}.log").read_text()


@pytest.mark.parametrize(
    ("cluster", "target"), [("array_tasks = 1", "--batch"), ("array_tasks = 0\nnodes = 2", "--quiet")]
)
def test_a_job_sent_usr1_requeues_and_completes(hfm, slurm, folder, cluster, target):
    output = folder / "back\\slash"
    jobs = slurm.submit(folder, cluster, "run", write_toy_job(folder, repeats=10, points=2500), "-o", output)
    wait_until(lambda: saved_cells(output))
    slurm.run("scancel", "--signal=USR1", target, jobs[0])
    kept = saved_cells(output)
    slurm.wait()
    assert slurm.field(jobs[0], "Restarts") == ["1"]
    assert [slurm.field(job, "JobState") for job in jobs] == [["COMPLETED"]] * len(jobs)
    assert kept.items() <= saved_cells(output).items()
    assert len(rows(output / "results.csv")) == hfm("status", output)["done"] == 30
    assert "cells are done already" in next(output.glob("slurm/hfm-run-*.log")).read_text()


def test_a_cancelled_job_stays_cancelled_and_is_merged(slurm, folder):
    job = write_toy_job(folder, repeats=100, points=2500)
    array, merge = slurm.submit(folder, "array_tasks = 1", "run", job, "-o", "out")
    wait_until(lambda: saved_cells(folder / "out"))
    slurm.run("scancel", array)
    slurm.wait()
    assert slurm.field(array, "JobState") + slurm.field(merge, "JobState") == ["CANCELLED", "FAILED"]
    assert 0 < len(rows(folder / "out/results.csv")) < 300


def test_a_refusal_by_sbatch_fails_the_command(slurm, folder):
    done = slurm.try_submit(folder, 'partition = "nowhere"', "run", write_toy_job(folder), "-o", "out")
    assert (done.returncode, done.stdout) == (1, "")
    assert "invalid partition specified: nowhere" in done.stderr
