"""Reads what the command wrote."""

import contextlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hfm import _native
from hfm._display import framed
from hfm._labels import Classes
from hfm._source import PathLike, Source


class FeatureFolder(NamedTuple):
    """What ``hfm extract`` wrote.

    Attributes
    ----------
    features : ndarray of shape (n_samples, n_features)
        The numbers as they are stored, as bytes or floats.
    ids, labels : ndarray of shape (n_samples,)
        An image without a label has None.
    shape : tuple of int
        The planes, height and width that each row holds.
    scale : float
        The factor that turns the stored numbers into activities, as `Features.transform` gives them.
    """

    features: NDArray[Any]
    ids: NDArray[np.object_]
    labels: NDArray[Any]
    shape: tuple[int, ...]
    scale: float


def read_features(folder: PathLike) -> FeatureFolder:
    """Read a folder that ``hfm extract`` wrote into memory.

    Parameters
    ----------
    folder : str or path

    Returns
    -------
    FeatureFolder
    """
    manifest = json.loads((Path(folder) / "manifest.json").read_text())
    source = Source(folder)
    labels = source._native.labels()
    classes = Classes.of_names(list(set(labels) - {""}))
    features = source._native.vector_bytes().view(manifest["dtype"]).reshape(len(source), -1)
    return FeatureFolder(features, source.ids, classes.values_of(labels), tuple(manifest["shape"]), manifest["scale"])


@dataclass(frozen=True, eq=False)
class Sweep:
    """What ``hfm run`` wrote. In a notebook it shows as the sweep's report.

    Attributes
    ----------
    results : DataFrame
        A row for each finished cell.
    summary : DataFrame
        A row for each combination of settings, over its seeds and folds.
    folder : Path
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    folder: Path

    def _repr_html_(self) -> str:
        report = self.folder / "report.html"
        return framed(report.read_text(errors="replace")) if report.exists() else str(self.summary.to_html())


def _table(path: Path) -> pd.DataFrame:
    header, *rows = _native.read_rows(os.fspath(path))
    table = pd.DataFrame(rows, columns=header)
    for name in header:
        with contextlib.suppress(ValueError):
            table[name] = pd.to_numeric(table[name])
    return table


def read_sweep(folder: PathLike) -> Sweep:
    """Read the tables of a sweep.

    Parameters
    ----------
    folder : str or path
        The output of ``hfm run``.

    Returns
    -------
    Sweep
    """
    return Sweep(_table(Path(folder) / "results.csv"), _table(Path(folder) / "summary.csv"), Path(folder))
