"""No input is ever changed, nothing that a person or another run wrote is replaced unasked, and no result is stale."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import Program
from samples import bytes_in, encoded, noise, rows_of, train_quickly, write_folder, write_tar
from sweeps import rows, saved_cells, wait_until, write_shapes, write_shapes_job, write_toy_job

SETTINGS = """input = { width = 16, height = 16 }
layer1 = { profiles = "random", width = 8, height = 8 }
layer2 = { profiles = "random", planes = 4 }
views.count = 20
"""
# The words in `--help` that stand for paths.
PATH_WORDS = {"FILE", "PATH", "DIR", "SOURCE", "MODEL", "IMAGE", "JOB", "NET", "QUERIES", "OTHER", "SWEEP_DIR"}
# What each option that reads is given. Any other option that names a path is taken to write there.
READS = {
    "SOURCE": "list.csv",
    "MODEL": "model.hfm",
    "IMAGE": "images/a/0.png",
    "JOB": "job.toml",
    "--model": "model.hfm",
    "--labels": "labels.txt",
    "--root": "images",
    "--config": "settings.toml",
    "--clutter": "clutter.tar",
    "--unknown": "unknown",
    "--against": "unknown",
    "--in": "list.csv",
    "--images": "images",
    "--truth": "boxes.json",
    "--attention": "attention.png",
    "--cluster": "cluster.toml",
    "--as-submitted": "submitted.json",
}
BOXES = ["boxes.json", "yolo"]
# Each way to call a command, as changes to the above. None leaves an option out, and "" is a flag.
WAYS = {
    "train": [{"--boxes": None}, *({"--detector": "", "--boxes": boxes, "--labels": None} for boxes in BOXES)],
    "annd": [{}, {"SOURCE": "features", "--model": None, "--root": None}],
    "audit": [{"--images": None}, {"SOURCE": "features", "--model": None, "--root": None, "--against": None}],
    "classify": [{}, {"SOURCE": "images.npy", "--root": None}],
    "detect": [{"--model": "detector.hfm", "--labels": None}],
    "run": [{"--as-submitted": None}, {}],
    "synth toy": [{"KIND": "gauss"}],
    "synth views": [{"--output": "out/views.tar"}],
    "synth scenes": [
        {"--output": "out/scenes.tar", "--count": "2", "--boxes": boxes} for boxes in (None, "out/b.json")
    ],
    "status": [{"DIR": "sweep"}],
    "doctor": [{"--cluster": None}],
    "submit": [{"--dry-run": "", "COMMAND": "-- annd images"}],
    # It reads nothing, and is slow.
    "demo": [],
}


def help_of(*command):
    return Program().run(*command, "--help").stdout


def all_commands(*family):
    listed = re.findall(r"^  (\S+)", help_of(*family).partition("Subcommands:")[2], re.MULTILINE)
    return [name for word in listed for name in all_commands(*family, word)] or [" ".join(family)]


def arguments_of(command, way):
    """Gives every option that names a path a value, and returns the options that read and those that write."""
    listed = re.findall(r"^  (?:-\w,)?(--[\w-]+|[A-Z_]+)(?: ([A-Z_]+))?", help_of(*command.split()), re.MULTILINE)
    values = {name: READS.get(name, f"out/{name.strip('-')}") for name, word in listed if {name, word} & PATH_WORDS}
    values.pop("--from", None)  # It takes the place of SOURCE, whose files it reads in the same way.
    values.pop("--network", None)  # It takes the place of --model, and test_pretrained.py tries the guard on it.
    if ("--preset", "") in listed:
        values["--preset"] = "bax2007"
    values = {name: value for name, value in (values | way).items() if value is not None}
    return values, [name for name, value in values.items() if value.startswith("out/")]


def words_of(command, values):
    words = [*command.split(), "--force"]
    for name, value in sorted(values.items(), key=lambda item: item[0] == "COMMAND"):
        words += [name] * name.startswith("-") + value.split()
    return words


@pytest.fixture(scope="module")
def inputs(hfm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    images = {f"{'ab'[i % 2]}/{i}.png": encoded(noise(32, 32, seed=i)) for i in range(4)}
    write_folder(folder / "images", images)
    write_folder(folder / "unknown", {"0.png": encoded(noise(32, 32, seed=8))})
    write_folder(folder, {"attention.png": encoded(noise(32, 32))})
    write_tar(folder / "clutter.tar", {"0.png": encoded(noise(96, 96))})
    np.save(folder / "images.npy", noise(4, 32, 32))
    listed = ",".join(f'{{"id":{i},"file_name":"{name}"}}' for i, name in enumerate(images))
    boxes = ",".join(f'{{"id":{i},"image_id":{i},"category_id":1,"bbox":[2,2,16,16]}}' for i in range(4))
    job = 'task = "annd"\ninclude = "part.toml"\n'
    part = '[data]\nsource = "list.csv"\nroot = "images"\nlabels = "labels.txt"\n'
    texts = {
        "list.csv": "path\n" + "\n".join(images),
        "labels.txt": "x\ny\nx\ny\n",
        "boxes.json": f'{{"images":[{listed}],"categories":[{{"id":1,"name":"x"}}],"annotations":[{boxes}]}}',
        "settings.toml": SETTINGS,
        "job.toml": job,
        "part.toml": part,
        **{f"yolo/{i}.txt": "0 0.4 0.4 0.5 0.5\n" for i in range(4)},
        "yolo/classes.txt": "x\n",
        "submitted.json": "[]",
        "cluster.toml": 'time = "5"\n',
    }
    write_folder(folder, {name: text.encode() for name, text in texts.items()})
    quick = ["--preset", "bax2007", "--config", "settings.toml"]
    hfm("train", "images", "-o", "model.hfm", *quick, cwd=folder)
    hfm("train", "images", "--detector", "--boxes", "boxes.json", "-o", "detector.hfm", *quick, cwd=folder)
    hfm("extract", "images", "--model", "model.hfm", "-o", "features", cwd=folder)
    hfm("run", "job.toml", "-o", "sweep", cwd=folder)
    return folder


def files_read(values):
    """The files that the options name, and those that a list, a job or a folder leads to."""
    behind = {
        "list.csv": ["images/b/1.png"],
        "job.toml": ["part.toml", "list.csv", "labels.txt", "images/b/1.png"],
        "yolo": ["yolo/1.txt", "yolo/classes.txt"],
        "unknown": ["unknown/0.png"],
        "features": ["features/index.csv", "features/features-00000.npy", "features/manifest.json"],
    }
    return sorted({file for value in values.values() for file in [value, *behind.get(value, [])] if "." in file})


@pytest.mark.parametrize("command", all_commands())
def test_no_input_is_changed_whatever_the_outputs_are_called(hfm, inputs, tmp_path, command):
    work = shutil.copytree(inputs, tmp_path / "work")
    original = bytes_in(work)

    def check(values, lost):
        done = hfm.run(*words_of(command, values), cwd=work)
        assert {name: (work / name).read_bytes() for name in original} == original, (values, lost)
        return done

    for way in WAYS.get(command, [{}]):
        values, outputs = arguments_of(command, way)
        done = check(values, None)
        assert done.returncode == 0, f"give this test what {values} needs: {done.stderr}"
        written = [path for path in work.glob("out/**/*") if path.is_file()]
        shutil.rmtree(work / "out", ignore_errors=True)
        read = [file for file in files_read(values) if file in original]
        assert bool(written) == bool(outputs)

        # An output is named as an input, or as a folder of inputs.
        for output in outputs:
            for target in [*read, *{str(Path(file).parent) for file in read}]:
                done = check(values | {output: f"./{target}"}, target)
                assert done.returncode == 2 or target not in read or output == "--cache"
                for made in bytes_in(work).keys() - original.keys():
                    (work / made).unlink()
        shutil.rmtree(work / "out", ignore_errors=True)

        # An input lies where a file is written, which covers the names that the command makes up itself.
        for place in written:
            for file in read:
                place.parent.mkdir(parents=True, exist_ok=True)
                (work / file).rename(place)
                (work / file).symlink_to(place)
                check(values, (file, place))
                place.replace(work / file)
                shutil.rmtree(work / "out")


def test_a_submitted_command_may_not_replace_the_cluster_file(hfm, inputs):
    words = ["submit", "--cluster", "cluster.toml", "--dry-run", "--", "synth", "toy", "gauss", "-o", "cluster.toml"]
    assert "is an input" in hfm.refusal(*words, "--force", cwd=inputs)


@pytest.mark.parametrize(("output", "confusion"), [("p", "p.json"), ("p.json", "p")])
def test_one_output_may_not_be_the_record_of_another(hfm, inputs, tmp_path, output, confusion):
    words = ["classify", inputs / "images", "--model", inputs / "model.hfm", "-o", output, "--confusion", confusion]
    assert "both name p.json" in hfm.refusal(*words, "--force", cwd=tmp_path)


def test_an_input_is_known_to_every_rank_and_by_any_link(hfm, tmp_path):
    archives = [write_tar(tmp_path / f"{i}.tar", {f"{i}/0.png": encoded(noise(8, 8, seed=i))}) for i in range(3)]
    os.link(archives[2], tmp_path / "link.tar")
    assert "is an input" in hfm.refusal("synth", "views", *archives, "-o", tmp_path / "link.tar", "--force", ranks=3)


@pytest.mark.parametrize(
    ("words", "edited"),
    [
        ("annd images", "hardness.csv"),
        ("extract images --model model.hfm", "index.csv"),
        ("extract images --model model.hfm", "features-00000.npy"),
        ("inspect model.hfm", "layer1-profiles.png"),
        ("run job.toml", "results.csv"),
        ("run job.toml", "report.html"),
    ],
)
def test_an_edited_file_in_a_folder_is_replaced_only_by_force(hfm, inputs, tmp_path, words, edited):
    words = [*words.split(), "-o", tmp_path]
    for _ in range(2):
        hfm(*words, cwd=inputs)
    written = (tmp_path / edited).read_bytes()
    (tmp_path / edited).write_bytes(written[:-1] + b"!")
    os.utime(tmp_path / edited, (2e9, 2e9))
    before = bytes_in(tmp_path)
    assert f"{edited} was changed after hfm wrote it" in hfm.refusal(*words, cwd=inputs)
    assert bytes_in(tmp_path) == before
    hfm(*words, "--force", cwd=inputs)
    hfm(*words, cwd=inputs)
    assert (tmp_path / edited).read_bytes() == written


@pytest.fixture(scope="module")
def slow_model(hfm, inputs, tmp_path_factory):
    slow = ["layer1.planes=16", "layer2.planes=48", "layer2.width=4", "layer2.height=4", "head.kind=tvtu"]
    model = tmp_path_factory.mktemp("slow") / "model.hfm"
    return train_quickly(hfm, inputs / "images", model, "input.width=64", "input.height=64", *slow)


@contextlib.contextmanager
def paused(hfm, words, begun):
    """The command, held still from when `begun` is true until the block ends."""
    command = hfm.command(*words, "--threads=1")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
        wait_until(begun)
        job.send_signal(signal.SIGSTOP)
        try:
            yield job
        finally:
            job.send_signal(signal.SIGCONT)
        job.errors = job.communicate()[1]


@pytest.fixture
def classifying(slow_model, tmp_path):
    """The words of a command that takes a while, and whether it has begun."""
    np.save(tmp_path / "x.npy", noise(4096, 8, 8))
    words = ["classify", tmp_path / "x.npy", "--model", slow_model, "-o", tmp_path / "p.csv"]
    return words, lambda: any(tmp_path.glob("p.csv.pieces/piece-*"))


def test_an_output_is_claimed_at_the_start_and_checked_at_the_end(hfm, classifying, tmp_path):
    with paused(hfm, *classifying) as job:
        other = hfm.refusal("synth", "toy", "gauss", "-o", tmp_path / "p.csv", "--force")
        (tmp_path / "p.csv").write_text("mine")
    assert "being written by another hfm process" in other
    assert job.returncode == 2
    assert "the result is in" in job.errors
    assert (tmp_path / "p.csv").read_text() == "mine"
    assert len(rows_of(tmp_path / "p-new.csv")) == 4096


def test_a_killed_run_leaves_no_lock_and_vouches_for_nothing(hfm, classifying, tmp_path):
    with paused(hfm, *classifying) as job:
        job.kill()
    (tmp_path / "p.csv").write_text("mine")
    assert "is there already" in hfm.refusal(*classifying[0])
    (tmp_path / "p.csv").unlink()
    hfm(*classifying[0])


def test_an_array_that_is_rewritten_meanwhile_gives_no_result(hfm, classifying, tmp_path):
    with paused(hfm, *classifying) as job:
        np.load(tmp_path / "x.npy", mmap_mode="r+")[:] = 0
    assert job.returncode == 1
    assert "x.npy was changed while" in job.errors
    assert not (tmp_path / "p.csv").exists()


@pytest.mark.parametrize(("fraction", "resumes"), [(0, True), (600, False)])
def test_a_copy_that_lost_the_fractions_of_its_times_resumes(hfm, classifying, tmp_path, fraction, resumes):
    os.utime(tmp_path / "x.npy", ns=(0, 10**18 + 500))
    with paused(hfm, *classifying) as job:
        job.terminate()
    # A piece that is taken over unread shows, since these images differ.
    np.save(tmp_path / "x.npy", noise(4096, 8, 8, seed=1))
    os.utime(tmp_path / "x.npy", ns=(0, 10**18 + fraction))
    hfm(*classifying[0], "--reject", "--threshold=0")
    hfm(*classifying[0], "--reject", "--threshold=0", "-o", tmp_path / "fresh.csv")
    assert (rows_of(tmp_path / "p.csv")[:64] != rows_of(tmp_path / "fresh.csv")[:64]) == resumes


@pytest.mark.parametrize("change", ["rewritten", "removed"])
def test_data_that_changes_during_a_sweep_spoils_no_cell(hfm, tmp_path, change):
    job, output = write_shapes_job(tmp_path), tmp_path / "out"
    job.write_text(job.read_text().replace('test = "test"', 'test = "test"\nmax_unreadable = 0.5'))
    hfm("run", job, "-o", tmp_path / "clean")
    with paused(hfm, ["run", job, "-o", output], lambda: saved_cells(output)) as running:
        if change == "removed":
            (tmp_path / "test/flat/3.png").unlink()
        else:
            write_shapes(tmp_path / "test", 30, seed=3)
    assert running.returncode == 1
    assert "was changed while" in running.errors
    write_shapes(tmp_path / "test", 30, seed=2)
    assert 0 < hfm("run", job, "-o", output)["computed"] < 12
    assert rows(output / "results.csv") == rows(tmp_path / "clean/results.csv")


def test_another_job_of_the_same_name_does_not_take_a_folder_over(hfm, tmp_path):
    (tmp_path / "other").mkdir()
    hfm("run", write_toy_job(tmp_path), "-o", tmp_path / "out")
    other = write_toy_job(tmp_path / "other", distances=(1, 7))
    assert f"holds the results of {tmp_path}/toy.toml" in hfm.refusal("run", other, "-o", tmp_path / "out")
    assert hfm("run", other, "-o", tmp_path / "out", "--force")["computed"] == 2


def test_a_finished_sweep_does_not_read_its_images_again(hfm, tmp_path):
    write_folder(tmp_path / "images", {f"{i % 2}/{i}.png": encoded(noise(700, 700, seed=i)) for i in range(8)})
    write_tar(tmp_path / "a.tar.gz", {f"{i % 2}/{i}.png": encoded(noise(100, 100, seed=i)) for i in range(100)})
    job = 'task = "annd"\ninput = { width = 8, height = 8 }\nsweep."data.source" = ["images", "a.tar.gz"]\n'
    (tmp_path / "job.toml").write_text(job)

    def bytes_read():
        command = hfm.command("run", "job.toml", "-o", "out")
        # A shell's count includes the children that it has waited for.
        done = subprocess.run(
            ["sh", "-c", '"$@" && cat /proc/$$/io', "sh", *command], cwd=tmp_path, capture_output=True, check=True
        )
        return int(re.search(rb"rchar: (\d+)", done.stdout)[1])

    # Files of the last moment are read again, since their times cannot yet tell a change.
    wait_until(lambda: bytes_read() < 400_000, seconds=5)
    (tmp_path / "images/0/0.png").touch()
    assert 490_000 < bytes_read() < 900_000
    more = ["run", "job.toml", "--set", "input.width=9", "-o"]
    assert hfm(*more, "out", cwd=tmp_path, ranks=2)["computed"] == 2
    hfm(*more, "fresh", cwd=tmp_path)
    assert rows(tmp_path / "out/results.csv") == rows(tmp_path / "fresh/results.csv")
