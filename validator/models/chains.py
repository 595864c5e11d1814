"""Steps that were saved apart, or in a dict, tuple or list, joined into one Pipeline without refitting."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder

from validator.errors import InputError
from validator.matrices import dense
from validator.models.steps import unwrapped, working_steps
from validator.schema.values import counted, listed

MOST_UNORDERED = 6
HOW_TO_ORDER = (
    "Save the steps that assign a row as one Pipeline, or as a list in their order, or give each with its own --model."
)


class InOrder(list[Any]):
    """Steps whose order the user has stated."""


@dataclass(frozen=True)
class Chain:
    """`names` are the columns that were saved beside steps that do not know them."""

    estimator: Any
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    label_encoders: tuple[tuple[str, Any], ...] = ()


class InPlace(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A step that was applied to some of a table's columns, as in `rows[some] = scaler.transform(rows[some])`."""

    is_one_to_one, known_settings = True, ()

    def __init__(self, step: Any, some: list[str], names: list[str]) -> None:
        self.step, self.some, self.names = step, some, names
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        self.transformer_list = [("step", step)]
        self.levels = dict(zip(some, map(list, getattr(step, "categories_", ())), strict=False))

    def fit(self, rows: Any, target: Any = None) -> Self:
        self.step.fit(pd.DataFrame(rows).set_axis(self.names, axis=1)[self.some])
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.names if input_features is None else input_features

    def transform(self, rows: Any) -> pd.DataFrame:
        frame = pd.DataFrame(rows).set_axis(self.names, axis=1)
        return frame.assign(**dict(zip(self.some, dense(self.step.transform(frame[self.some])).T, strict=True)))


def _is_step(item: Any) -> bool:
    is_other = isinstance(item, pd.DataFrame | pd.Series | LabelEncoder)
    return not is_other and any(hasattr(item, name) for name in ("transform", "predict", "fit"))


def _is_names(item: Any) -> bool:
    is_sequence = isinstance(item, list | tuple | np.ndarray | pd.Index)
    return is_sequence and len(item) > 0 and all(isinstance(name, str) for name in item)


