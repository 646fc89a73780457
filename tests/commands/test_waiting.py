"""Threads that have nothing to do must not keep a busy machine's cores."""

import os
import re
import subprocess

import pytest


@pytest.mark.parametrize(
    ("chosen", "spins"),
    [({}, 2000), ({"GOMP_SPINCOUNT": "7"}, 7), ({"OMP_WAIT_POLICY": "passive"}, 0)],
)
def test_threads_soon_sleep_unless_the_user_chooses(hfm, chosen, spins):
    plain = {name: value for name, value in os.environ.items() if name not in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")}
    environment = plain | chosen | {"OMP_DISPLAY_ENV": "verbose"}
    shown = subprocess.run(hfm.command("config"), env=environment, capture_output=True, text=True, check=True).stderr
    found = re.search(r"GOMP_SPINCOUNT = '(\d+)'", shown)
    if found is None:
        pytest.skip("this is not GCC's OpenMP runtime")
    assert int(found[1]) == spins
