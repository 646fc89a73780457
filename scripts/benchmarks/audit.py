"""hfm audit beside cleanlab, and hfm similar beside FAISS's exact search."""

import csv
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.annd import clusters
from benchmarks.harness import Bench

NEIGHBOURS = 10


def faiss_similar(queries_file: str, points_file: str, output: str) -> dict[str, Any]:
    import faiss

    start = time.perf_counter()
    queries, points = (np.load(file).astype(np.float32, copy=False) for file in (queries_file, points_file))
    _, nearest = faiss.knn(queries, points, NEIGHBOURS)
    np.save(output, nearest)
    return {"seconds": time.perf_counter() - start}


def cleanlab_scores(points_file: str, labels_file: str, output: str) -> dict[str, Any]:
    """Five folds of a logistic regression, whose penalty is chosen as a user would, by the held-out likelihood."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    start = time.perf_counter()
    points, labels = np.load(points_file), np.load(labels_file)
    points = points - points.mean(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    tried = [
        cross_val_predict(LogisticRegression(C=inverse, max_iter=1000), points, labels, cv=5, method="predict_proba")
        for inverse in (1, 3, 10, 30, 100)
    ]
    best = max(tried, key=lambda shares: float(np.log(shares[np.arange(len(labels)), labels]).mean()))
    find_label_issues(labels, best, n_jobs=1)
    np.save(output, 1 - get_label_quality_scores(labels, best))
    return {"seconds": time.perf_counter() - start}


def column(table: Path, name: str) -> list[int]:
    with table.open(newline="") as file:
        return [int(row[name]) for row in csv.DictReader(file)]


def against_faiss(bench: Bench) -> None:
    queries, ours_file, theirs_file = (bench.work / name for name in ("queries.npy", "similar.csv", "nearest.npy"))
    for asked, count, dimensions, dtype in (
        (10_000, 100_000, 128, "float32"),
        (5000, 50_000, 512, "float32"),
        (2000, 20_000, 4096, "uint8"),
    ):
        points = clusters(bench.work, count + asked, dimensions, dtype)[0]
        values = np.load(points)
        np.save(queries, values[:asked])
        np.save(points, values[asked:])
        ours = bench.hfm("similar", queries, "--in", points, "--top", NEIGHBOURS, "-o", ours_file, repeats=2)
        theirs = bench.peer(faiss_similar, queries, points, theirs_file)
        # FAISS rounds its distances more, which swaps a few neighbours.
        if np.mean(np.load(theirs_file).ravel() == column(ours_file, "other_id")) < 0.99:
            raise RuntimeError("hfm and FAISS give different neighbours")
        name = f"similar, {asked:,} in {count:,} x {dimensions:,} {dtype}"
        bench.compare(name, ours.seconds, theirs.json["seconds"], "FAISS", None if bench.avx2 else 2)


def against_cleanlab(bench: Bench) -> None:
    """Classes that overlap, in 512 features of falling variance, as those of a pretrained network are."""
    count, wrong = 3000, 150
    points, labels, scores = (bench.work / f"{name}.npy" for name in ("points", "labels", "scores"))
    for classes, spread in (10, 0.17), (100, 0.3):
        random = np.random.default_rng(1)
        given = np.arange(count) % classes
        values = spread * random.normal(size=(classes, 512))[given] + random.normal(size=(count, 512))
        np.save(points, (values * np.arange(1, 513) ** -0.3).astype(np.float32))
        changed = random.permutation(count)[:wrong]
        given[changed] = (given[changed] + random.integers(1, classes, wrong)) % classes
        np.save(labels, given)
        ours = bench.hfm("audit", points, "--labels", labels, "-o", bench.work / "audit", repeats=2)
        theirs = bench.peer(cleanlab_scores, points, labels, scores)
        bench.compare(
            f"audit, {count:,} x 512 in {classes} classes", ours.seconds, theirs.json["seconds"], "cleanlab", 3
        )
        suspects = column(bench.work / "audit/labels.csv", "id")[:wrong], np.argsort(-np.load(scores))[:wrong]
        precision, peer_precision = (float(np.isin(each, changed).mean()) for each in suspects)
        bench.figure(
            "  precision among the most suspect, with cleanlab's as the target",
            precision,
            least=round(peer_precision, 3),
        )


def run(bench: Bench) -> None:
    against_faiss(bench)
    against_cleanlab(bench)
