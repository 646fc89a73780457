"""`train` with no options on 10,000 small photographs, the most that it fits exactly."""

from benchmarks.harness import Bench
from benchmarks.real_images import judge


def run(bench: Bench) -> None:
    judge(bench, "cifar", 0.78)
