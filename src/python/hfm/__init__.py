"""Recognise and find objects from a few examples, on CPUs, with scikit-learn's conventions."""

from hfm._annd import Annd, annd
from hfm._audit import Audit, audit, similar
from hfm._classifier import Classifier
from hfm._detector import Detector
from hfm._features import Features
from hfm._loading import load
from hfm._native import InputError
from hfm._native import version as __version__
from hfm._readers import FeatureFolder, Sweep, read_features, read_sweep
from hfm._source import Source

__all__ = [
    "Annd",
    "Audit",
    "Classifier",
    "Detector",
    "FeatureFolder",
    "Features",
    "InputError",
    "Source",
    "Sweep",
    "__version__",
    "annd",
    "audit",
    "load",
    "read_features",
    "read_sweep",
    "similar",
]
