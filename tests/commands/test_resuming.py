"""No work is lost or changed by kills, signals or a full disk, and no saved work outlives its inputs."""

import contextlib
import functools
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from samples import bytes_in, encoded, noise, rows_of, train_quickly, write_folder, write_tar, write_zip

IMAGES = 4096
PIECES = 64
ODD_NAMES = ["a,b", 'say "hi"', "two\nlines", "é 猫", "<script>alert(1)<", "=1+1", " padded ", "$(x) 'y'"]


class Task:
    """A command whose output goes in a folder of its own."""

    def __init__(self, hfm, name, source, model):
        self.hfm, self.name, self.source, self.model = hfm, name, source, model

    def words(self, folder):
        output = folder if self.name == "extract" else folder / "out.csv"
        return [self.name, self.source, "--model", self.model, "-o", output, "--threads=1"]

    def finish(self, folder, *options, ranks=None):
        self.hfm(*self.words(folder), *options, ranks=ranks)
        return bytes_in(folder)

    @contextlib.contextmanager
    def running(self, folder, ranks=None, options=()):
        command = self.hfm.command(*self.words(folder), *options, ranks=ranks)
        env = {**os.environ, "OMPI_MCA_odls_base_sigkill_timeout": "0"}
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env
        ) as job:
            try:
                yield job
            finally:
                job.terminate()


def is_saved(piece):
    """`extract` writes a piece's features in the background, and computes it again if a kill came before their end."""
    features = piece.parent.with_name(f"features-{int(piece.name.removeprefix('piece-')):05}.npy")
    return piece.parent.name != ".hfm-pieces" or features.exists()


def pieces_in(folder):
    """Each saved piece with its inode, which changes if it is written again."""
    pieces = {}
    with contextlib.suppress(FileNotFoundError):
        pieces = {path.name: path.stat().st_ino for path in folder.glob("*pieces/piece-*") if is_saved(path)}
    return pieces


def await_a_piece(job, folder, known=0):
    deadline = time.monotonic() + 60
    while len(pieces_in(folder)) <= known and job.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def children_of(job):
    return [
        int(child) for path in Path(f"/proc/{job.pid}/task").glob("*/children") for child in path.read_text().split()
    ]


