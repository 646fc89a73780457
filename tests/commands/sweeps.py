"""What the tests of `run` and `submit` share."""

import csv
import time

import numpy as np
from PIL import Image

TOY_JOB = """task = "annd"
repeats = {repeats}
[data]
toy = "gauss"
[toy]
points = {points}
[sweep]
"toy.distance" = {distances}
"""

SHAPES_JOB = """task = "classify"
preset = "bax2007"
repeats = 2
[data]
train = "train"
test = "test"
[input]
width = 32
height = 32
[layer1]
width = 16
height = 16
[learn]
patches = 300
rounds = 5
[views]
count = 60
[sweep]
"layer2.planes" = [4, 6, 8]
"head.kind" = ["tvtu", "ldf"]
"""


def write_toy_job(folder, repeats=2, points=200, distances=(0, 1, 2)):
    job = folder / "toy.toml"
    job.write_text(TOY_JOB.format(repeats=repeats, points=points, distances=list(distances)))
    return job


def write_shapes(folder, count, seed):
    """Bars in three directions, so noisy that accuracy depends on the settings."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:32, :32]
    for label, across in [("flat", y), ("upright", x), ("slanted", (x + y) // 2)]:
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            pixels = 70 * (abs(across - random.integers(10, 22)) < 2) + random.integers(0, 120, (32, 32))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / label / f"{number}.png")


def write_shapes_job(folder):
    write_shapes(folder / "train", 10, seed=1)
    write_shapes(folder / "test", 30, seed=2)
    job = folder / "shapes.toml"
    job.write_text(SHAPES_JOB)
    return job


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def saved_cells(output):
    """A cell that is written again gets another inode or time."""
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in output.glob("cells/*.json")}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
