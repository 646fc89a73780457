"""The `network` parameter gives what the command's --network does."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import hfm

onnx = pytest.importorskip("onnx")
BUILD = Path(__file__).resolve().parents[2] / "build"


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """The means of random rectified filters."""
    if not (os.environ.get("HFM_OPENVINO") or (BUILD / "openvino").is_dir()):
        pytest.skip("OpenVINO is not installed")
    helper, real = onnx.helper, onnx.TensorProto.FLOAT
    weights = np.random.default_rng(0).normal(size=(48, 1, 7, 7)).astype(np.float32)
    steps = [("Conv", ["x", "w"], ["sums"]), ("Relu", ["sums"], ["planes"]), ("GlobalAveragePool", ["planes"], ["y"])]
    graph = helper.make_graph(
        [helper.make_node(*step) for step in steps],
        "filters",
        [helper.make_tensor_value_info("x", real, [1, 1, 24, 24])],
        [helper.make_tensor_value_info("y", real, [1, 48, 1, 1])],
        [onnx.numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, {"hfm.mean": "0.5", "hfm.std": "0.25"})
    path = tmp_path_factory.mktemp("network") / "filters.onnx"
    onnx.save(model, path)
    return path


def test_a_classifier_keeps_its_network_in_files_and_pickles(network, examples, unseen, tmp_path):
    model = clone(hfm.Classifier(network=network)).fit(*examples)
    assert model.score(*unseen) > 0.9
    model.save(tmp_path / "model.hfm")
    for copy in (hfm.load(tmp_path / "model.hfm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(unseen[0]), model.predict(unseen[0]))
        assert Path(copy.network).name == "filters.onnx"


def test_features_are_the_commands(command, network, folder, tmp_path):
    command("extract", folder, "--network", network, "--set=pretrained.crop=0.5", "-o", tmp_path)
    features = hfm.Features(network=network, settings={"pretrained.crop": 0.5}).fit_transform(folder)
    np.testing.assert_array_equal(features, np.load(tmp_path / "features-00000.npy")[:, 0, 0])


def test_the_functions_measure_its_features(network, unseen):
    images, labels = unseen
    features = hfm.Features(network=network).fit_transform(images)
    assert hfm.annd(images, labels, network=network).value == hfm.annd(features, labels).value
    assert hfm.similar(images, network=network).equals(hfm.similar(features))
    wrong = np.where(np.arange(len(labels)) == 4, 0, labels)
    assert hfm.audit(images, wrong, network=network).labels["id"].iloc[0] == 4
    with pytest.raises(hfm.InputError, match="holds vectors"):
        hfm.Features(network=network).fit(features)
