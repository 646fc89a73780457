"""The library knows labels as text. This keeps their Python values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from hfm import _native
from hfm._source import with_labels, without_tensor


@dataclass(frozen=True)
class Classes:
    """Sorted labels as Python has them, each with its text."""

    values: NDArray[Any]
    names: list[str]

    @classmethod
    def of_values(cls, values: NDArray[Any]) -> "Classes":
        names = [_native.normalized_label(value if isinstance(value, bytes) else str(value)) for value in values]
        first_with: dict[str, Any] = {}
        for value, name in zip(values, names, strict=True):
            if not name:
                raise _native.InputError(f"{value!r} stands for a missing label; leave such items out")
            if first_with.setdefault(name, value) != value:
                raise _native.InputError(f"the labels {first_with[name]!r} and {value!r} are both read as '{name}'")
        return cls(values, names)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Classes":
        """Labels from a file are integers if all of them spell one, and otherwise text."""
        if names and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
            return cls.of_values(np.unique([int(name) for name in names]))
        ordered = sorted(names)
        return cls(np.array(ordered, dtype=object), ordered)

    def places(self, names: Sequence[str]) -> NDArray[np.intp]:
        place_of = {name: place for place, name in enumerate(self.names)}
        return np.array([place_of[name] for name in names], dtype=np.intp)

    def values_of(self, names: Sequence[str]) -> NDArray[Any]:
        """None stands for the empty label."""
        if all(names):
            return self.values[self.places(names)]
        value_of = dict(zip(self.names, self.values, strict=True))
        return np.array([value_of.get(name) for name in names], dtype=object)


def labelled(
    source: _native.Source, y: ArrayLike | None, groups: ArrayLike | None = None
) -> tuple[_native.Source, Classes]:
    """The source with the labels y, or without y with its own."""
    if y is None:
        classes = Classes.of_names(list(set(source.labels()) - {""}))
        return source if groups is None else with_labels(source, groups=groups), classes
    flat = column_or_1d(without_tensor(y), warn=True)
    assert_all_finite(flat, input_name="y")
    check_classification_targets(flat)
    values, codes = np.unique(flat, return_inverse=True)
    classes = Classes.of_values(values)
    return with_labels(source, classes.names, codes, groups), classes