def _items(bundle: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """All that a bundle holds, at any depth. What holds no step stays whole."""
    if isinstance(bundle, Mapping | list | tuple) and not (_is_names(bundle) or _is_step(bundle)):
        pairs = bundle.items() if isinstance(bundle, Mapping) else ((key, item) for item in bundle)
        found = [each for name, item in pairs for each in _items(item, str(name))]
        if any(_is_step(item) or _is_names(item) or isinstance(item, LabelEncoder) for _, item in found):
            # As in a Pipeline's own steps, a name may stand beside its step.
            yield from (each for each in found if isinstance(bundle, Mapping) or not isinstance(each[1], str))
            return
    yield key, FunctionTransformer(bundle) if callable(bundle) and not _is_step(bundle) else bundle


def _name(step: Any) -> str:
    return " > ".join(type(each).__name__ for each in working_steps(step))


def _assigns(step: Any) -> bool:
    last = working_steps(unwrapped(step))[-1]
    return hasattr(last, "predict") or hasattr(last, "labels_") or hasattr(last, "fit_predict")


def _names_in(step: Any) -> list[str] | None:
    names = getattr(working_steps(step)[0], "feature_names_in_", None)
    return None if names is None else list(names)


def _width_in(step: Any) -> int | None:
    return getattr(working_steps(step)[0], "n_features_in_", None)


def _names_out(step: Any) -> list[str] | None:
    try:
        return list(step.get_feature_names_out())
    except (AttributeError, ValueError, TypeError):
        return None


def _misfit(first: Any, second: Any) -> str | None:
    """Why the first step's output cannot be what the second was fitted on."""
    given, width, wanted = _names_out(first), _width_in(second), _names_in(second)
    if given and width and len(given) != width:
        return f"{_name(first)} gives {counted(len(given), 'column')}, but {_name(second)} was fitted on {width}"
    if given and wanted and given != wanted and set(given) == set(wanted):
        return f"{_name(first)} and {_name(second)} were fitted on the same columns in different orders"
    return None


def _in_place(steps: list[Any]) -> list[Any]:
    """Each step that keeps its columns and knows only some of another step's names is applied to those."""
    names = max((_names_in(step) or [] for step in steps), key=len, default=[])
    # After a step that narrows the table, such as a selector, fewer names are no sign of that.
    narrowed = [set(_names_out(step) or ()) for step in steps if _names_in(step) == names]

    def is_partial(step: Any) -> bool:
        some = _names_in(step) or names
        return set(some) < set(names) and _names_out(step) == some and set(some) not in narrowed

    return [InPlace(step, _names_in(step) or [], names) if is_partial(step) else step for step in steps]


def _only_order(transformers: Sequence[Any], last: Any) -> list[Any]:
    """The one order in which the widths fit, and in which a step that knows the table's names comes first."""
    orders = [[*order, last] for order in permutations(transformers)] if len(transformers) <= MOST_UNORDERED else []
    changed = [name for step in transformers if isinstance(step, InPlace) for name in step.some]
    # Steps on separate columns give the same in any order.
    if len(orders) == 1 or (
        all(isinstance(step, InPlace) for step in transformers) and len(set(changed)) == len(changed)
    ):
        return [*transformers, last]
    orders = [order for order in orders if not any(_misfit(*pair) for pair in pairwise(order))]
    orders = [order for order in orders if _names_in(order[0])] or orders
    if len(orders) != 1:
        names = listed([_name(step) for step in transformers])
        raise InputError(
            f"It is unclear whether, and in which order, {names} come before {_name(last)}. {HOW_TO_ORDER}"
        )
    return orders[0]


def _ordered(bundle: Any, steps: list[Any], role: str) -> list[Any]:
    last = [step for step in steps if _assigns(step)]
    if len(last) != 1:
        held = listed([_name(step) for step in last or steps]) or "no fitted step"
        raise InputError(f"The {role} must have one step that assigns clusters, but it holds {held}. {HOW_TO_ORDER}")
    parts = [bundle, *bundle] if isinstance(bundle, InOrder) else [bundle]
    unordered = any(isinstance(part, Mapping) and sum(_is_step(item) for _, item in _items(part)) > 1 for part in parts)
    if unordered or steps[-1] is not last[0]:
        steps = _only_order([step for step in steps if step is not last[0]], last[0])
    if misfits := [misfit for pair in pairwise(steps) if (misfit := _misfit(*pair))]:
        raise InputError(f"The steps of the {role} do not fit together: {misfits[0]}. {HOW_TO_ORDER}")
    return steps


def _joined(steps: Sequence[Any]) -> Any:
    flat = [inner for step in steps for inner in working_steps(step)]
    for before, step in pairwise(steps):
        entry = working_steps(step)[0]
        if isinstance(entry, ColumnTransformer) and hasattr(before, "set_output"):
            before.set_output(transform="pandas")
        elif (
            "feature_names_in_" in vars(entry)
            and type(entry).__module__.startswith("sklearn.")
            and not isinstance(before, FunctionTransformer | InPlace)
        ):
            # Someone put names on the array between these two. It now passes as it is.
            del entry.feature_names_in_
    return steps[0] if len(steps) == 1 else make_pipeline(*flat)


def chained(bundle: Any, role: str) -> Chain:
    """It changes the steps, so they must be copies."""
    if _is_step(bundle) or not isinstance(bundle, Mapping | list | tuple):
        return Chain(bundle)
    items = list(_items(bundle))
    steps = _ordered(bundle, _in_place([item for _, item in items if _is_step(item)]), role)
    offered = {tuple(item) for _, item in items if _is_names(item) and len(item) == (_width_in(steps[0]) or len(item))}
    names = offered.pop() if len(offered) == 1 and not _names_in(steps[0]) else None
    used = (list(names or ()), _names_in(steps[0]))
    encoders = tuple((key, item) for key, item in items if isinstance(item, LabelEncoder))
    others = [(key, item) for key, item in items if key and not (_is_step(item) or isinstance(item, LabelEncoder))]
    unused = [key for key, item in others if not (_is_names(item) and list(item) in used)]
    note = (
        f"These entries saved with the {role} are not steps, and were not applied: {listed(unused)}." if unused else ""
    )
    return Chain(_joined(steps), names, (note,) if note else (), encoders)
