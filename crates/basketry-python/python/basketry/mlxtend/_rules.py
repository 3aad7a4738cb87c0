"""`mlxtend.frequent_patterns.association_rules`, whose measures are fractions computed from the frame's supports."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .. import _native
from .._errors import InvalidInputError, InvalidParameterError, LimitExceededError
from .._runtime import get_available_memory

RULE_BYTES = 300


def _divide_or(numerator: Any, denominator: Any, default: float) -> Any:
    return np.divide(numerator, denominator, out=np.full(len(numerator), default), where=denominator > 0)


# Each takes the supports of the rule, the antecedent and the consequent, and the confidence.
METRICS: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "antecedent support": lambda both, lhs, rhs, conf: lhs,
    "consequent support": lambda both, lhs, rhs, conf: rhs,
    "support": lambda both, lhs, rhs, conf: both,
    "confidence": lambda both, lhs, rhs, conf: conf,
    "lift": lambda both, lhs, rhs, conf: conf / rhs,
    "representativity": lambda both, lhs, rhs, conf: np.ones(len(both)),
    "leverage": lambda both, lhs, rhs, conf: both - lhs * rhs,
    "conviction": lambda both, lhs, rhs, conf: _divide_or(1 - rhs, 1 - conf, np.inf),
    "zhangs_metric": lambda both, lhs, rhs, conf: _divide_or(
        both - lhs * rhs, np.maximum(both * (1 - lhs), lhs * (rhs - both)), 0.0
    ),
    "jaccard": lambda both, lhs, rhs, conf: both / (lhs + rhs - both),
    "certainty": lambda both, lhs, rhs, conf: _divide_or(conf - rhs, 1 - rhs, 0.0),
    "kulczynski": lambda both, lhs, rhs, conf: (conf + both / rhs) / 2,
}
ALL_METRICS = list(METRICS)


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = ALL_METRICS,
) -> pd.DataFrame:
    """Returns the rules of the itemsets in `df` whose `metric` is at least `min_threshold`."""
    if null_values:
        raise InvalidParameterError("null_values=True is not supported; fill the missing cells with False")
    if unknown := [name for name in (*return_metrics, metric) if name not in METRICS]:
        raise InvalidParameterError(f"metric {unknown[0]!r} is unknown; expected one of {', '.join(METRICS)}")
    if df.empty or not {"support", "itemsets"} <= set(df.columns):
        raise InvalidInputError(
            "df must have the columns 'support' and 'itemsets', and at least one row; lower min_support"
        )
    itemsets = np.fromiter(map(frozenset, df["itemsets"].tolist()), object, len(df))
    supports = df["support"].to_numpy(float)
    if support_only:
        columns = _list_unmeasured_rules(
            itemsets[supports >= min_threshold], supports[supports >= min_threshold], return_metrics
        )
    else:
        columns = _list_rules(itemsets, supports, num_itemsets or 1, metric, min_threshold, return_metrics)
    return (
        pd.DataFrame(columns, copy=False)
        if len(columns["antecedents"])
        else pd.DataFrame(columns=["antecedents", "consequents", *return_metrics])
    )


def _list_rules(
    itemsets: Any, supports: Any, scale: int, metric: str, min_threshold: float, names: Sequence[str]
) -> dict[str, Any]:
    max_count = get_available_memory() // RULE_BYTES
    splits = _native.list_splits(
        itemsets.tolist(), supports.tolist(), min_threshold if metric == "confidence" else 0, max_count
    )
    if splits is None:
        raise LimitExceededError(
            f"there are more than {max_count:,} rules, which the free memory cannot hold; raise min_support"
        )

    def list_arguments(indices: Any) -> tuple[Any, Any, Any, Any]:
        both, lhs, rhs = (supports[side] for side in indices.T)
        # The scale cancels, but decides the rounding of a confidence that equals the threshold.
        return both, lhs, rhs, both * scale / (lhs * scale)

    indices = np.frombuffer(splits, np.uint32).reshape(-1, 3)
    indices = indices[METRICS[metric](*list_arguments(indices)) >= min_threshold]
    arguments = list_arguments(indices)
    sides = {"antecedents": itemsets[indices[:, 1]], "consequents": itemsets[indices[:, 2]]}
    return sides | {name: METRICS[name](*arguments) for name in names}


def _list_unmeasured_rules(itemsets: Any, supports: Any, names: Sequence[str]) -> dict[str, Any]:
    """The subsets need not be in the frame, as after `fpmax`."""
    rules = [
        (frozenset(antecedent), itemset.difference(antecedent), support)
        for itemset, support in zip(itemsets, supports)
        for size in range(len(itemset) - 1, 0, -1)
        for antecedent in combinations(itemset, size)
    ]
    sides = {"antecedents": [rule[0] for rule in rules], "consequents": [rule[1] for rule in rules]}
    return sides | dict.fromkeys(names, np.nan) | {"support": [rule[2] for rule in rules]}
