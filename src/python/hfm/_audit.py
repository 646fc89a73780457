"""Wrong labels, copies and outliers in a data set, and the nearest neighbours of items."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hfm import _native
from hfm._display import framed
from hfm._estimator import Estimator, RandomState, seed_of
from hfm._features import measuring_model
from hfm._labels import labelled
from hfm._source import Data, PathLike, any_source, item_ids, threads_for, with_labels


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """The findings of `audit`, as the command's tables. In a notebook it shows as the command's report.

    An item's ``id`` is its pandas index, the name of its file, or its row's number.

    Attributes
    ----------
    labels : DataFrame
        Every labelled item, the most suspect first: ``id, label, suggested, suspicion, flagged``.
    duplicates, leaks : DataFrame
        Pairs of copies: ``id, other_id, distance, group``. For leaks, ``other_id`` is of the other split.
    outliers : DataFrame
        Every item, the unreadable and the blank first and then the strangest: ``id, score, flagged, kind, reason``.
    measures : dict
        The counts of the findings, and the ANND.
    """

    labels: pd.DataFrame
    duplicates: pd.DataFrame
    leaks: pd.DataFrame
    outliers: pd.DataFrame
    measures: dict[str, Any]
    _page: str

    def __repr__(self) -> str:
        counts = (self.labels["flagged"].sum(), len(self.duplicates), len(self.leaks), self.outliers["flagged"].sum())
        return "<Audit: {} likely wrong labels, {} pairs of duplicates, {} leaks, {} outliers>".format(*counts)

    def _repr_html_(self) -> str:
        return framed(self._page)


def _pairs(found: dict[str, Any], ids: NDArray[Any], other_ids: NDArray[Any]) -> pd.DataFrame:
    named = {"id": ids[found["item"]], "other_id": other_ids[found["other"]]}
    return pd.DataFrame(named | {"distance": found["distance"], "group": found["group"]})


def audit(
    X: Data,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    against: Data = None,
    model: Estimator | None = None,
    layer: int | None = None,
    network: PathLike | None = None,
    random_state: RandomState = 1,
    n_jobs: int | None = None,
) -> Audit:
    """Look for wrong labels, duplicates, leaks and outliers among images or vectors.

    Parameters
    ----------
    X : images or vectors
        See `Classifier.fit`.
    y : array-like of shape (n_samples,), optional
        The labels. A path or a `Source` may bring its own.
    groups : array-like of shape (n_samples,), optional
        A label is judged by the items of other groups alone.
    against : images or vectors, optional
        Another split, in which copies of X are sought.
    model : fitted estimator of hfm, optional
        Compare images by its features. By default an HFM is learned on the spot.
    layer : int, optional
        The model's layer. By default the one that its head reads.
    network : str or path, optional
        A pretrained network in ONNX, in place of a model.
    random_state : int, RandomState or None, default=1
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    Audit
    """
    threads = threads_for(n_jobs)
    source, classes = labelled(any_source(X, threads), y, groups)
    source = with_labels(source, max_unreadable=1)  # Unreadable images are among the findings.
    other = None if against is None else any_source(against, threads)
    native = measuring_model(model, network, source, threads)
    found = _native.audit(source, other, native, layer, seed_of(random_state), threads)
    ids, labels = item_ids(X, source), classes.values_of(source.labels())
    verdicts = {
        "id": ids[found["item"]],
        "label": labels[found["item"]],
        "suggested": classes.values_of(found["classes"])[found["suggested"]],
        "suspicion": found["suspicion"],
        "flagged": found["flagged"].astype(bool),
    }
    outliers = pd.DataFrame(found["outliers"], columns=["id", "score", "flagged", "kind", "reason"])
    return Audit(
        labels=pd.DataFrame(verdicts),
        duplicates=_pairs(found["duplicates"], ids, ids),
        leaks=_pairs(found["leaks"], ids, ids if other is None else item_ids(against, other)),
        outliers=outliers.assign(id=ids[outliers["id"].to_numpy(dtype=np.intp)]),
        measures=found["measures"],
        _page=found["page"],
    )


def similar(
    queries: Data,
    X: Data = None,
    y: ArrayLike | None = None,
    *,
    top: int = 5,
    model: Estimator | None = None,
    layer: int | None = None,
    network: PathLike | None = None,
    metric: Literal["euclidean", "cosine"] = "euclidean",
    random_state: RandomState = 1,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Find the exact nearest neighbours of images or vectors.

    Parameters
    ----------
    queries : images or vectors
        See `Classifier.fit`.
    X : images or vectors, optional
        The collection to search. By default each query is compared with the other queries.
    y : array-like of shape (n_samples,), optional
        The collection's labels.
    top : int, default=5
        The number of neighbours of each query.
    model : fitted estimator of hfm, optional
        Compare images by its features. By default an HFM is learned on the spot.
    layer : int, optional
        The model's layer. By default the one that its head reads.
    network : str or path, optional
        A pretrained network in ONNX, in place of a model.
    metric : {"euclidean", "cosine"}, default="euclidean"
    random_state : int, RandomState or None, default=1
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    DataFrame
        ``id, rank, other_id, other_label, distance``. An id is a pandas index, a file's name, or a row's number.
    """
    threads = threads_for(n_jobs)
    asked = any_source(queries, threads)
    collection, classes = labelled(asked if X is None else any_source(X, threads), y)
    native = measuring_model(model, network, asked if collection.holds_vectors() else collection, threads)
    found = _native.similar(asked, collection, native, layer, top, metric, X is None, seed_of(random_state), threads)
    table = {
        "id": item_ids(queries, asked)[found["query"]],
        "rank": found["rank"],
        "other_id": item_ids(queries if X is None else X, collection)[found["item"]],
        "other_label": classes.values_of(collection.labels())[found["item"]],
        "distance": found["distance"],
    }
    return pd.DataFrame(table)
