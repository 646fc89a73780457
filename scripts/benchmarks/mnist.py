"""The default preset on a large set: all of MNIST."""

from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    def part(name: str) -> list[object]:
        folder = bench.data / "mnist"
        return [folder / f"{name}-images-idx3-ubyte.gz", "--labels", folder / f"{name}-labels-idx1-ubyte.gz"]

    model = bench.work / "mnist.hfm"
    trained = bench.hfm("train", *part("train"), "-o", model)
    bench.figure("train on 60,000 digits", trained.seconds, "s")
    bench.figure("its memory", trained.megabytes, "MB", most=4000)
    bench.figure("its own estimate of accuracy", trained.json["estimated_accuracy"])
    accuracy = bench.hfm("classify", *part("t10k"), "--model", model).json["accuracy"]
    bench.figure("accuracy on 10,000 others", accuracy, least=0.992)
