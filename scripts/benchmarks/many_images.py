"""The memory that `train` takes for 50,000 colour images: each of `cifar`'s in five places."""

import numpy as np

from benchmarks.classifying import labelled_pixels
from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    pixels, labels = labelled_pixels(bench.data / "field/cifar/train.tar")
    shifts = [(0, 0), (4, 0), (-4, 0), (0, 4), (0, -4)]
    np.save(bench.work / "x.npy", np.concatenate([np.roll(pixels, shift, (1, 2)) for shift in shifts]))
    (bench.work / "y.txt").write_text("\n".join(labels * len(shifts)))
    trained = bench.hfm("train", bench.work / "x.npy", "--labels", bench.work / "y.txt", "-o", bench.work / "m.hfm")
    bench.figure("train on 50,000 colour images", trained.seconds, "s")
    bench.figure("its memory", trained.megabytes, "MB", most=4000)
