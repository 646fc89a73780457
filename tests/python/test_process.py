"""The package shares its process with others."""

import logging
import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import hfm

# A call that takes minutes unless it is interrupted, on an array that takes no memory.
LONG_CALL = """
import numpy as np, hfm
X = np.random.default_rng(0).integers(0, 256, (8, 64, 64), dtype=np.uint8)
model = hfm.Classifier("bax2007", settings={"views.count": 8, "learn.rounds": 1}).fit(X, [0, 1] * 4)
print("ready", flush=True)
try:
    model.predict(np.broadcast_to(X[0], (20_000_000, 64, 64)))
except KeyboardInterrupt:
    print("interrupted", len(model.predict(X)))
"""


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_long_call_shows_progress_on_a_terminal_and_stops_on_ctrl_c():
    terminal, its_end = pty.openpty()
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    with subprocess.Popen(
        [sys.executable, "-c", LONG_CALL], stdout=subprocess.PIPE, stderr=its_end, env=environment
    ) as child:
        os.close(its_end)
        shown = b""
        while b"classifying images" not in shown:
            shown += os.read(terminal, 1000)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].split() == [b"ready", b"interrupted", b"8"]


def test_other_threads_run_meanwhile(examples, small):
    model = hfm.Classifier(**small, n_jobs=1).fit(*examples)
    many = np.broadcast_to(examples[0][0], (40000, 32, 32))
    worker = threading.Thread(target=model.predict, args=(many,))
    worker.start()
    turns = 0
    while worker.is_alive():
        worker.join(0.001)
        turns += 1
    assert turns > 20


def test_threads_and_workers_of_every_kind_give_the_same_scores(examples, small):
    estimator = hfm.Classifier(**small, n_jobs=2)
    expected = estimator.fit(*examples).decision_function(examples[0])
    with ThreadPoolExecutor(2) as threads:
        for scores in threads.map(estimator.decision_function, [examples[0]] * 4):
            np.testing.assert_equal(scores, expected)
    with multiprocessing.get_context("fork").Pool(1) as forked:
        np.testing.assert_equal(forked.apply_async(estimator.decision_function, (examples[0],)).get(120), expected)
    alone = cross_val_score(estimator, *examples, cv=2)
    np.testing.assert_equal(cross_val_score(estimator, *examples, cv=2, n_jobs=2), alone)


def test_n_jobs_and_threadpoolctl_set_the_threads():
    code = """
import os, numpy as np, hfm, threadpoolctl
X, y = np.random.default_rng(0).normal(size=(300, 4)), np.arange(300) % 2
def new_threads(**options):
    before = len(os.listdir("/proc/self/task"))
    hfm.annd(X, y, **options)
    return len(os.listdir("/proc/self/task")) - before
with threadpoolctl.threadpool_limits(1, "openmp"):
    print(new_threads())
with threadpoolctl.threadpool_limits(3, "openmp"):
    print(new_threads(n_jobs=1), new_threads(), new_threads(n_jobs=5))
"""
    assert python(code) == ["0", "0", "2", "2"]


def test_notes_go_to_logging_and_nothing_to_the_streams(examples, small, caplog, capfd):
    with caplog.at_level(logging.INFO, "hfm"):
        hfm.Classifier(**small).fit(np.kron(examples[0], np.ones((2, 2), np.uint8)), examples[1])
    assert any("64×64" in record.message for record in caplog.records if record.name == "hfm")
    assert capfd.readouterr() == ("", "")


def test_unreadable_training_images_are_a_warning(folder, small, tmp_path):
    (tmp_path / "list.csv").write_text(
        "path,label\nmissing.png,class0\n" + "".join(f"{path},{path.parent.name}\n" for path in folder.glob("*/*.png"))
    )
    source = hfm.Source(tmp_path / "list.csv", max_unreadable=0.1)
    with pytest.warns(UserWarning, match="1 unreadable"):
        model = hfm.Classifier(**small).fit(source)
    with pytest.raises(ValueError, match=r"missing\.png"):
        model.predict(source)


def test_no_mpi_is_loaded():
    assert "hfm/_native" in Path("/proc/self/maps").read_text()
    assert "libmpi" not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("imports", ["torch, hfm", "hfm, torch"])
def test_pytorch_in_either_order(imports):
    pytest.importorskip("torch")
    code = f"""
import {imports}
X = torch.randn(400, 300, generator=torch.Generator().manual_seed(0))
y = torch.arange(400) % 2
X[:, :20] += 3 * y[:, None]
before = X @ X.T
print(hfm.Classifier().fit(X[:300], y[:300]).score(X[300:], y[300:].numpy()), torch.equal(before, X @ X.T))
"""
    assert python(code) == ["1.0", "True"]
