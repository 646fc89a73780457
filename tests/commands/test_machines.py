"""Other launchers, limits on memory, and very many threads and ranks."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sweeps import wait_until, write_shapes, write_toy_job


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    write_shapes(folder, 20, seed=1)
    return folder


def limited(hfm, limit, *words):
    if "ASAN_OPTIONS" in os.environ:
        pytest.skip("AddressSanitizer needs terabytes of address space")
    return ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *hfm.command(*words)]


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)


def test_copies_under_mpichs_launcher_are_refused(hfm):
    if not shutil.which("mpiexec.hydra"):
        pytest.skip("MPICH is not installed")
    done = run(["mpiexec.hydra", "-n", "2", *hfm.command("doctor")])
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot find each other" in done.stderr
    assert "rank 0 of 1" in run(["mpiexec.hydra", "-n", "1", *hfm.command("doctor")]).stdout


def test_bound_openmp_threads_keep_all_the_cores(hfm):
    assert hfm("doctor", env={"OMP_PROC_BIND": "true"})["binding"] == hfm("doctor")["binding"]


def test_a_serial_openblas_gets_one_thread_and_a_warning(hfm):
    serial = list(Path("/usr/lib").glob("*/openblas-serial"))
    report = hfm("doctor", "--threads", 2, env={"LD_LIBRARY_PATH": ":".join(map(str, serial))})
    if "SINGLE_THREADED" not in report["blas"]:
        pytest.skip("no serial OpenBLAS can be loaded")
    assert report["threads"] == 1
    assert "serial build" in report["warnings"][0]


@pytest.mark.parametrize("option", ["-v", "-d"])
def test_under_a_memory_limit_a_run_finishes_or_refuses(hfm, shapes, tmp_path, option):
    statuses = []
    for megabytes in (150, 250, 350, 450, 550, 700, 2000):
        words = ["train", shapes, "--threads", 8, "--set", "views.count=300", "-o", tmp_path / f"{megabytes}.hfm"]
        done = run(limited(hfm, f"{option} {megabytes * 1000}", *words))
        assert done.returncode == 0 or (done.returncode == 2 and "memory" in done.stderr), done.stderr
        statuses.append(done.returncode)
    assert (statuses[0], statuses[-1]) == (2, 0)


def test_a_memory_limit_keeps_the_number_of_threads_where_they_fit(hfm):
    def threads_for(wanted):
        done = run(limited(hfm, "-v 2000000", "doctor", "--json"), env={**os.environ, "OMP_NUM_THREADS": wanted})
        return json.loads(done.stdout)["threads"]

    assert threads_for("3") == 3
    assert 4 <= threads_for("64") <= 7


def test_ranks_with_unequal_memory_refuse_together(hfm, tmp_path):
    job = write_toy_job(tmp_path, repeats=1, points=10_000_000, distances=[1])
    words = ["run", job, "-o", tmp_path / "out"]
    done = run([*hfm.command(*words, ranks=1), ":", "-n", "1", *limited(hfm, "-v 1200000", *words)])
    assert done.returncode == 2, done.stderr
    assert "of memory, but there is" in done.stderr
    # Where one rank refuses alone, it has to abort the other.
    assert "MPI_ABORT" not in done.stderr
    few = run([*hfm.command("doctor", ranks=1), ":", "-n", "1", *limited(hfm, "-v 1200000", "doctor")])
    assert few.stdout.count(" MB of memory\n") == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_stop_with_nothing_saved_does_not_claim_otherwise(hfm, tmp_path, number):
    job = write_toy_job(tmp_path, repeats=1, points=100_000, distances=[1])
    with subprocess.Popen(
        hfm.command("run", job, "-o", tmp_path / "out"), stderr=subprocess.PIPE, text=True
    ) as process:
        wait_until(lambda: list(tmp_path.glob("out/cells/*.running")))
        process.send_signal(number)
        assert "before anything new was saved" in process.communicate()[1]
    assert process.returncode == 128 + number


@pytest.mark.parametrize(("threads", "ranks"), [(128, None), (1, 16)])
def test_many_threads_or_ranks_give_the_same_results(hfm, shapes, tmp_path, threads, ranks):
    write_shapes(tmp_path / "new", 20, seed=2)

    def results(folder, *options, **launch):
        hfm("train", shapes, "--set", "views.count=600", "-o", folder / "m.hfm", *options, **launch)
        hfm("classify", tmp_path / "new", "--model", folder / "m.hfm", "-o", folder / "p.csv")
        hfm("annd", shapes, "-o", folder / "annd", *options, **launch)
        hfm("audit", shapes, "-o", folder / "audit", *options, **launch)
        tables = [path.read_text() for path in [folder / "annd/hardness.csv", *sorted(folder.glob("audit/*.csv"))]]
        table = np.genfromtxt(folder / "p.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
        return table["label"].tolist(), table["score"], tables

    few, many = results(tmp_path / "few"), results(tmp_path / "many", "--threads", threads, ranks=ranks)
    assert (few[0], few[2]) == (many[0], many[2])
    assert many[1] == pytest.approx(few[1], abs=2e-3)
