"""Opens a model's file as the estimator of its kind."""

import os
from pathlib import Path

from hfm import _native
from hfm._classifier import Classifier
from hfm._detector import Detector
from hfm._estimator import stored_classes
from hfm._features import Features
from hfm._source import PathLike


def load(path: PathLike) -> Classifier | Detector | Features:
    """Open a model that the command or an estimator's ``save`` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Classifier, Detector or Features
        Fitted, with the model's settings and seed as its parameters. A model without a head gives `Features`.
        A pretrained network runs from the model itself; only fitting anew needs the file that ``network`` names.
        Labels that the command stored are integers if all of them spell one, and otherwise text.
    """
    data = Path(path).read_bytes()
    model = _native.Model(data, os.fspath(path))
    kind = Detector if model.is_detector() else Classifier if model.has_head() else Features
    estimator = kind(random_state=model.seed())._adopt(model, None if kind is Features else stored_classes(model, data))
    if name := model.network_name():
        head = {key: value for key, value in estimator.settings_.items() if key.startswith("head.")}
        return estimator.set_params(settings=head, network=f"{name}.onnx")
    return estimator.set_params(settings=dict(estimator.settings_))
