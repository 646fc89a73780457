"""Jobs under the settings that real sites have, on a real Slurm with accounts."""

import json
import os
import pty
import re
import shlex
import subprocess

import pytest
from local_slurm import CLUSTER, running_slurm
from sweeps import rows, saved_cells, wait_until, write_toy_job


@pytest.fixture(scope="module")
def slurm(hfm):
    yield from running_slurm(hfm, "AccountingStorageEnforce=limits", needs=("slurmctld", "slurmdbd", "mariadbd"))


def report_of(slurm, folder, job):
    """What a submitted `doctor --json` printed."""
    slurm.wait()
    log = (folder / f"hfm-doctor-{job}.log").read_text()
    assert slurm.field(job, "JobState") == ["COMPLETED"], log
    return json.loads(log.splitlines()[-1])


@pytest.mark.parametrize("mpi", ["pmix", "pmi2"])
def test_a_job_sent_from_inside_an_allocation_runs(slurm, tmp_path, mpi):
    inside = [
        "srun",
        "-n1",
        "-c2",
        f"--mpi={mpi}",
        "--mem-per-cpu=500",
        "--cpu-bind=mask_cpu:1",
        "sh",
        "-c",
        '"$@"',
        "sh",
    ]
    jobs = [
        slurm.submit(tmp_path, f'memory = "1G"\nnodes = {nodes}', "doctor", "--json", prefix=inside)[0]
        for nodes in (1, 2)
    ]
    assert [report_of(slurm, tmp_path, job)["ranks"] for job in jobs] == [1, 2]


def test_pmi2_serves_one_task_and_is_refused_for_more(hfm, slurm):
    assert json.loads(slurm.run("srun", hfm.path, "doctor", "--json").stdout)["ranks"] == 1
    several = slurm.run("srun", "-n2", hfm.path, "doctor")
    assert several.returncode == 2
    assert "--mpi=pmix" in several.stderr


@pytest.mark.parametrize("mpi", ["none", "pmi2", "pmix"])
def test_commands_typed_into_an_interactive_shell_run(hfm, slurm, tmp_path, mpi):
    doctor = f"{shlex.quote(str(hfm.path))} doctor --json"
    typed = f"""{doctor} >alone
        srun --overlap -n2 --mpi=pmix sh -c '"$@"; :' sh {doctor} >ranks </dev/null
        exit\n"""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    shell = [CLUSTER / "local-slurm.sh", "run", slurm.state, "srun", "-n4", f"--mpi={mpi}", "--pty", "bash", "--norc"]
    subprocess.run(shell, stdin=terminal, stdout=terminal, stderr=terminal, cwd=tmp_path, timeout=60, check=True)
    os.close(terminal)
    os.close(keyboard)
    assert [json.loads((tmp_path / name).read_text())["ranks"] for name in ("alone", "ranks")] == [1, 2]


def test_mpirun_gets_all_the_cores_of_remote_nodes(slurm, tmp_path):
    cluster = 'nodes = 2\nranks_per_node = 2\nthreads = 2\nlauncher = "mpirun"'
    (job,) = slurm.submit(tmp_path, cluster, "doctor", "--json")
    assert [rank["threads"] for rank in report_of(slurm, tmp_path, job)["binding"]] == [2] * 4
    step = ["sacct", "--noheader", "--parsable2", "--format=AllocCPUS", f"--jobs={job}.0"]
    wait_until(lambda: slurm.run(*step).stdout)
    assert slurm.run(*step).stdout.split()[-1] == "4"


def test_the_setup_reaches_the_ranks_where_nothing_is_exported(slurm, tmp_path):
    cluster = 'nodes = 2\nsetup = ["export HFM_ISA=portable"]'
    (job,) = slurm.submit(tmp_path, cluster, "doctor", "--json", env={"SBATCH_EXPORT": "NONE"})
    assert [rank["instruction_set"] for rank in report_of(slurm, tmp_path, job)["binding"]] == ["portable"] * 2


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer needs terabytes of address space")
def test_the_login_nodes_memory_limit_does_not_follow_the_job(slurm, tmp_path):
    limited = ["sh", "-c", 'ulimit -v 800000; exec "$@"', "sh"]
    (job,) = slurm.submit(tmp_path, 'memory = "4G"', "doctor", "--json", prefix=limited)
    assert report_of(slurm, tmp_path, job)["binding"][0]["memory"] == "4.3 GB"


def test_the_cluster_file_beats_the_environment_which_fills_its_gaps(slurm, tmp_path):
    variables = {"PARTITION": "urgent", "TIMELIMIT": "9", "MEM_PER_CPU": "7", "ARRAY_INX": "1-2", "WAIT": "1"}
    variables |= {"NO_REQUEUE": "1", "OUTPUT": "elsewhere", "JOB_NAME": "other", "NETWORK": "x", "QOS": "normal"}
    env = {f"SBATCH_{name}": value for name, value in variables.items()}
    cluster = 'memory = "1G"\nsbatch_options = ["-p local", "--hold", "--comment=\'a b\'"]'
    (job,) = slurm.submit(tmp_path, cluster, "doctor", env=env)
    names = ["Partition", "TimeLimit", "MinMemoryNode", "Requeue", "JobName", "StdOut"]
    found = [value for name in names for value in slurm.field(job, name)]
    slurm.run("scancel", job)
    assert found == ["local", "00:09:00", "1G", "1", "hfm-doctor", f"{tmp_path}/hfm-doctor-{job}.log"]


