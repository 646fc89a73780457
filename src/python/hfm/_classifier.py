"""Learns classes from a few examples of each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from hfm import _native
from hfm._estimator import Estimator, RandomState
from hfm._labels import labelled
from hfm._source import Data, PathLike, Source, any_source, item_ids


class Classifier(ClassifierMixin, Estimator):
    """Classifies images or vectors, as ``hfm train`` and ``hfm classify`` do.

    Parameters
    ----------
    preset : str, default="default"
        The settings to start from, as the command's ``--preset``.
    settings : dict, optional
        Changes to them, such as ``{"views.rotate": 30}``. ``hfm config`` lists them all.
    network : str or path, optional
        A pretrained network in ONNX, in place of layers that are learned. ``python -m hfm.export`` writes one.
    random_state : int, RandomState or None, default=1
        The seed of all random choices, as the command's ``--seed``.
    n_jobs : int, optional
        The number of threads. By default OpenMP's, which threadpoolctl and joblib limit.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    settings_ : dict
        Every setting, with those that were chosen from the data filled in.
    measures_ : dict
        What ``hfm train --json`` prints, such as ``estimated_accuracy``, ``estimate_low`` and ``estimate_high``.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        settings: Mapping[str, Any] | None = None,
        network: PathLike | None = None,
        random_state: RandomState = 1,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(preset, settings=settings, random_state=random_state, n_jobs=n_jobs)
        self.network = network

    def fit(
        self, X: Data, y: ArrayLike | None = None, groups: ArrayLike | None = None, clutter: Data = None
    ) -> "Classifier":
        """Learn from examples.

        Parameters
        ----------
        X : images or vectors
            An array or CPU tensor of N×H×W, N×H×W×C or N×C×H×W numbers; a list of arrays, Pillow images or paths, of
            any sizes; N×D vectors, as an array or DataFrame; or a `Source` or its path. Arrays are not copied.
        y : array-like of shape (n_samples,), optional
            The labels. A path or a `Source` may bring its own.
        groups : array-like of shape (n_samples,), optional
            Items of one group, such as the frames of one film, are held out together in the estimate.
        clutter : images, optional
            Photographs to lay cut-outs over, as the command's ``--clutter``.

        Returns
        -------
        self
        """
        source = self._source(X, fitting=True)
        if y is None and not any(source.labels()):
            raise _native.InputError("Classifier requires y to be passed, but the target y is None")
        source, classes = labelled(source, y, groups)
        photographs = None if clutter is None else any_source(clutter, self._threads())
        model = self._train(source, self.network, photographs)
        return self._adopt(model, classes)

    def predict(self, X: Data) -> NDArray[Any]:
        """Give each item its likeliest label.

        Parameters
        ----------
        X : images or vectors

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        found = _native.answers(self._model(), self._source(X, fitting=False), 1, self._threads())
        return np.asarray(self.classes_[self._places[found["labels"][:, 0]]])

    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """Give the probability of every class, calibrated on the examples that training held out.

        Parameters
        ----------
        X : images or vectors

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns are those of ``classes_``.
        """
        probabilities = self._by_class(X, probabilities=True)
        probabilities /= probabilities.sum(axis=1, keepdims=True)  # In double precision too, as metrics demand.
        return probabilities

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """Give the head's score for every class. Higher is surer.

        Parameters
        ----------
        X : images or vectors

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            With two classes, of shape (n_samples,): the second one's lead over the first.
        """
        scores = self._by_class(X, probabilities=False)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def answers(self, X: Data, top: int = 1) -> pd.DataFrame:
        """Give the command's table of predictions.

        Parameters
        ----------
        X : images or vectors
        top : int, default=1
            How many classes to name for each item.

        Returns
        -------
        DataFrame
            ``id, label, score, probability, novelty`` (higher is stranger), then ``label_2, probability_2`` and so on.
        """
        if top < 1:
            raise _native.InputError(f"top must be at least 1, not {top}")
        model, source = self._model(), self._source(X, fitting=False)
        found = _native.answers(model, source, top, self._threads())
        labels, probabilities = self.classes_[self._places[found["labels"]]], found["probabilities"]
        table = {"id": item_ids(X, source), "label": labels[:, 0], "score": found["score"]}
        table |= {"probability": probabilities[:, 0], "novelty": found["novelty"]}
        for place in range(1, labels.shape[1]):
            table |= {f"label_{place + 1}": labels[:, place], f"probability_{place + 1}": probabilities[:, place]}
        return pd.DataFrame(table)

    def _by_class(self, X: Data, *, probabilities: bool) -> NDArray[np.float64]:
        found = _native.class_scores(self._model(), self._source(X, fitting=False), probabilities, self._threads())
        return found[:, np.argsort(self._places)].astype(np.float64)

    def score(self, X: Data, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : images or vectors
        y : array-like of shape (n_samples,), optional
            The true labels. A path or a `Source` may bring its own.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        float
        """
        if y is not None:
            return float(super().score(X, y, sample_weight))
        source = X if isinstance(X, Source) else Source(X)
        if not all(source.labels):
            raise _native.InputError(f"{source} has items without a label; pass y")
        answers = np.array(self._classes.names)[np.searchsorted(self.classes_, self.predict(source))]
        return float(accuracy_score(source.labels, answers, sample_weight=sample_weight))
