"""The memory of hfm audit on 200,000 images. It takes some minutes."""

import numpy as np

from benchmarks.classifying import labelled_pixels
from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    count = 200_000
    pixels, names = labelled_pixels(bench.data / "benchmark/digits/test.tar")
    small = pixels.reshape(len(pixels), 64, 64)[:, ::2, ::2]
    images, labels = bench.work / "images.npy", bench.work / "labels.npy"
    random = np.random.default_rng(1)
    shown, behind = random.integers(len(small), size=(2, count))
    np.save(images, small[shown] // 4 * 3 + small[behind].transpose(0, 2, 1) // 4)
    np.save(labels, np.unique(names, return_inverse=True)[1][shown])
    audited = bench.hfm("audit", images, "--labels", labels, "-o", bench.work / "audit")
    bench.figure(f"audit, {count:,} images of 32x32", audited.seconds, "s")
    bench.figure(f"audit, {count:,} images, memory", audited.megabytes, "MB", most=2000)