def signal_ranks(job, ranks, number):
    for process in children_of(job) if ranks else [job.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


@pytest.fixture(scope="module")
def tasks(hfm, tmp_path_factory):
    """Gives the task of a name, with the bytes of a run that nothing disturbed."""

    @functools.cache
    def task_named(name):
        folder = tmp_path_factory.mktemp(name)
        examples = write_folder(
            folder / "examples", {f"{i % 2}/{i}.png": encoded(noise(64, 64, seed=i)) for i in range(8)}
        )
        model = folder / "model.hfm"
        if name == "detect":
            quick = ["--set=views.count=20", "--set=layer1.profiles=random", "--set=layer2.profiles=random"]
            hfm("train", examples, "-o", model, "--detector", "--preset=bax2007", *quick)
            members = {f"{i}.pgm": b"P5 96 96 255\n" + noise(96, 96, seed=i).tobytes() for i in range(1024)}
        else:
            # Many planes make each piece long enough to be interrupted, while the files stay small.
            slow = ["layer1.planes=16", "layer2.planes=48", "layer2.width=4", "layer2.height=4"]
            train_quickly(hfm, examples, model, "head.kind=tvtu", *slow)
            members = {f"{i % 2}/{i}.pgm": b"P5 8 8 255\n" + noise(64, seed=i).tobytes() for i in range(IMAGES)}
        members[list(members)[100]] = b"unreadable"
        task = Task(hfm, name, write_tar(folder / "images.tar", members), model)
        task.clean = task.finish(folder / "clean")
        return task

    return task_named


@pytest.mark.parametrize(("name", "kills"), [("extract", 20), ("classify", 3), ("detect", 3)])
def test_kills_with_changing_rank_counts_end_in_the_same_bytes(tasks, tmp_path, name, kills):
    task, chance = tasks(name), random.Random(1)
    landed = resumed = 0
    for attempt in range(3 * kills):
        ranks = (None, 2, None, 3)[attempt % 4]
        before = pieces_in(tmp_path)
        with task.running(tmp_path, ranks) as job:
            # Every fifth kill falls while the command starts.
            if attempt % 5 != 4:
                await_a_piece(job, tmp_path, len(before))
            time.sleep(chance.uniform(0, 0.005 if ranks else 0.015))
            if job.poll() is None:
                signal_ranks(job, ranks, signal.SIGKILL)
            if ranks and attempt % 5 == 4:
                await_a_piece(job, tmp_path, len(before))
                signal_ranks(job, ranks, signal.SIGKILL)
            finished = job.wait(timeout=60) == 0
        if finished:
            assert bytes_in(tmp_path) == task.clean
            shutil.rmtree(tmp_path)
            continue
        landed += 1
        resumed += bool(before) and before.items() <= pieces_in(tmp_path).items()
        if landed == kills:
            break
    assert landed == kills
    assert resumed >= kills // 2
    assert task.finish(tmp_path, ranks=2) == task.clean


@pytest.mark.parametrize(
    ("name", "number", "ranks"),
    [
        ("extract", signal.SIGTERM, None),
        ("classify", signal.SIGINT, None),
        ("detect", signal.SIGUSR1, None),
        ("extract", signal.SIGUSR1, 2),
    ],
)
def test_signals_stop_with_the_work_saved(tasks, tmp_path, name, number, ranks):
    task = tasks(name)
    with task.running(tmp_path, ranks) as job:
        await_a_piece(job, tmp_path)
        os.kill(children_of(job)[-1] if ranks else job.pid, number)
        assert job.wait(timeout=60) == 75
    assert pieces_in(tmp_path)
    assert not (tmp_path / "manifest.json").exists()
    assert not (tmp_path / "out.csv").exists()
    assert task.finish(tmp_path) == task.clean


def test_a_stop_among_the_unknown_images_keeps_their_pieces(hfm, tasks, tmp_path):
    task = tasks("classify")
    np.save(tmp_path / "unknown.npy", noise(IMAGES, 8, 8, seed=5))

    def options(folder):
        return ["--unknown", tmp_path / "unknown.npy", "--curve", folder / "curve.csv"]

    out, pieces = tmp_path / "out", []
    for _ in range(2):
        known = len(pieces_in(out))
        with task.running(out, options=options(out)) as job:
            await_a_piece(job, out, known)
            job.terminate()
            assert job.wait(timeout=60) == 75
        pieces.append({path.name: path.stat().st_ino for path in out.glob("*.unknown.pieces/piece-*")})
    assert 0 < len(pieces[0]) < PIECES
    assert pieces[0].items() < pieces[1].items()
    assert task.finish(out, *options(out), ranks=2) == task.finish(tmp_path / "fresh", *options(tmp_path / "fresh"))


def test_a_rank_that_dies_ends_the_job(tasks, tmp_path):
    with tasks("extract").running(tmp_path, 3) as job:
        await_a_piece(job, tmp_path)
        os.kill(children_of(job)[1], signal.SIGKILL)
        assert job.wait(timeout=30) != 0


@pytest.mark.parametrize(("name", "room"), [("extract", "1m"), ("classify", "40k")])
def test_a_full_disk_is_named_and_spoils_nothing(hfm, tasks, tmp_path, name, room):
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "disk", tmp_path], check=False).returncode != 0:
        pytest.skip("no small disk can be mounted here")
    task = tasks(name)
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size={room} disk disk && "$@"; status=$?; cp -a disk/out saved; exit $status'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", *hfm.command(*task.words(tmp_path / "disk/out"))]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "disk/out" in done.stderr
    assert "No space left on device" in done.stderr
    assert 0 < len(pieces_in(tmp_path / "saved")) < PIECES
    assert task.finish(tmp_path / "saved") == task.clean


