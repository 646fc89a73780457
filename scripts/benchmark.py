#!/usr/bin/env python3
"""Times hfm beside its peers, and checks the targets for speed and memory. See docs/performance.md."""

import argparse
import importlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import SCRIPTS, Bench


def main() -> int:
    modules = sorted(path.stem for path in (SCRIPTS / "benchmarks").glob("*.py") if "\ndef run(" in path.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(modules)} (all)")
    parser.add_argument("--avx2", action="store_true", help="hold hfm and the peers to AVX2")
    parser.add_argument("--build", type=Path, default=SCRIPTS.parent / "build", help="the build folder")
    parser.add_argument("--data", type=Path, default=os.environ.get("HFM_DATA"), help="the public data ($HFM_DATA)")
    parser.add_argument("--work", type=Path, default="/dev/shm", help="where to put up to 8 GB of scratch files")
    options = parser.parse_args()
    if options.data is None:
        parser.error("name the public data with --data or HFM_DATA")
    if unknown := set(options.parts) - set(modules):
        parser.error(f"there is no part {unknown.pop()}")

    targets = ["hfm_program", "forward_benchmark", "kernel_benchmark"]
    subprocess.run(["cmake", "--build", options.build, "--target", *targets], check=True, stdout=subprocess.DEVNULL)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    missed: list[str] = []
    for part in options.parts or modules:
        with tempfile.TemporaryDirectory(dir=options.work, prefix="hfm-benchmark-") as work:
            bench = Bench(options.build.resolve(), options.data.resolve(), Path(work), options.avx2, missed)
            instructions = bench.hfm("doctor").json["instruction_set"]
            print(f"\n{part}, on {processor[1] if processor else 'this processor'} with {instructions}", flush=True)
            importlib.import_module(f"benchmarks.{part}").run(bench)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
