"""Fixtures for the tests that run the program as users do."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Program:
    path = Path(os.environ.get("HFM_PROGRAM", ROOT / "build/bin/hfm")).resolve()

    def command(self, *words, ranks=None):
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
        return [*launcher, str(self.path), *map(str, words)]

    def run(self, *words, ranks=None, env=None, cwd=None, timeout=600):
        return subprocess.run(
            self.command(*words, ranks=ranks),
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            timeout=timeout,
            check=False,
        )

    def __call__(self, *words, **options):
        """The JSON of a command that must succeed."""
        done = self.run(*words, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *words, **options):
        """The one line with which a command must be refused."""
        done = self.run(*words, **options)
        lines = [line for line in done.stderr.splitlines() if line.startswith("hfm: ")]
        assert done.returncode == 2, done.stderr
        assert len(lines) == 1, done.stderr
        assert done.stdout == ""
        return lines[0]


def pytest_configure():
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    os.environ.update(OMPI_MCA_odls_base_sigkill_timeout="0")  # mpirun would wait two seconds after each refusal.


@pytest.fixture(scope="session")
def hfm():
    return Program()


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("HFM_DATA"):
        pytest.skip("HFM_DATA is not set")
    return Path(os.environ["HFM_DATA"]).resolve()


@pytest.fixture(scope="session")
def networks(hfm, tmp_path_factory):
    """A folder in which small networks have the names of those that the manual and the jobs use."""
    pytest.importorskip("onnx")
    if not (os.environ.get("HFM_OPENVINO") or (hfm.path.parents[1] / "openvino").is_dir()):
        pytest.skip("OpenVINO is not installed; scripts/quickstart.sh --with-pretrained does that")
    from networks import write_network

    folder = tmp_path_factory.mktemp("networks")
    for seed, name in enumerate(["resnet18.a1_in1k", "vit_small_patch14_dinov2.lvd142m"]):
        write_network(folder / f"{name}.onnx", seed=seed)
    return folder
