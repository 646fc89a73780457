"""Finds and names objects in scenes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hfm import _native
from hfm._display import Picture
from hfm._estimator import Estimator, RandomState, assignments, seed_of
from hfm._labels import Classes, labelled
from hfm._source import Data, PathLike, any_source, without_tensor

Targets: TypeAlias = Sequence[Mapping[str, Any]] | PathLike


class Detections(TypedDict):
    boxes: NDArray[np.float32]
    labels: NDArray[Any]
    scores: NDArray[np.float32]


def _has_boxes(y: object) -> bool:
    return isinstance(y, str | os.PathLike) or isinstance(next(iter(y), None), Mapping)  # type: ignore[call-overload]


def _box_table(targets: Sequence[Mapping[str, Any]]) -> tuple[NDArray[np.float64], Classes]:
    """A row for each box: its image, its corners, the number of its label, `iscrowd` and `difficult`."""
    rows, labels = [], []
    for image, target in enumerate(targets):
        boxes = np.asarray(without_tensor(target["boxes"]), dtype=float)
        if boxes.size == 0:
            continue
        zeros = np.zeros(len(boxes), dtype=int)
        names = np.asarray(without_tensor(target.get("labels", zeros + 1)))
        flags = [np.asarray(without_tensor(target.get(key, zeros))) for key in ("iscrowd", "difficult")]
        if boxes.shape[1:] != (4,) or any(each.shape != zeros.shape for each in (names, *flags)):
            raise _native.InputError(f"targets[{image}] must have N×4 boxes, and N of labels and of any flags")
        rows.append(np.column_stack([zeros + image, boxes, zeros, *flags]))
        labels.append(names)
    if not rows:
        raise _native.InputError("the targets hold no box")
    table = np.concatenate(rows)
    values, table[:, 5] = np.unique(np.concatenate(labels), return_inverse=True)
    return table, Classes.of_values(values)


class Detector(Estimator):
    """Finds and names objects, as ``hfm train --detector`` and ``hfm detect`` do.

    Parameters
    ----------
    preset : str, default="default"
        The settings to start from, as the command's ``--preset``.
    settings : dict, optional
        Changes to them. ``hfm config --detector`` lists them all.
    threshold : float, optional
        The least score of a detection. By default each class has the one that training chose.
    scales : tuple of float, optional
        The least and the greatest size to search, as multiples of the trained one. By default training's.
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
        What ``hfm train --json`` prints, such as ``estimated_mean_average_precision`` and the thresholds.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        settings: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        scales: tuple[float, float] | None = None,
        random_state: RandomState = 1,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(preset, settings=settings, random_state=random_state, n_jobs=n_jobs)
        self.threshold = threshold
        self.scales = scales

    def fit(
        self, X: Data, y: Targets | ArrayLike | None = None, groups: ArrayLike | None = None, clutter: Data = None
    ) -> "Detector":
        """Learn from scenes with boxes, or from images of single objects.

        Parameters
        ----------
        X : images
            See `Classifier.fit`.
        y : list of dict, path, or array-like, optional
            For scenes, as in torchvision: a dict for each, with ``boxes`` (N×4: left, top, right and bottom, in
            pixels), ``labels``, and optionally ``iscrowd`` and ``difficult``. Or the path of a file or folder of
            boxes. For images of single objects, their labels.
        groups : array-like of shape (n_samples,), optional
            Images of one group are held out together in the estimate.
        clutter : images, optional
            Photographs to lay single objects over.

        Returns
        -------
        self
        """
        source, truth = self._source(X, fitting=True), None
        if y is not None and _has_boxes(y):
            truth, classes = self._truth(source, y, for_training=True)
            source = labelled(source, None, groups)[0]
        else:
            source, classes = labelled(source, y, groups)  # type: ignore[arg-type]
        photographs = None if clutter is None else any_source(clutter, self._threads())
        model, measures = _native.train_detector(
            source,
            _native.Recipe(self.preset, list(assignments(self.settings)), True),
            truth,
            photographs,
            seed_of(self.random_state),
            self._threads(),
        )
        self._keep_measures(measures)
        return self._adopt(
            model, classes if classes is not None and classes.names else Classes.of_names(model.labels())
        )

    def predict(self, X: Data) -> list[Detections]:
        """Search images.

        Parameters
        ----------
        X : images

        Returns
        -------
        list of dict
            For each image, the ``boxes`` (N×4 corners), ``labels`` and ``scores`` of its detections, surest first.
        """
        source = self._source(X, fitting=False)
        found = _native.detect(self._model(), source, self.threshold, self._scales(), None, self._threads())
        labels, ends = self.classes_[self._places[found["labels"]]], found["ends"].tolist()
        return [
            {"boxes": found["boxes"][begin:end], "labels": labels[begin:end], "scores": found["scores"][begin:end]}
            for begin, end in zip([0, *ends], ends, strict=False)
        ]

    def evaluate(self, X: Data, y: Targets) -> dict[str, Any]:
        """Compare the detections with the true boxes.

        Parameters
        ----------
        X : images
        y : list of dict, or path
            The true boxes, as for `fit`.

        Returns
        -------
        dict
            What ``hfm detect --truth --json`` prints.
        """
        source = self._source(X, fitting=False)
        truth, _ = self._truth(source, y, for_training=False)
        return dict(
            _native.detect(self._model(), source, self.threshold, self._scales(), truth, self._threads())["measures"]
        )

    def score(self, X: Data, y: Targets) -> float:
        """Measure the mean average precision at an IoU of 0.5.

        Parameters
        ----------
        X : images
        y : list of dict, or path
            The true boxes, as for `fit`.

        Returns
        -------
        float
        """
        return float(self.evaluate(X, y)["mean_average_precision"])

    def draw(self, image: Any) -> Picture:
        """Draw the detections in one image.

        Parameters
        ----------
        image : array, tensor, Pillow image or path

        Returns
        -------
        Picture
            It shows in a notebook, and its ``png`` is the content of a file.
        """
        source = self._source([image], fitting=False)
        return Picture(_native.draw(self._model(), source, self.threshold, self._scales(), self._threads()))

    def _scales(self) -> str:
        return "" if self.scales is None else ":".join(map(str, self.scales))

    def _truth(self, source: _native.Source, y: Any, *, for_training: bool) -> tuple[_native.Truth, Classes | None]:
        if isinstance(y, str | os.PathLike):
            return _native.Truth.from_file(source, os.fspath(y), for_training, self._threads()), None
        if len(y) != len(source):
            raise _native.InputError(f"there are {len(source)} images, but {len(y)} targets")
        table, classes = _box_table(y)
        return _native.Truth.from_table(source, table, classes.names, self._threads()), classes
