"""Turns whatever users pass as X into a source that the library reads."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from hfm import _native

PathLike: TypeAlias = str | os.PathLike[str]
# An array or tensor of images, a list of arrays, Pillow images or paths, N×D vectors, a path, or a Source.
Data: TypeAlias = Any


class Source:
    """Anything that the command reads: folders, archives, lists, tables, arrays or extracted features.

    It can be passed as ``X``, and then brings its own labels and groups. Images are read as they are needed, so it
    may be larger than the memory.

    Parameters
    ----------
    *paths : str or path
        Braces and globs are expanded.
    labels, label_pattern, group_pattern, path_column, label_column, root, ignore_columns, max_unreadable
        As the command's options of the same names.

    Attributes
    ----------
    ids, labels : ndarray of str
        One for each item, in the order of all results. An item without a label has the empty one.
    """

    def __init__(
        self,
        *paths: PathLike,
        labels: PathLike | None = None,
        label_pattern: str | None = None,
        group_pattern: str | None = None,
        path_column: str | None = None,
        label_column: str | None = None,
        root: PathLike | None = None,
        ignore_columns: Iterable[str] = (),
        max_unreadable: float = 0.01,
    ) -> None:
        self._paths = [os.fspath(path) for path in paths]
        self._options = {
            "labels": labels and os.fspath(labels),
            "label_pattern": label_pattern,
            "group_pattern": group_pattern,
            "path_column": path_column,
            "label_column": label_column,
            "root": root and os.fspath(root),
            "ignore_columns": [str(name) for name in ignore_columns],
            "max_unreadable": max_unreadable,
        }
        self._native = _native.Source.from_paths(self._paths, self._options, 0)

    @property
    def ids(self) -> NDArray[np.object_]:
        return np.array(self._native.ids(), dtype=object)

    @property
    def labels(self) -> NDArray[np.object_]:
        return np.array(self._native.labels(), dtype=object)

    def __len__(self) -> int:
        return len(self._native)

    def __repr__(self) -> str:
        return f"<hfm.Source of {len(self)} items in {', '.join(self._paths)}>"

    def __getstate__(self) -> tuple[list[str], dict[str, Any]]:
        return self._paths, self._options

    def __setstate__(self, state: tuple[list[str], dict[str, Any]]) -> None:
        self._paths, self._options = state
        self._native = _native.Source.from_paths(self._paths, self._options, 0)


def threads_for(n_jobs: int | None) -> int:
    """0 stands for OpenMP's setting, which threadpoolctl and joblib's workers limit."""
    return 0 if n_jobs is None else int(effective_n_jobs(n_jobs))


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_pillow_image(value: object) -> bool:
    return hasattr(value, "getbands")


def _pixels(image: Any) -> NDArray[Any]:
    if _is_pillow_image(image):
        from PIL import ImageOps  # Whoever has such an image has Pillow.

        image = ImageOps.exif_transpose(image)
        if "transparency" in image.info or image.mode in ("LA", "PA", "La", "RGBa"):
            image = image.convert("RGBA")
        elif image.mode not in ("L", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
            image = image.convert("L" if image.mode == "1" else "RGB")
    return np.asarray(without_tensor(image))


def without_tensor(value: Any) -> Any:
    """A tensor as the array that shares its memory. NumPy has no bfloat16, so that one type is copied."""
    if not (hasattr(value, "detach") and hasattr(value, "numpy")):
        return value
    return (value.float() if "bfloat16" in str(value.dtype) else value).detach().numpy()


def _items(X: Data) -> Sequence[Any] | None:
    """The images or paths of a list, a Series, a flat array, or the one column that a pipeline selects."""
    if getattr(X, "shape", ())[1:] == (1,) and not hasattr(X, "tocsr"):
        X = np.asarray(X)[:, 0]
    if isinstance(X, pd.Series):
        X = X.to_numpy()
    if not (isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)) or len(X) == 0:
        return None
    first = X[0]
    return list(X) if _is_path(first) or _is_pillow_image(first) or np.ndim(without_tensor(first)) >= 2 else None


def image_source(X: Data, threads: int) -> _native.Source | None:
    """The source for X, unless X is a table of numbers in memory."""
    if isinstance(X, Source):
        return X._native
    if _is_path(X):
        return Source(X)._native
    X = without_tensor(X)
    if getattr(X, "ndim", 0) >= 3 and not hasattr(X, "tocsr"):
        return _native.Source.from_array(np.asarray(X), [], False, threads)
    if _is_pillow_image(X):
        raise _native.InputError("X is one image; pass a list of them, such as [image]")
    items = _items(X)
    if items is None:
        return None
    paths = [os.fspath(item) for item in items if _is_path(item)]
    if len(paths) == len(items):
        return _native.Source.from_files(paths, threads)
    if paths:
        raise _native.InputError("X mixes paths and images in memory; pass one kind")
    return _native.Source.from_arrays([_pixels(item) for item in items], threads)


def vector_source(values: NDArray[Any], columns: Iterable[str], threads: int) -> _native.Source:
    return _native.Source.from_array(values, list(columns), True, threads)


def any_source(X: Data, threads: int) -> _native.Source:
    source = image_source(X, threads)
    return vector_source(check_array(without_tensor(X)), [], threads) if source is None else source


def item_ids(X: Data, source: _native.Source) -> NDArray[Any]:
    """What tables call the items: a pandas index, the names of files, or the rows' numbers."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return np.asarray(X.index)
    items = _items(X)
    from_files = isinstance(X, Source) or _is_path(X) or (items is not None and _is_path(items[0]))
    return np.array(source.ids(), dtype=object) if from_files else np.arange(len(source))


def with_labels(
    source: _native.Source,
    names: Sequence[str] = (),
    codes: ArrayLike = (),
    groups: ArrayLike | None = None,
    max_unreadable: float | None = None,
) -> _native.Source:
    """The source with the labels `names[codes]`, and with groups. Where those are empty, it keeps its own."""
    group_codes, distinct = pd.factorize(np.asarray([] if groups is None else without_tensor(groups)))
    return source.relabelled(
        list(names),
        np.ascontiguousarray(codes, dtype=np.int64),
        ["", *map(str, range(len(distinct)))],  # A missing value is no group.
        np.ascontiguousarray(group_codes + 1, dtype=np.int64),
        source.max_unreadable() if max_unreadable is None else max_unreadable,
    )
