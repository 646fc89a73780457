"""NMFSC against scikit-learn's NMF, for the same size and rounds."""

import time
from typing import Any

from benchmarks.harness import Bench

ROUNDS = 300
PATCHES = 5000


def scikit_learn(length: str, components: str) -> dict[str, Any]:
    """Its faster solver, in single precision, with no sparseness to keep."""
    import numpy as np
    from sklearn.decomposition import NMF

    patches = np.random.default_rng(1).normal(size=(PATCHES, int(length))).clip(0).astype(np.float32)
    start = time.perf_counter()
    NMF(int(components), init="random", solver="mu", tol=0, max_iter=ROUNDS).fit(patches)
    return {"seconds": time.perf_counter() - start}


def run(bench: Bench) -> None:
    for inputs, planes in (6, 32), (8, 64):
        # Layer 1 is given, so the rounds that one run has beyond the other are all in layer 2.
        settings = ["head.kind=none", "layer1.profiles=random", f"layer1.planes={inputs}", f"layer2.planes={planes}"]
        command = [
            "train",
            bench.data / "benchmark/objects/train.tar",
            "--preset",
            "bax2007",
            "-o",
            bench.work / "nmf.hfm",
        ]
        command += [word for setting in settings for word in ("--set", setting)]
        one, many = (bench.hfm(*command, "--set", f"learn.rounds={n}", threads=1, repeats=2) for n in (1, ROUNDS + 1))
        length = 2 * inputs * 5 * 5
        theirs = bench.peer(scikit_learn, length, planes, threads=1).json["seconds"]
        name = f"NMFSC, {length}×{PATCHES} into {planes}, {ROUNDS} rounds, 1 thread"
        bench.compare(name, many.seconds - one.seconds, theirs, "scikit-learn", 3)
