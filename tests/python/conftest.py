"""Fixtures for the tests of the Python package. They run with PYTHONPATH=build/python, or on an installed package."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def command():
    """Runs the program, which must succeed, and returns its JSON."""
    program = Path(os.environ.get("HFM_PROGRAM", ROOT / "build/bin/hfm")).resolve()

    def run(*words):
        done = subprocess.run([program, *map(str, words), "--json"], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def stripes(count, seed, side=32):
    """Noisy stripes in three directions, which take turns."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side]
    labels = np.arange(count) % 3
    waves = [np.sin((x, y, (x + y) * 0.7)[label] * random.uniform(0.5, 0.8) + random.uniform(0, 6)) for label in labels]
    return (128 + 70 * np.array(waves) + random.normal(0, 15, (count, side, side))).clip(0, 255).astype(
        np.uint8
    ), labels


@pytest.fixture(scope="session")
def examples():
    return stripes(24, 1)


@pytest.fixture(scope="session")
def unseen():
    return stripes(30, 2)


@pytest.fixture(scope="session")
def small():
    """Arguments that make training quick."""
    settings = {"input.width": 32, "input.height": 32, "views.count": 96, "layer2.planes": 16, "learn.rounds": 5}
    return {"preset": "quick", "settings": settings | {"learn.patches": 300, "learn.images": 24}}


@pytest.fixture(scope="session")
def folder(examples, tmp_path_factory):
    """The examples as files, a folder for each class."""
    root = tmp_path_factory.mktemp("examples")
    for index, (image, label) in enumerate(zip(*examples, strict=True)):
        (root / f"class{label}").mkdir(exist_ok=True)
        Image.fromarray(image).save(root / f"class{label}/{index}.png")
    return root
