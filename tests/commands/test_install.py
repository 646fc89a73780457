"""What `cmake --install` and CPack give, used outside the checkout."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, cwd=cwd, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(hfm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", hfm.path.parents[1], "--prefix", folder)
    return folder


def run_demo_and_job(prefix, cwd):
    assert json.loads(run(prefix / "bin/hfm", "demo", "--json", cwd=cwd))["accuracy"] > 0.75
    job = prefix / "share/hfm/jobs/figure-4.2.toml"
    assert json.loads(run(prefix / "bin/hfm", "run", job, "-o", "out", "--limit", 2, "--json", cwd=cwd))["done"] == 2


def test_the_installed_program_runs_the_demo_and_a_job(prefix, tmp_path):
    run_demo_and_job(prefix, tmp_path)


def test_so_does_the_debian_package(hfm, tmp_path):
    if (
        not shutil.which("dpkg-shlibdeps")
        or not shutil.which("cpack", path="/usr/bin")
        or (ROOT / ".environment").exists()
    ):
        pytest.skip("needs a build on Debian's own libraries, and dpkg-dev")
    run("cpack", "-B", tmp_path, cwd=hfm.path.parents[1])
    (package,) = tmp_path.glob("*.deb")
    assert "libopenmpi3" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    run_demo_and_job(tmp_path / "root/usr", tmp_path)


@pytest.fixture(scope="module")
def outside(hfm, prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    cache = (hfm.path.parents[1] / "CMakeCache.txt").read_text()
    flags = "-fsanitize=address,undefined" if "HFM_SANITIZE:BOOL=ON" in cache else ""
    options = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_CXX_FLAGS={flags}",
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed",
    ]
    run("cmake", "-S", ROOT / "tests/outside", "-B", folder, *options)
    run("cmake", "--build", folder)
    return folder


def test_another_project_reads_files_with_the_library(outside):
    images = ROOT / "tests/commands/stored/0.1.0/images.zip"
    assert json.loads(run(outside / "from_files", images, images))["accuracy"] > 0.8


def test_the_core_alone_runs_two_calls_at_once_and_cancels_one(outside):
    libraries = run("readelf", "--dynamic", outside / "two_calls")
    assert "libopenblas" in libraries
    assert [
        name for name in ("mpi", "png", "jpeg", "tiff", "webp", "gif", "archive") if f"lib{name}" in libraries
    ] == []
    result = json.loads(run(outside / "two_calls"))
    assert result["stopped"]
    assert result["beside"] == result["after"] > 0.9
    first, second = (" ".join(result[log]) for log in ("first_log", "second_log"))
    assert ("48×48" in first, "40×40" in first, "48×48" in second, "40×40" in second) == (True, False, False, True)


def test_the_man_page_has_every_option_of_the_help(hfm, prefix):
    page = (prefix / "share/man/man1/hfm.1").read_text().replace("\\-", "-")
    for command in (["train"], ["detect"], ["synth", "toy"]):
        options = [word for word in hfm.run(*command, "--help").stdout.replace(",", " ").split() if word[:2] == "--"]
        assert len(options) > 5
        assert [option for option in options if option not in page] == ["--help"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("hfm cla", "classify"),
        ("hfm synth s", "scenes"),
        ("hfm train --clu", "--clutter"),
        ("hfm synth views --se", "--set --seed"),
        ("hfm train --preset b", "bax2007"),
        ("hfm train --set layer1.ga", "layer1.gamma="),
        ("hfm train pho", ""),
    ],
)
def test_completion(prefix, typed, offered):
    script = f"""source {prefix}/share/bash-completion/completions/hfm
        COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _hfm hfm "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}" """
    assert run("bash", "-c", script).strip() == offered
