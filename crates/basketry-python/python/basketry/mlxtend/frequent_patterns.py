"""`mlxtend.frequent_patterns`: itemsets from a one-hot frame. All four algorithms are Basketry's one search."""

from __future__ import annotations

import gc
import math
from typing import Any

import numpy as np
import pandas as pd

from .. import _native
from .._errors import InvalidInputError, InvalidParameterError
from .._operations import encode_transactions, mine_itemsets
from .._runtime import get_available_memory
from ._rules import association_rules

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]

MAX_ITEMSET_SIZE = 32
FROZENSET_BYTES = 800


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """Returns the frequent itemsets by size, then by column. `low_memory` and `n_jobs` have no effect."""
    counts, itemsets = _mine(df, _find_min_count(df, min_support), max_len, verbose, list(range(df.shape[1])))
    keys = [(len(itemset), sorted(itemset)) for itemset in itemsets]
    order, names = sorted(range(len(keys)), key=keys.__getitem__), _list_names(df, use_colnames)
    return _create_frame(df, counts[order], [frozenset(map(names.__getitem__, keys[index][1])) for index in order])


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Returns the frequent itemsets."""
    min_count = _find_min_count(df, min_support, null_values)
    return _create_frame(df, *_mine(df, min_count, max_len, verbose, _list_names(df, use_colnames)))


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Returns the maximal itemsets, without those of more than `max_len` items."""
    min_count = _find_min_count(df, min_support, null_values)
    counts, itemsets = _mine(df, min_count, None, verbose, _list_names(df, use_colnames), only="maximal")
    kept = [index for index, itemset in enumerate(itemsets) if not max_len or len(itemset) <= max_len]
    return _create_frame(df, counts[kept], [itemsets[index] for index in kept])


def hmine(
    df: pd.DataFrame, min_support: float = 0.5, use_colnames: bool = False, max_len: int | None = None, verbose: int = 0
) -> pd.DataFrame:
    """Returns the frequent itemsets, with `support` as objects, as mlxtend's does."""
    return fpgrowth(df, min_support, False, use_colnames, max_len, verbose).astype(object)


def _find_min_count(df: pd.DataFrame, min_support: float, null_values: bool = False) -> int:
    if null_values:
        raise InvalidParameterError("null_values=True is not supported; fill the missing cells with False")
    if not 0 < min_support <= 1:
        raise InvalidParameterError(f"min_support={min_support} must be a fraction above 0 and at most 1")
    # The product may be rounded either way: 0.28 × 25 is above 7.
    min_count = max(math.floor(min_support * len(df)), 1)
    return min_count + (len(df) > 0 and min_count / len(df) < min_support)


def _list_names(df: pd.DataFrame, use_colnames: bool) -> list[Any]:
    return list(df.columns if use_colnames else range(df.shape[1]))


def _check_flags(values: Any) -> Any:
    if values.dtype == bool:
        return values
    if pd.isna(values).any() or not ((values == 0) | (values == 1)).all():
        raise InvalidInputError("df has cells other than True, False, 0 and 1; convert it, as with df.fillna(0) > 0")
    return values.astype(bool)


def _find_sparse_entries(df: pd.DataFrame, min_count: int) -> tuple[Any, Any]:
    tidsets = [it.array.sp_index.indices[_check_flags(it.array.sp_values)] for _, it in df.items()]
    tidsets = [tids if len(tids) >= min_count else tids[:0] for tids in tidsets]
    return np.concatenate(tidsets), np.repeat(np.arange(len(tidsets)), list(map(len, tidsets)))


def _find_entries(df: pd.DataFrame, min_count: int) -> tuple[Any, Any]:
    """Returns the row and the column of each true cell in the frequent columns."""
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in df.dtypes.tolist()):
        return _find_sparse_entries(df, min_count)
    values = _check_flags(df.to_numpy())
    # The cells are scanned in the order of their memory, where a flat search is many times as fast.
    if values.flags.c_contiguous:
        rows, columns = np.divmod(np.flatnonzero(values), values.shape[1])
    else:
        columns, rows = np.divmod(np.flatnonzero(values.T), values.shape[0])
    is_frequent = (np.bincount(columns) >= min_count)[columns]
    return rows[is_frequent], columns[is_frequent]


def _mine(
    df: pd.DataFrame, min_count: int, max_len: int | None, verbose: int, names: list[Any], only: Any = None
) -> tuple[Any, list[frozenset[Any]]]:
    rows, columns = _find_entries(df, min_count) if df.size else (np.empty(0), np.empty(0))
    if not len(rows):
        return np.empty(0), []
    entries = _native.Columns.from_entries(
        np.asarray(rows, np.int64).tobytes(), np.asarray(columns, np.int64).tobytes(), None
    )
    database = encode_transactions(entries, customer="customer", target="product", exact=True, quiet=True)
    max_size = None if only else min(max_len or MAX_ITEMSET_SIZE, MAX_ITEMSET_SIZE, int(np.bincount(rows).max()))
    max_count = get_available_memory() // FROZENSET_BYTES
    table = mine_itemsets(database, support=min_count, items=max_size, only=only, max_sets=max_count, quiet=not verbose)
    # Each collection would visit every frozenset made so far.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        counts, itemsets = _native.create_frozensets(table._native, names)
    finally:
        if was_enabled:
            gc.enable()
    return np.frombuffer(counts, np.int64), itemsets


def _create_frame(df: pd.DataFrame, counts: Any, itemsets: list[frozenset[Any]]) -> pd.DataFrame:
    return pd.DataFrame({"support": counts / len(df), "itemsets": np.fromiter(itemsets, object, len(itemsets))})
