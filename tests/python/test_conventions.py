"""scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import hfm


@parametrize_with_checks([hfm.Classifier(), hfm.Features()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_pickle_answers_alike_and_a_clone_is_unfitted(examples, unseen, small):
    model = hfm.Classifier(**small).fit(*examples)
    np.testing.assert_equal(pickle.loads(pickle.dumps(model)).predict_proba(unseen[0]), model.predict_proba(unseen[0]))
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "classes_")


def test_a_search_varies_single_settings_through_a_pipeline(examples, unseen, small):
    pipeline = make_pipeline(hfm.Features(**small), LogisticRegression())
    grid = {"features__layer2.planes": [4, 8], "features__layer1__sigma": [1.5]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(*examples)
    best = search.best_estimator_[0]
    assert best.shape_[0] == best.settings_["layer2.planes"] == search.best_params_["features__layer2.planes"]
    assert best.settings_["layer1.sigma"] == 1.5
    assert small["settings"]["layer2.planes"] == 16
    assert search.score(*unseen) > 0.9


@pytest.mark.parametrize(
    "names", [[10, 2, -1], ["10", "2", "1"], ["cat", "Käse", "a,b"], [1.0, 2.0, 30.0], np.array([3, 1, 2], np.uint8)]
)
def test_labels_keep_their_values_through_a_file(names, tmp_path):
    X, y = np.repeat(np.eye(3), 4, axis=0) + np.arange(12)[:, None] / 100, np.repeat(names, 4)
    model = hfm.Classifier().fit(X, y)
    assert model.predict(X).dtype == y.dtype
    model.save(tmp_path / "m.hfm")
    answers = hfm.load(tmp_path / "m.hfm").predict(X).tolist()
    assert [(type(answer), answer) for answer in answers] == [(type(label), label) for label in y.tolist()]
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


def test_labels_that_would_merge_or_vanish_are_refused():
    with pytest.raises(ValueError, match="both read as 'a'"):
        hfm.Classifier().fit(np.eye(4), ["a", "a ", "b", "b"])
    with pytest.raises(ValueError, match="missing label"):
        hfm.Classifier().fit(np.eye(4), ["a", "", "b", "b"])


def test_groups_keep_the_estimate_honest():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X, y = random.normal(size=(60, 20))[groups] + random.normal(0, 0.05, (300, 20)), groups % 2
    assert hfm.Classifier().fit(X, y).measures_["estimated_accuracy"] > 0.95
    assert (
        hfm.Classifier().fit(X, y, groups=[f"film {group}" for group in groups]).measures_["estimated_accuracy"] < 0.8
    )


def test_a_data_frames_model_serves_the_command(command, tmp_path):
    frame = pd.DataFrame(np.repeat(np.eye(3), 5, axis=0) + np.arange(15)[:, None] / 100, columns=["p", "q", "r"])
    labels = np.repeat(["x", "y", "z"], 5)
    hfm.Classifier().fit(frame, labels).save(tmp_path / "m.hfm")
    frame[["r", "p", "q"]].assign(label=labels).to_csv(tmp_path / "t.csv", index=False)
    assert command("classify", tmp_path / "t.csv", "--model", tmp_path / "m.hfm")["accuracy"] == 1
    assert list(hfm.load(tmp_path / "m.hfm").feature_names_in_) == ["p", "q", "r"]
