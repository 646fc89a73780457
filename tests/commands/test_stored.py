"""What earlier releases wrote opens whole. The name of each folder of `stored/` begins with its release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import bytes_in, features_in, rows_of

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def assert_same_but_for_rounding(table, stored_table):
    new, old = rows_of(table), rows_of(stored_table)
    scores = [[float(row.pop("score")) for row in rows] for rows in (new, old)]
    assert len(old) >= 3
    assert all(row.pop(column, "") == "" for row in new for column in ("probability", "novelty"))
    assert new == old
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize("name", ["default", "bax2007", "floats"])
def test_a_model_gives_its_features_and_predictions(hfm, stored, tmp_path, name):
    source = [stored / "images.zip", "--model", stored / f"{name}.hfm"]
    hfm("extract", *source, "-o", tmp_path / "features")
    np.testing.assert_equal(features_in(tmp_path / "features"), features_in(stored / f"{name}-features"))
    assert hfm("annd", stored / f"{name}-features")["annd"] == hfm("annd", *source)["annd"]
    hfm("classify", *source, "-o", tmp_path / "predictions.csv")
    assert_same_but_for_rounding(tmp_path / "predictions.csv", stored / f"{name}.csv")


def test_a_detector_gives_its_finds(hfm, stored, tmp_path):
    hfm("detect", stored / "images.zip", "--model", stored / "detector.hfm", "-o", tmp_path / "finds.csv")
    assert_same_but_for_rounding(tmp_path / "finds.csv", stored / "detector.csv")


def test_a_sweep_keeps_its_cells(hfm, stored):
    sweep = stored / "sweep"
    release = json.loads((sweep / "plan.json").read_text())["version"]
    results, cells = rows_of(sweep / "results.csv"), bytes_in(sweep / "cells")
    words = ["run", stored / "job.toml", "-o", sweep]
    for _ in range(2):
        assert hfm("status", sweep)["releases"] == {release: 2}
        assert hfm(*words, "--merge")["releases"] == {release: 2}
    assert rows_of(sweep / "results.csv") == [row | {"release": release} for row in results]
    assert f"2 of the cells come from hfm {release}" in (sweep / "report.html").read_text()
    assert hfm.run(*words, "--merge", "--set", "views.count=31").stdout.startswith("0 of 2 cells done")

    reply = hfm(*words)
    assert (reply["computed"], reply["superseded"]) == (2, {release: 2})
    assert hfm(*words)["computed"] == 0
    hfm(*words, "-o", stored / "fresh")
    assert rows_of(sweep / "results.csv") == rows_of(stored / "fresh/results.csv")
    assert cells.items() < bytes_in(sweep / "cells").items()
    assert rows_of(sweep / f"results-{release}.csv") == results
