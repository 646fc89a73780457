"""Sweeps: shared stages, balance between ranks, planning, and a rerun with nothing to do."""

import json
import shutil
from pathlib import Path

from benchmarks.harness import Bench, Run

HEADS = ["tvtu", "cvtu", "rbf", "ldf", "kernel"]
SIZES = [250, 500, 1000, 2000]


def write_job(bench: Bench, name: str, sweep: dict[str, list[int] | list[str]], repeats: int = 1) -> Path:
    objects = bench.data / "benchmark/objects"
    lines = ['task = "classify"', 'preset = "bax2007"', f"repeats = {repeats}"]
    lines += [f"data.{part} = {json.dumps(str(objects / f'{part}.tar'))}" for part in ("train", "test")]
    lines += [f'sweep."{key}" = {json.dumps(values)}' for key, values in sweep.items()]
    job = bench.work / f"{name}.toml"
    job.write_text("\n".join(lines))
    return job


def run_afresh(bench: Bench, job: Path, threads: int, ranks: int = 1) -> Run:
    shutil.rmtree(job.with_suffix(""), ignore_errors=True)
    return bench.hfm("run", job, "-o", job.with_suffix(""), threads=threads, ranks=ranks)


def cell_apart(bench: Bench, head: str, size: int) -> float:
    objects, model = bench.data / "benchmark/objects", bench.work / "apart.hfm"
    settings = ["--preset", "bax2007", "--set", f"head.kind={head}", "--set", f"views.count={size}"]
    training = bench.hfm("train", objects / "train.tar", "-o", model, *settings)
    return training.seconds + bench.hfm("classify", objects / "test.tar", "--model", model).seconds


def without_peer(bench: Bench, job: Path, cells: int) -> None:
    folder = job.with_suffix("")
    bench.figure(f"status, {cells:,} cells", bench.hfm("status", folder, repeats=2).seconds, "s")
    words: list[object] = [
        bench.build / "bin/hfm",
        "submit",
        "--dry-run",
        "--json",
        "--",
        "run",
        job,
        "-o",
        bench.work / "submitted",
    ]
    bench.figure(f"submit --dry-run, {cells:,} cells", bench.process(words, threads=2).seconds, "s")


def run(bench: Bench) -> None:
    job = write_job(bench, "heads", {"head.kind": HEADS, "views.count": SIZES})
    together = run_afresh(bench, job, threads=2).seconds
    apart = sum(cell_apart(bench, head, size) for head in HEADS for size in SIZES)
    bench.compare("sweep: 5 heads by 4 sizes", together, apart, "train and classify of each cell", 3)
    bench.figure("sweep: the same again", bench.hfm("run", job, "-o", job.with_suffix("")).seconds, "s", most=1)
    without_peer(bench, job, len(HEADS) * len(SIZES))

    job = write_job(bench, "uneven", {"layer2.planes": [8, 16, 32, 64], "views.count": [100, 500, 2000]}, repeats=3)
    one, two = (run_afresh(bench, job, threads=1, ranks=ranks).seconds for ranks in (1, 2))
    bench.compare("sweep: 36 uneven cells on two ranks", two, one, "one", 1.8)

    job = write_job(bench, "grid", {"layer2.planes": list(range(1, 101)), "views.count": list(range(100, 200))})
    bench.figure("sweep: planning 10,000 cells", bench.hfm("run", job, "--dry-run").seconds, "s", most=2)
    bench.hfm("run", job, "--shard", "1/10000", "-o", job.with_suffix(""))
    without_peer(bench, job, 10_000)
