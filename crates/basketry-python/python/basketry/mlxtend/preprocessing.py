"""`mlxtend.preprocessing.TransactionEncoder`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InvalidParameterError


class TransactionEncoder:
    """Converts lists of items to a one-hot matrix, whose columns are `columns_`."""

    def __init__(self) -> None:
        self._returns_frame = False

    def fit(self, X: Iterable[Iterable[Any]]) -> TransactionEncoder:
        self.columns_ = sorted(set(chain.from_iterable(X)))
        self.columns_mapping_ = {item: index for index, item in enumerate(self.columns_)}
        return self

    def transform(self, X: Collection[Collection[Any]], sparse: bool = False) -> Any:
        rows = np.repeat(np.arange(len(X)), np.fromiter(map(len, X), np.intp))
        columns = np.fromiter(map(self.columns_mapping_.__getitem__, chain.from_iterable(X)), np.intp)
        shape = (len(X), len(self.columns_))
        if sparse:
            from scipy.sparse import csr_matrix

            return csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape)
        matrix = np.zeros(shape, bool)
        matrix[rows, columns] = True
        return pd.DataFrame(matrix, columns=self.columns_) if self._returns_frame else matrix

    def fit_transform(self, X: Collection[Collection[Any]], sparse: bool = False) -> Any:
        return self.fit(X).transform(X, sparse)

    def inverse_transform(self, array: Iterable[Sequence[Any]]) -> list[list[Any]]:
        return [[self.columns_[index] for index in np.flatnonzero(row)] for row in array]

    def get_feature_names_out(self) -> Any:
        return np.array(self.columns_, dtype=object)

    def set_output(self, *, transform: str | None = None) -> TransactionEncoder:
        if transform not in (None, "default", "pandas"):
            raise InvalidParameterError(f"transform={transform!r} is not supported; expected 'default' or 'pandas'")
        self._returns_frame = self._returns_frame if transform is None else transform == "pandas"
        return self
