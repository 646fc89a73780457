"""The commands that have no peer, on a small and a large input, and the kernels' share of the peak."""

from benchmarks.harness import Bench
from benchmarks.network import benchmark_images, in_memory

# Multiplications and additions in one image of bax2007: cells x planes x weights, in each layer.
# Sliding sums make fewer, so the share counts the work done, not the instructions.
OPERATIONS = 2 * (64 * 64 * 6 * 25 + 32 * 32 * 32 * 150)


def run(bench: Bench) -> None:
    train, work = bench.data / "benchmark/objects/train.tar", bench.work
    model = work / "model.hfm"
    bench.hfm("train", train, "--preset", "bax2007", "-o", model)
    bench.figure("demo", bench.hfm("demo", "-o", work / "demo").seconds, "s", most=15)
    commands: dict[str, list[object]] = {
        "config": ["config"],
        "doctor": ["doctor"],
        "inspect, with an image": ["inspect", model, bench.data / "orl/s1/1.pgm", "-o", work / "pictures"],
    }
    for size in (100, 20_000):
        commands[f"synth views, {size:,}"] = ["synth", "views", train, "--count", size, "-o", work / "views.tar"]
        commands[f"synth scenes, {size // 20:,}"] = [
            "synth",
            "scenes",
            train,
            "--count",
            size // 20,
            "-o",
            work / "scenes.tar",
        ]
        commands[f"synth toy, {50 * size:,}"] = [
            "synth",
            "toy",
            "spiral",
            "--points",
            50 * size,
            "-o",
            work / "toy.csv",
        ]
    for name, words in commands.items():
        bench.figure(name, bench.hfm(*words, repeats=2).seconds, "s")

    kernels = bench.process([bench.build / "bin/kernel_benchmark"], threads=1).json
    for kind in ("bytes", "floats"):
        bench.figure(f"peak of one core, {kind}", kernels[f"peak_{kind}"] / 1e9, "GOP/s")
        bench.figure(f"products of {kind}, share of the peak", 100 * kernels[kind] / kernels[f"peak_{kind}"], "%")
    rate = 1000 / in_memory(bench, model, benchmark_images(bench, 2000)) * OPERATIONS
    bench.figure("bax2007 forward pass, share of the peak for bytes", 100 * rate / kernels["peak_bytes"], "%")
