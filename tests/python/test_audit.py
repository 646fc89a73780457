"""`audit` and `similar`, on planted answers and against the command."""

import numpy as np
import pandas as pd
import pytest

import hfm


def test_an_audit_finds_what_was_planted_as_the_command_does(command, tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(150) % 3
    X = random.normal(size=(150, 40)) + 2 * random.normal(size=(3, 40))[y]
    y[7] = 0
    X[20] = X[11]
    other = np.vstack([random.normal(size=(5, 40)), X[33]])
    found = hfm.audit(pd.DataFrame(X, index=[f"row{i}" for i in range(150)]), y * 10, against=other)
    assert found.labels.iloc[0][["id", "label", "suggested", "flagged"]].tolist() == ["row7", 0, 10, True]
    assert found.duplicates[["id", "other_id"]].to_numpy().tolist() == [["row11", "row20"]]
    assert found.leaks[["id", "other_id"]].to_numpy().tolist() == [["row33", 5]]
    assert sorted(found.outliers["id"]) == sorted(found.labels["id"])

    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", y)
    command("audit", tmp_path / "x.npy", "--labels", tmp_path / "y.npy", "-o", tmp_path / "audit")
    pd.testing.assert_frame_equal(hfm.audit(X, y).labels, pd.read_csv(tmp_path / "audit/labels.csv"), check_dtype=False)


def test_an_audit_of_files_names_and_shows_them(folder, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"\x89PNG broken")
    paths = sorted(folder.glob("*/*.png"))
    found = hfm.audit([*paths, paths[0], tmp_path / "broken.png"])
    assert found.outliers.iloc[0][["id", "kind"]].tolist() == [str(tmp_path / "broken.png"), "unreadable"]
    assert str(paths[0]) in found.duplicates["id"].tolist()
    assert "data:image/" in found._repr_html_()


@pytest.mark.parametrize("alone", [False, True])
def test_similar_is_exact(alone):
    X = np.random.default_rng(1).normal(size=(60, 9))
    table = hfm.similar(X, None if alone else X, np.arange(60) % 2, top=3)
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    nearest = distances.argsort(axis=1)[:, int(alone) :][:, :3].ravel()
    assert table["other_id"].tolist() == nearest.tolist()
    assert table["other_label"].tolist() == (nearest % 2).tolist()
    np.testing.assert_allclose(table["distance"], distances[table["id"], nearest], atol=1e-3)
