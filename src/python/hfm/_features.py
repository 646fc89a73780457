"""The network's features, for any other estimator."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from hfm import _native
from hfm._estimator import Estimator, RandomState, seed_of
from hfm._source import Data, PathLike


class Features(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Learns the layers of an HFM from images, without labels, and gives their activities as N×D vectors.

    Vectors pass through as they are.

    Parameters
    ----------
    preset : str, default="default"
        The settings to start from, as the command's ``--preset``.
    settings : dict, optional
        Changes to them, such as ``{"layer2.planes": 64}``. ``hfm config`` lists them all.
    layer : int, optional
        The layer to give, where 0 is the pixels. By default the last.
    network : str or path, optional
        A pretrained network in ONNX, in place of layers that are learned. ``python -m hfm.export`` writes one.
    random_state : int, RandomState or None, default=1
        The seed of all random choices, as the command's ``--seed``.
    n_jobs : int, optional
        The number of threads. By default OpenMP's, which threadpoolctl and joblib limit.

    Attributes
    ----------
    settings_ : dict
        Every setting, with those that were chosen from the data filled in.
    shape_ : tuple of int
        The planes, height and width that each vector holds.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        settings: Mapping[str, Any] | None = None,
        layer: int | None = None,
        network: PathLike | None = None,
        random_state: RandomState = 1,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(preset, settings=settings, random_state=random_state, n_jobs=n_jobs)
        self.layer = layer
        self.network = network

    def fit(self, X: Data, y: ArrayLike | None = None) -> "Features":
        """Learn the layers.

        Parameters
        ----------
        X : images or vectors
            See `Classifier.fit`.
        y : ignored

        Returns
        -------
        self
        """
        source = self._source(X, fitting=True)
        if source.holds_vectors() and self.network is None:
            return self._adopt(_native.vector_model(source, seed_of(self.random_state)))
        return self._adopt(self._train(source, self.network, None, ("head.kind", "none")))

    def transform(self, X: Data) -> NDArray[np.float32]:
        """Compute the features.

        Parameters
        ----------
        X : images or vectors

        Returns
        -------
        ndarray of shape (n_samples, n_features), float32
        """
        return _native.extract(self._model(), self._source(X, fitting=False), self.layer, self._threads())

    @property
    def shape_(self) -> tuple[int, ...]:
        return tuple(self._model().shape(self.layer))

    @property
    def _n_features_out(self) -> int:
        return int(np.prod(self.shape_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def measuring_model(
    model: Estimator | None, network: PathLike | None, source: _native.Source, threads: int
) -> _native.Model | None:
    """What the `model` and `network` of a function choose. A network's mapping of values is to suit `source`."""
    if network is None:
        return None if model is None else model._model()
    if model is not None:
        raise _native.InputError("pass model or network, not both")
    return _native.train(source, "default", [("head.kind", "none")], os.fspath(network), None, 1, threads)[0]
