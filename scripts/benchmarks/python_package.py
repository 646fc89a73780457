"""The Python package, against the command and against the peers that a notebook would use."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.classifying import labelled_pixels, small_cnn
from benchmarks.harness import Bench

LARGE = 40_000


def package(build: str) -> Any:
    sys.path.insert(0, os.path.join(build, "python"))
    import hfm

    return hfm


def least_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def predict(build: str, model: str, images: str, count: str, repeats: str) -> dict[str, Any]:
    classifier, pixels = package(build).load(model), np.load(images)[: int(count)]
    return {"seconds": least_seconds(lambda: classifier.predict(pixels), int(repeats))}


def torch_one_image(images: str) -> dict[str, Any]:
    import torch

    network, pixels = small_cnn(10).eval(), np.load(images)[:1]
    with torch.inference_mode():
        return {"seconds": least_seconds(lambda: network(torch.from_numpy(pixels)[None] / 255 - 0.5).argmax(1), 2000)}


def import_times(build: str) -> dict[str, Any]:
    began = time.perf_counter()
    import pandas  # noqa: F401
    import sklearn.metrics  # noqa: F401

    between = time.perf_counter()
    package(build)
    return {"dependencies": between - began, "own": time.perf_counter() - between}


def fit_embeddings(build: str, file: str, method: str) -> dict[str, Any]:
    """The peers search their settings by five-fold cross-validation, on centred vectors of unit length."""
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, StandardScaler
    from sklearn.svm import SVC

    stored = np.load(file)
    peers = {
        "logistic": LogisticRegressionCV(Cs=[0.1, 1, 10, 100, 1000], max_iter=300),
        "svc": GridSearchCV(SVC(), {"C": [1, 10, 100]}),
    }
    estimator = (
        package(build).Classifier()
        if method == "hfm"
        else make_pipeline(StandardScaler(with_std=False), Normalizer(), peers[method])
    )
    seconds = least_seconds(lambda: estimator.fit(stored["train"], stored["train_labels"]), 1)
    return {"seconds": seconds, "accuracy": estimator.score(stored["test"], stored["test_labels"])}


def compare_on_embeddings(bench: Bench, name: str, file: Path) -> None:
    ours = bench.peer(fit_embeddings, bench.build, file, "hfm").json
    for method, peer in (("logistic", "LogisticRegressionCV"), ("svc", "a search over SVC")):
        theirs = bench.peer(fit_embeddings, bench.build, file, method).json
        bench.compare(f"fitting embeddings of {name}", ours["seconds"], theirs["seconds"], peer, 3)
        bench.figure(f"  accuracy, against its {100 * theirs['accuracy']:.1f}%", 100 * ours["accuracy"], "%")


def run(bench: Bench) -> None:
    digits, model, images = bench.data / "benchmark/digits", bench.work / "quick.hfm", bench.work / "images.npy"
    bench.hfm("train", digits / "train.tar", "--preset", "quick", "-o", model)
    pixels, _ = labelled_pixels(digits / "test.tar")
    np.save(images, np.resize(pixels, (LARGE, *pixels.shape[1:])))

    command = min(
        bench.hfm("classify", images, "--model", model, "-o", bench.work / "p.csv").json["seconds"] for _ in range(3)
    )
    python = bench.peer(predict, bench.build, model, images, LARGE, 3).json["seconds"]
    bench.compare(f"predict, {LARGE:,} images", python, command, "the command by its own clock", 0.95)
    for threads in (1, 2):
        one = bench.peer(predict, bench.build, model, images, 1, 2000, threads=threads).json["seconds"]
        theirs = bench.peer(torch_one_image, images, threads=threads).json["seconds"]
        bench.compare(f"predict, one image, {threads} threads", one, theirs, "the small CNN", 2)
    imports = min((bench.peer(import_times, bench.build).json for _ in range(3)), key=lambda times: float(times["own"]))
    bench.figure("import hfm, beside its dependencies' time", imports["own"] / imports["dependencies"], most=0.1)
