"""Adapts paths, data frames, lists and sparse matrices. It imports no library that the caller has not."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from . import _native
from ._errors import InvalidParameterError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def is_instance(value: object, module: str, *class_names: str) -> bool:
    return module in sys.modules and isinstance(
        value, tuple(getattr(sys.modules[module], name) for name in class_names)
    )


def list_paths(value: object) -> list[str] | None:
    values: Sequence[Any] = value if isinstance(value, (list, tuple)) and value else [value]
    return [os.fspath(it) for it in values] if all(isinstance(it, (str, os.PathLike)) for it in values) else None


def import_pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        return None
    return pyarrow


class PandasFrame:
    """Converts columns on demand. The levels of the index that have names come first."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame.to_frame(frame.name or "product") if frame.ndim == 1 else frame
        self.levels = [
            level for level, name in enumerate(frame.index.names) if name is not None and name not in self.frame.columns
        ]
        # A pivot's columns have the items as their last level.
        labels = [label[-1] or label[0] if isinstance(label, tuple) else label for label in self.frame.columns]
        self.names = [str(name) for name in [*(frame.index.names[level] for level in self.levels), *labels]]

    def describe_columns(self) -> _native.Columns:
        first_cells: list[list[Any]] = [[None] for _ in self.names]
        for index, dtype in enumerate(self.frame.dtypes):
            if str(dtype).startswith(("object", "list", "large_list")):
                first_cells[len(self.levels) + index] = self.frame.iloc[:1000, index].dropna().tolist()[:1] or [None]
        return _native.Columns.from_lists(list(zip(self.names, first_cells)))

    def read_columns(self, indices: Iterable[int], max_row_count: int | None = None) -> object:
        frame, level_count = self.frame.iloc[:max_row_count], len(self.levels)
        columns = [
            (
                self.names[index],
                frame.index.get_level_values(self.levels[index])
                if index < level_count
                else frame.iloc[:, index - level_count],
            )
            for index in indices
        ]
        pyarrow = import_pyarrow()
        if pyarrow is None:
            return _native.Columns.from_lists([(name, column.tolist()) for name, column in columns])
        return pyarrow.table(
            [self.convert_column(pyarrow, column) for _, column in columns], [name for name, _ in columns]
        )

    @staticmethod
    def convert_column(pyarrow: Any, column: Any) -> object:
        try:
            array = pyarrow.array(column.sparse.to_dense() if hasattr(column, "sparse") else column, from_pandas=True)
            if not pyarrow.types.is_struct(array.type):
                return array
        except (pyarrow.ArrowException, OverflowError):
            pass
        # A column from a spreadsheet may mix numbers and text.
        return pyarrow.table(_native.Columns.from_lists([("", column.tolist())])).column(0)


class PolarsFrame:
    """Selects columns on demand, so that a query reads no others."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame.lazy()
        schema = self.frame.collect_schema()
        self.schema = {name: dtype for name, dtype in schema.items() if not dtype.is_object()}

    def describe_columns(self) -> object:
        return sys.modules["polars"].DataFrame(schema=self.schema)

    def read_columns(self, indices: Iterable[int], max_row_count: int | None) -> object:
        names = list(self.schema)
        columns = sys.modules["polars"].selectors.by_name(*(names[index] for index in indices))
        return self.frame.select(columns).slice(0, max_row_count).collect()


def convert_matrix(matrix: Any, item_names: Sequence[object] | None) -> _native.Columns:
    if item_names is not None and len(item_names) != matrix.shape[1]:
        raise InvalidParameterError(f"item_names has {len(item_names)} names for {matrix.shape[1]} columns")
    entries = matrix.tocsr().tocoo()
    rows, columns = (indices[entries.data > 0].astype("int64").tobytes() for indices in (entries.row, entries.col))
    return _native.Columns.from_entries(rows, columns, None if item_names is None else list(item_names))


def convert_sales(sales: Any, options: dict[str, Any], item_names: Sequence[object] | None) -> object:
    """Returns what the native module reads. For lists and matrices, it sets their layout in `options`."""
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(sales):
        options.update(customer="customer", target=options.get("target", "product"))
        return convert_matrix(sales, item_names)
    if item_names is not None:
        raise InvalidParameterError("item_names names the columns of a SciPy sparse matrix; a table has its own")
    if paths := list_paths(sales):
        return paths
    if is_instance(sales, "pandas", "DataFrame", "Series"):
        return PandasFrame(sales)
    if is_instance(sales, "polars", "DataFrame", "LazyFrame", "Series"):
        return PolarsFrame(sales.to_frame() if hasattr(sales, "to_frame") else sales)
    if hasattr(sales, "__arrow_c_stream__"):
        return sales
    if isinstance(sales, Mapping):
        return _native.Columns.from_lists([(str(name), list(cells)) for name, cells in sales.items()])
    if not isinstance(sales, Iterable) or hasattr(sales, "__array__"):
        raise TypeError(
            f"sales is a {type(sales).__name__}; expected a path, a frame, an Arrow stream, lists or a sparse matrix"
        )
    baskets = list(sales)
    if baskets and isinstance(baskets[0], Mapping):
        return _native.Columns.from_lists([(str(name), [row.get(name) for row in baskets]) for name in baskets[0]])
    options.update(layout="baskets", target="product")
    return _native.Columns.from_lists([("product", baskets)])


def convert_frame(frame: Any) -> object:
    """Returns every column of a table as an Arrow stream."""
    if is_instance(frame, "pandas", "DataFrame"):
        adapter = PandasFrame(frame)
        return adapter.read_columns(range(len(adapter.names)))
    frame = frame.collect() if is_instance(frame, "polars", "LazyFrame") else frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"expected a result, a path or a data frame, not {type(frame).__name__}")
    return frame


@contextmanager
def save_lookup(options: dict[str, Any]) -> Iterator[None]:
    """The library reads a lookup table from a file, so a data frame is saved as one during the call."""
    if options.get("lookup") is None or list_paths(options["lookup"]):
        yield
        return
    import json
    import tempfile
    from pathlib import Path

    columns = _native.Columns.from_stream(convert_frame(options["lookup"])).to_lists()
    with tempfile.TemporaryDirectory() as directory:
        options["lookup"] = Path(directory, "lookup.jsonl")
        rows = (dict(zip(columns, cells)) for cells in zip(*columns.values()))
        options["lookup"].write_text("\n".join(map(json.dumps, rows)))
        yield