def test_status_asks_the_jobs_own_cluster_and_says_when_it_cannot(hfm, slurm, tmp_path):
    cluster = 'array_tasks = 2\nsbatch_options = ["--clusters=hfm", "--hold"]'
    jobs = slurm.submit(tmp_path, cluster, "run", write_toy_job(tmp_path), "-o", "out")
    listed = tmp_path / "out/slurm/jobs.txt"
    assert listed.read_text().split() == [f"{job};hfm" for job in jobs]

    def status(*words, **options):
        return slurm.run(hfm.path, "status", tmp_path / "out", *words, **options).stdout

    assert json.loads(status("--json", env={"SQUEUE_STATES": "running"}))["slurm"] == {"pending": 3}
    slurm.run("scancel", *jobs)
    assert "no Slurm job is left" in status()
    listed.write_text("999999\n")
    assert "no Slurm job is left" in status()
    listed.write_text(f"{jobs[0]};elsewhere\n")
    assert "could not be asked" in status()
    assert "no Slurm job is left" not in status()


def test_a_sweep_fits_itself_to_a_limit_on_submitted_jobs(slurm, tmp_path):
    def allow(count):
        slurm.run("sacctmgr", "--immediate", "modify", "user", "root", "set", f"MaxSubmitJobs={count}")
        shown = f"MaxSubmitJobs={count}(" if count >= 0 else "MaxSubmitJobs= "
        wait_until(lambda: shown in slurm.run("scontrol", "show", "assoc_mgr", "users=root", "flags=assoc").stdout)

    allow(4)
    try:
        done = slurm.try_submit(tmp_path, "", "run", write_toy_job(tmp_path), "-o", "out")
        slurm.wait()
    finally:
        allow(-1)
    assert done.returncode == 0, done.stderr
    assert "Slurm limits your jobs" in done.stderr
    assert len(rows(tmp_path / "out/results.csv")) == 6


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_preempted_job_requeues_within_its_grace_time(slurm, tmp_path, launcher):
    cluster = f'array_tasks = 0\nnodes = 2\nlauncher = "{launcher}"'
    (job,) = slurm.submit(tmp_path, cluster, "run", write_toy_job(tmp_path, repeats=10, points=2500), "-o", "out")
    wait_until(lambda: saved_cells(tmp_path / "out"))
    # Slurm would requeue the job itself only after 30 s.
    assert slurm.run("srun", "--partition=urgent", "-N2", "--exclusive", "--immediate=25", "true").returncode == 0
    slurm.wait()
    assert slurm.field(job, "Restarts") + slurm.field(job, "JobState") == ["1", "COMPLETED"]
    assert len(rows(tmp_path / "out/results.csv")) == 30


def test_a_failed_job_is_not_requeued(slurm, tmp_path):
    (tmp_path / "empty.npy").touch()
    (job,) = slurm.submit(tmp_path, "", "annd", "empty.npy")
    slurm.wait()
    assert slurm.field(job, "Restarts") + slurm.field(job, "ExitCode") == ["0", "2:0"]


def doctor(slurm, folder, cluster, *words, prefix=()):
    (folder / "cluster.toml").write_text(cluster)
    done = slurm.run(*prefix, slurm.hfm.path, "doctor", "--cluster", folder / "cluster.toml", *words, cwd=folder)
    assert not list(folder.glob(".hfm-doctor*"))
    return done


def test_doctor_reports_on_the_ranks_of_a_real_job(slurm, tmp_path):
    done = doctor(slurm, tmp_path, 'nodes = 2\nmemory = "300M"\nsbatch_options = ["--exclusive"]', "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert [rank["host"] for rank in report["binding"]] == ["node1", "node2"]
    assert re.search("has 4 cores on node1, but uses 1.*only 315 MB", str(report["warnings"]))


@pytest.mark.parametrize(
    ("cluster", "cause"),
    [
        ('nodes = 2\nlauncher = "srun --mpi=pmi2"', "cannot find each other"),
        ('nodes = 2\nlauncher = "env"', "started 1 of 2 ranks"),
        ('setup = ["module-that-is-missing"]', "command not found"),
        ('memory = "100G"', "node configuration is not available"),
    ],
)
def test_doctor_names_what_would_end_a_job(slurm, tmp_path, cluster, cause):
    done = doctor(slurm, tmp_path, cluster)
    assert done.returncode == 1
    assert cause in done.stderr


def test_doctor_notices_a_folder_that_the_nodes_do_not_see(slurm, tmp_path):
    (tmp_path / "private").mkdir()
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs disk private && cd private && exec "$@"', "sh"]
    assert "a folder that all nodes share" in doctor(slurm, tmp_path, "", prefix=private).stderr


def test_doctor_cancels_a_job_that_waits_too_long(slurm, tmp_path):
    assert "still pending" in doctor(slurm, tmp_path, 'sbatch_options = ["--begin=now+600"]', "--wait", 1).stderr
    assert slurm.is_idle()
