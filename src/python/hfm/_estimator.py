"""What the three estimators share: settings, reading X, and the model's file."""

import io
import json
import numbers
import os
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from hfm import _native
from hfm._labels import Classes
from hfm._source import Data, PathLike, image_source, threads_for, vector_source, with_labels, without_tensor

RandomState = int | np.random.RandomState | None
LABELS_MEMBER = "python-labels.json"


def seed_of(random_state: RandomState) -> int:
    if isinstance(random_state, numbers.Integral) and random_state >= 0:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def assignments(settings: Mapping[str, Any] | None, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Settings as `--set` takes them. Sections may be nested, as in a TOML file."""
    for key, value in (settings or {}).items():
        if isinstance(value, Mapping):
            yield from assignments(value, f"{prefix}{key}.")
        else:
            yield prefix + key, ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def stored_classes(model: _native.Model, data: bytes) -> Classes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if LABELS_MEMBER not in archive.namelist():
            return Classes.of_names(model.labels())
        stored = json.loads(archive.read(LABELS_MEMBER))
    return Classes.of_values(np.array(stored["values"], dtype=stored["dtype"]))


class Estimator(BaseEstimator):
    def __init__(
        self,
        preset: str = "default",
        *,
        settings: Mapping[str, Any] | None = None,
        random_state: RandomState = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.preset = preset
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and single settings too, so that a search can vary any of them.

        Parameters
        ----------
        **params
            Parameters of the estimator, or settings such as ``views__rotate=30`` or ``**{"views.rotate": 30}``.

        Returns
        -------
        self
        """
        single = {key: params.pop(key) for key in list(params) if "." in key or "__" in key}
        super().set_params(**params)
        if single:
            changes = {key.removeprefix("settings__").replace("__", "."): value for key, value in single.items()}
            self.settings = {key: value for key, value in (self.settings or {}).items() if key not in changes} | changes
        return self

    def save(self, path: PathLike) -> None:
        """Write the model as the command's own file, which `hfm.load` opens too.

        Parameters
        ----------
        path : str or path
            The file appears whole or not at all, and replaces one of that name.
        """
        data = self._model().to_bytes()
        classes: Classes | None = getattr(self, "_classes", None)
        if classes is not None and not _same_labels(classes, Classes.of_names(classes.names)):
            buffer = io.BytesIO(data)
            values = [value.decode() if isinstance(value, bytes) else value for value in classes.values.tolist()]
            with zipfile.ZipFile(buffer, "a") as archive:
                text = json.dumps({"dtype": classes.values.dtype.str, "values": values}, default=str)
                archive.writestr(zipfile.ZipInfo(LABELS_MEMBER), text)
            data = buffer.getvalue()
        _native.write_file(os.fspath(path), data)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _model(self) -> _native.Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self.model_

    def _threads(self) -> int:
        return threads_for(self.n_jobs)

    def _train(
        self, source: _native.Source, network: PathLike | None, clutter: _native.Source | None, *last: tuple[str, str]
    ) -> _native.Model:
        settings, path = [*assignments(self.settings), *last], os.fspath(network or "")
        model, measures = _native.train(
            source, self.preset, settings, path, clutter, seed_of(self.random_state), self._threads()
        )
        self._keep_measures(measures, depth=4)
        return model

    def _source(self, X: Data, *, fitting: bool) -> _native.Source:
        source = image_source(X, self._threads())
        if source is None:
            if not fitting and self._model().vector_length() is None:
                raise _native.InputError("X is 2-D, but the model reads images; for one image, pass [X]")
            values = validate_data(self, without_tensor(X), reset=fitting)
            return vector_source(values, getattr(self, "feature_names_in_", []), self._threads())
        if fitting:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
            return source
        # Each item has a row in the result, so none may be left out.
        return with_labels(source, max_unreadable=0) if source.max_unreadable() > 0 else source

    def _adopt(self, model: _native.Model, classes: Classes | None = None) -> Self:
        """Sets the fitted attributes."""
        self.model_ = model
        self.settings_ = {
            f"{section}.{name}": value for section, values in model.settings().items() for name, value in values.items()
        }
        if (length := model.vector_length()) is not None:
            self.n_features_in_ = length
        if columns := model.vector_columns():
            self.feature_names_in_ = np.array(columns, dtype=object)
        if classes is not None:
            self._classes = classes
            self._places = classes.places(model.labels())  # Of the model's labels, in classes_.
            self.classes_ = classes.values
        return self

    def _keep_measures(self, measures: dict[str, Any], depth: int = 3) -> None:
        self.measures_ = measures
        if measures["unreadable"] > 0:
            warnings.warn(f"{measures['unreadable']} unreadable images were left out", UserWarning, stacklevel=depth)


def _same_labels(one: Classes, other: Classes) -> bool:
    return [(type(value), value) for value in one.values.tolist()] == [
        (type(value), value) for value in other.values.tolist()
    ]
