"""The real Slurm of cluster/local-slurm.sh, for tests."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from sweeps import wait_until

CLUSTER = Path(__file__).resolve().parents[2] / "cluster"


class Slurm:
    def __init__(self, hfm, state):
        self.hfm, self.state = hfm, state

    def run(self, *words, cwd=None, env=None):
        return subprocess.run(
            [CLUSTER / "local-slurm.sh", "run", self.state, *map(str, words)],
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            timeout=120,
            check=False,
        )

    def try_submit(self, folder, cluster, *words, prefix=(), env=None):
        (folder / "cluster.toml").write_text(cluster)
        submit = [self.hfm.path, "submit", "--json", "--cluster", "cluster.toml", "--"]
        return self.run(*prefix, *submit, *words, cwd=folder, env=env)

    def submit(self, folder, cluster, *words, **options):
        done = self.try_submit(folder, cluster, *words, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["job_ids"]

    def is_idle(self):
        return self.run("sh", "-c", "sleep 0.2; squeue --noheader").stdout == ""

    def wait(self):
        wait_until(self.is_idle)

    def field(self, job, name):
        """Of the job, or of each task of an array."""
        return re.findall(rf"\b{name}=(\S+)", self.run("scontrol", "show", "job", job).stdout)


def running_slurm(hfm, *lines, needs=("slurmctld",)):
    """The body of a fixture."""
    if os.geteuid() != 0 or not all(map(shutil.which, needs)):
        pytest.skip(f"a local Slurm needs root and {', '.join(needs)}")
    with tempfile.TemporaryDirectory(prefix="hfm-slurm-", dir="/tmp") as state:
        subprocess.run([CLUSTER / "local-slurm.sh", "up", state, *lines], check=True)
        yield Slurm(hfm, state)
        subprocess.run([CLUSTER / "local-slurm.sh", "down", state], check=True)
