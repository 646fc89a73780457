"""How hard a data set is to classify."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from hfm import _native
from hfm._display import framed
from hfm._estimator import Estimator, RandomState, assignments, seed_of
from hfm._features import measuring_model
from hfm._labels import labelled
from hfm._source import Data, PathLike, any_source, item_ids, threads_for


@dataclass(frozen=True, repr=False, eq=False)
class Annd:
    """The Average Nearest Neighbour Descriptor of a data set. In a notebook it shows as the command's report.

    Attributes
    ----------
    value, low, high : float
        The measure, from 0 for classes that lie apart to about ``measures["chance"]``, and its bounds.
    hardness : DataFrame
        Each point's own ANND and its nearest point of another class, the hardest first.
    curve : DataFrame
        The accuracy of a nearest-neighbour classifier that keeps ``size`` of these same points.
    confusion : DataFrame or None
        How each class's neighbours divide among the classes. None for very many classes.
    measures : dict
        All that the command's ``--json`` holds.
    """

    value: float
    low: float
    high: float
    hardness: pd.DataFrame
    curve: pd.DataFrame
    confusion: pd.DataFrame | None
    measures: dict[str, Any]
    _statement: str
    _page: str

    def __repr__(self) -> str:
        return f"<ANND {self.value:.6f} ({self._statement}) of {self.measures['points']} points>"

    def _repr_html_(self) -> str:
        return framed(self._page)


def annd(
    X: Data,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    model: Estimator | None = None,
    layer: int | None = None,
    network: PathLike | None = None,
    metric: Literal["euclidean", "cosine"] = "euclidean",
    standardize: bool = False,
    tolerance: float = 0.001,
    sample: int | None = None,
    random_state: RandomState = 1,
    n_jobs: int | None = None,
) -> Annd:
    """Measure how hard images or vectors are to classify.

    Parameters
    ----------
    X : images or vectors
        See `Classifier.fit`.
    y : array-like of shape (n_samples,), optional
        The labels. A path or a `Source` may bring its own.
    groups : array-like of shape (n_samples,), optional
        A point's own group is left out of its neighbours.
    model : fitted estimator of hfm, optional
        Measure its features, and not the pixels.
    layer : int, optional
        The model's layer. By default the one that its head reads.
    network : str or path, optional
        A pretrained network in ONNX, in place of a model.
    metric : {"euclidean", "cosine"}, default="euclidean"
    standardize : bool, default=False
        Give every feature mean 0 and variance 1 first.
    tolerance : float, default=0.001
        The most by which the value may be off. 0 is exact, as are sets of up to 10,000 points.
    sample : int, optional
        Estimate from this many query points, with a 95% interval.
    random_state : int, RandomState or None, default=1
        It draws the sample.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    Annd
    """
    threads = threads_for(n_jobs)
    source, classes = labelled(any_source(X, threads), y, groups)
    settings = {"metric": metric, "standardize": standardize, "tolerance": tolerance, "sample": sample or 0}
    native = measuring_model(model, network, source, threads)
    found = _native.annd(source, native, layer, list(assignments(settings)), seed_of(random_state), threads)
    ids, labels = item_ids(X, source), classes.values_of(source.labels())
    hardness = {
        "id": ids[found["point"]],
        "label": labels[found["point"]],
        "hardness": found["hardness"],
        "nearest_other_id": ids[found["nearest_other"]],
        "nearest_other_label": labels[found["nearest_other"]],
        "nearest_other_distance": found["distance"],
    }
    names, shares, measures = classes.values_of(found["labels"]), found["confusion"], found["measures"]
    return Annd(
        value=measures["annd"],
        low=measures["low"],
        high=measures["high"],
        hardness=pd.DataFrame(hardness),
        curve=pd.DataFrame({name: found[name] for name in ("size", "accuracy", "low", "high")}),
        confusion=pd.DataFrame(shares.reshape(len(names), -1), index=names, columns=names) if len(shares) else None,
        measures=measures,
        _statement=found["statement"],
        _page=found["page"],
    )
