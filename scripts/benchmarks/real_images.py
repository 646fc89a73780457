"""`train` with no options on real tasks: its accuracy, and whether its estimate holds."""

import math

from benchmarks.harness import Bench

LEAST_ACCURACY = {"caltech": 0.66, "steel": 0.965, "solar": 0.83, "yale": 0.94}


def judge(bench: Bench, name: str, least: float) -> None:
    folder, model = bench.data / "field" / name, bench.work / "model.hfm"
    trained = bench.hfm("train", folder / "train.tar", "-o", model)
    tested = bench.hfm("classify", folder / "test.tar", "--model", model).json
    accuracy, low, high = tested["accuracy"], trained.json["estimate_low"], trained.json["estimate_high"]
    print(f"{name}: {trained.json['input']['choice']}; it estimated {low:.3f} to {high:.3f}")
    bench.figure(f"train on {name}", trained.seconds, "s")
    bench.figure(f"accuracy on {name}", accuracy, least=least)
    spread = math.sqrt(max(accuracy * (1 - accuracy), 1 / tested["images"]) / tested["images"])
    outside = max(low - accuracy, accuracy - high, 0) / spread
    bench.figure("  its distance from the estimate's interval", outside, "standard errors of the test", most=2)


def run(bench: Bench) -> None:
    for name, least in LEAST_ACCURACY.items():
        judge(bench, name, least)
