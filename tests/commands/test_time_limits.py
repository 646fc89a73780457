"""Training that is stopped goes on to the model of an unbroken run, by hand and through Slurm's time limits."""

import os
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from local_slurm import running_slurm
from sweeps import rows, wait_until, write_shapes, write_toy_job

TRIAL_FIT = ["--preset", "quick", "--set", "views.count=40000", "--set", "head.units=500"]
LEAVING_OUT = ["--preset", "graded", "--set", "views.count=12000", "--set", "views.shift=2", "--set", "head.units=500"]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits") / "shapes"
    write_shapes(folder, 20, seed=1)
    return folder


def seconds_of(work):
    """The processor time of the programs that it runs. A busy machine does not change that, as it does the clock's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def processes_writing(hfm, output):
    """The processor time so far of each rank that has this output on its command line."""
    time.sleep(0.03)
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_bytes().split(b"\0")
            if words[0] == bytes(hfm.path) and bytes(output) in words:
                ticks = (process / "stat").read_text().rsplit(")", 1)[1].split()[11:13]
                found[int(process.name)] = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return found


def run_in_attempts(hfm, words, output, seconds, ranks=None):
    """Stops each attempt once it has used so much processor time, and returns their statuses."""
    statuses = []
    while 0 not in statuses:
        assert len(statuses) < 12
        with subprocess.Popen(hfm.command(*words, "-o", output, ranks=ranks)) as job:
            wait_until(lambda: job.poll() is not None or sum(processes_writing(hfm, output).values()) > seconds)
            job.send_signal(signal.SIGUSR1)
        statuses.append(job.returncode)
    return statuses


@pytest.mark.parametrize(("settings", "ranks"), [(TRIAL_FIT, 2), (LEAVING_OUT, None)], ids=["trial", "leaving_out"])
def test_a_stopped_training_goes_on(hfm, shapes, tmp_path, settings, ranks):
    words = ["train", shapes, *settings, "--threads", 1]
    whole = seconds_of(lambda: hfm(*words, "-o", tmp_path / "whole.hfm", ranks=ranks))
    statuses = run_in_attempts(hfm, words, tmp_path / "cut.hfm", 0.55 * whole, ranks)
    assert set(statuses) == {75, 0}
    assert (tmp_path / "cut.hfm").read_bytes() == (tmp_path / "whole.hfm").read_bytes()
    assert not (tmp_path / "cut.hfm.pieces").exists()


def test_a_stopped_cell_goes_on(hfm, shapes, tmp_path):
    (tmp_path / "job.toml").write_text(f'task = "classify"\n[data]\nsource = "{shapes}"\n')
    words = ["run", tmp_path / "job.toml", *TRIAL_FIT, "--threads", 1]
    whole = seconds_of(lambda: hfm(*words, "-o", tmp_path / "whole"))
    assert set(run_in_attempts(hfm, words, tmp_path / "cut", 0.55 * whole)) == {75, 0}
    assert rows(tmp_path / "cut/results.csv") == rows(tmp_path / "whole/results.csv")


@pytest.fixture
def slurm(hfm):
    yield from running_slurm(hfm)


def pause_until_warned(process):
    """The job meets its real time limit without using the processor all that while."""
    with suppress(OSError):
        pending = int(Path(f"/proc/{process}/status").read_text().split("ShdPnd:")[1].split()[0], 16)
        warned = bool(pending >> (signal.SIGUSR1 - 1) & 1)
        os.kill(process, signal.SIGCONT if warned else signal.SIGSTOP)
        return warned
    return True


def test_training_outlasts_time_limits_and_a_cell_that_saves_nothing_stops(hfm, slurm, shapes, tmp_path):
    words = ["train", shapes, *TRIAL_FIT, "--threads", 1, "-o"]
    whole = seconds_of(lambda: hfm(*words, tmp_path / "whole.hfm"))
    model, sweep = tmp_path / "cut.hfm", tmp_path / "sweep"
    (training,) = slurm.submit(tmp_path, 'time = "1"', *words, model)
    job = write_toy_job(tmp_path, repeats=1, points=400_000, distances=[1])
    (cell,) = slurm.submit(tmp_path, 'time = "1"\narray_tasks = 0', "run", job, "-o", sweep)
    warned = {model: set(), sweep: set()}

    def two_limits_are_met():
        for output, limits in ((model, 2), (sweep, 1)):
            for process, seconds in processes_writing(hfm, output).items():
                goes_on = process in warned[output] or len(warned[output]) == limits or seconds < 0.3 * whole
                if not goes_on and pause_until_warned(process):
                    warned[output].add(process)
        return len(warned[model]) == 2 and warned[sweep]

    wait_until(two_limits_are_met, seconds=180)
    slurm.wait()
    assert slurm.field(training, "Restarts") + slurm.field(training, "JobState") == ["2", "COMPLETED"]
    assert model.read_bytes() == (tmp_path / "whole.hfm").read_bytes()
    assert slurm.field(cell, "Restarts") + slurm.field(cell, "JobState") == ["0", "FAILED"]
    log = (sweep / f"slurm/hfm-run-{cell}.log").read_text()
    assert "nothing new was saved within the time limit of 1:00" in log
    assert "same command again" not in log
