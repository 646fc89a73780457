"""What the benchmarks share: running hfm and its peers as whole processes, and printing the comparison."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).resolve().parents[1]

# What holds hfm and every peer's libraries to AVX2.
AVX2 = {
    "HFM_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
}


@dataclass
class Run:
    seconds: float  # Of the whole process.
    megabytes: float  # The peak of its largest rank.
    json: dict[str, Any]


@dataclass
class Bench:
    build: Path
    data: Path  # The public data sets.
    work: Path  # Scratch space, best on a RAM disk.
    avx2: bool = False
    missed: list[str] = field(default_factory=list)

    def process(self, command: list[object], threads: int, ranks: int = 1) -> Run:
        """Runs a command that prints one JSON object."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
        environment |= {"OMP_NUM_THREADS": str(threads), "PYTHONPATH": str(SCRIPTS)} | (AVX2 if self.avx2 else {})
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
        if ranks == threads == 1:  # Or a thread that writes files would get a core of its own.
            launcher = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        peak = self.work / "peak"
        words = ["time", "-f", "%M", "-o", str(peak), *launcher, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")
        return Run(seconds, int(peak.read_text()) / 1000, json.loads(done.stdout.splitlines()[-1]))

    def hfm(self, *words: object, threads: int = 2, ranks: int = 1, repeats: int = 1) -> Run:
        """The fastest of `repeats` runs."""
        command = [self.build / "bin/hfm", *words, "--json", "--force"]
        return min((self.process(command, threads, ranks) for _ in range(repeats)), key=lambda run: run.seconds)

    def peer(self, function: Callable[..., dict[str, Any]], *words: object, threads: int = 2) -> Run:
        """Calls a module's function with strings in a new process. It imports its own libraries and times itself."""
        code = f"import json, sys, {function.__module__} as m; print(json.dumps(m.{function.__name__}(*sys.argv[1:])))"
        return self.process([sys.executable, "-c", code, *words], threads)

    def compare(self, name: str, ours: float, theirs: float, peer: str, target: float | None = None) -> None:
        """Prints two times in seconds, and their ratio."""
        ratio = theirs / ours
        self._print(name, f"{ours:.3g} s against {theirs:.3g} s for {peer}: {ratio:.1f} times", ratio, target, None)

    def compare_processes(self, name: str, ours: float, theirs: Run, peer: str, target: float) -> None:
        """For an input so small that starting is most of the work, on both sides."""
        self.compare(name, ours, theirs.seconds, f"{peer} as a whole process", target)
        self.compare("  by the peer's own clock, without its imports", ours, theirs.json["seconds"], peer)

    def figure(
        self, name: str, value: float, unit: str = "", least: float | None = None, most: float | None = None
    ) -> None:
        self._print(name, f"{value:.4g} {unit}".strip() if value < 1e4 else f"{value:,.0f} {unit}", value, least, most)

    def _print(self, name: str, text: str, value: float, least: float | None, most: float | None) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        target = f"at least {least}" if least is not None else f"at most {most}" if most is not None else ""
        verdict = f"  [{target}: {'met' if met else 'MISSED'}]" if target else ""
        print(f"{name:<60} {text}{verdict}", flush=True)
        if not met:
            self.missed.append(name)