@pytest.mark.parametrize("name", ["extract", "classify"])
@pytest.mark.parametrize("changed", ["images", "model"])
def test_saved_pieces_never_answer_for_other_inputs(hfm, tasks, tmp_path, name, changed):
    source, model = tmp_path / "images.npy", Path(shutil.copy(tasks(name).model, tmp_path))
    np.save(source, noise(IMAGES, 8, 8))
    task = Task(hfm, name, source, model)
    with task.running(tmp_path / "out") as job:
        await_a_piece(job, tmp_path / "out")
        job.terminate()
        assert job.wait(timeout=60) == 75
    if changed == "images":
        np.save(source, noise(IMAGES, 8, 8, seed=1))
    else:
        model.unlink()
        train_quickly(hfm, tasks(name).model.with_name("examples"), model, "head.kind=tvtu", "layer2.planes=2")
    if name == "extract":
        assert f"other {changed}" in hfm.refusal(*task.words(tmp_path / "out"))
    assert task.finish(tmp_path / "out", "--force") == task.finish(tmp_path / "fresh")


def test_odd_names_stay_text(hfm, tmp_path):
    members = {
        f"{name}/{name}{i}.png": encoded(noise(32, 32, seed=2 * n + i))
        for n, name in enumerate(ODD_NAMES)
        for i in (0, 1)
    }
    source = write_zip(tmp_path / "odd.zip", members | {"=cmd,\n.png": b"unreadable"})
    lenient = "--max-unreadable=1"
    model = train_quickly(hfm, write_folder(tmp_path / "odd", members), tmp_path / "odd.hfm", "head.kind=tvtu")
    hfm("classify", source, "--model", model, "-o", tmp_path / "out.csv", lenient)
    hfm("extract", source, "--model", model, "-o", tmp_path / "features", lenient)
    hfm("annd", source, "-o", tmp_path / "annd", lenient)

    def guarded(text):
        return "'" + text if text.startswith("=") else text

    expected = [(guarded(name), guarded(name.split("/")[0].strip())) for name in members]
    assert [(row["id"], row["truth"]) for row in rows_of(tmp_path / "out.csv")] == expected
    assert {row["label"] for row in rows_of(tmp_path / "out.csv")} <= {label for _, label in expected}
    for table in ("features/index.csv", "annd/hardness.csv"):
        assert sorted((row["id"], row["label"]) for row in rows_of(tmp_path / table)) == sorted(expected)
    assert [row["id"] for row in rows_of(tmp_path / "out.csv.unreadable.csv")] == ["'=cmd,\n.png"]
    assert "<script>alert" not in (tmp_path / "annd/report.html").read_text()
    # What hfm writes, it reads back as a list.
    listed = hfm(
        "classify", tmp_path / "features/index.csv", "--path-column=id", "--root", tmp_path / "odd", "--model", model
    )
    assert (listed["images"], listed["unreadable"]) == (len(members), 0)


def test_names_from_an_archive_cannot_leave_the_folder_of_drawings(hfm, tasks, tmp_path):
    names = [
        "../up.png",
        "a/../../../up.png",
        f"{tmp_path}/absolute.png",
        "a/b.png",
        "a_b.png",
        b"caf\xe9.png".decode(errors="surrogateescape"),
    ]
    source = write_tar(tmp_path / "scenes.tar", dict.fromkeys(names, encoded(noise(96, 96))))
    drawn = tmp_path / "one/two/drawn"
    hfm("detect", source, "--model", tasks("detect").model, "--draw", drawn)
    pictures = list(tmp_path.rglob("*.png")) + list(tmp_path.rglob("*.jpg"))
    assert len(pictures) == len(names)
    assert all(drawn in path.parents for path in pictures)
