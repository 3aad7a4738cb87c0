"""What the operations return."""

from __future__ import annotations

import os
from collections import namedtuple
from collections.abc import Iterable
from functools import cached_property
from types import SimpleNamespace

from . import _native
from ._errors import LimitExceededError
from ._inputs import convert_frame, import_pyarrow, list_paths
from ._keywords import format_cell
from ._runtime import get_available_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DISPLAYED_ROW_COUNT = 10


class Result:
    """The fields of `statistics` are also attributes."""

    statistics: Any

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(self.__dict__["statistics"], name)
        except (KeyError, AttributeError):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *vars(self.statistics)]


class Rows(Result):
    """Rows that convert to other libraries' tables, with the columns of the commands' Parquet files."""

    def _read_columns(self, string_type: str = "Utf8") -> _native.Columns:
        """`string_type` is the Arrow type that spares the receiving library a copy."""
        raise NotImplementedError

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._read_columns().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> Any:
        """Returns a `pyarrow.Table`."""
        import pyarrow

        return pyarrow.table(self._read_columns())

    def to_polars(self) -> Any:
        """Returns a `polars.DataFrame`."""
        import polars

        return polars.DataFrame(self._read_columns("Utf8View"))

    def to_pandas(self) -> Any:
        """Returns a `pandas.DataFrame`. With pyarrow, lists stay in Arrow's memory."""
        import pandas

        if (pyarrow := import_pyarrow()) is None:
            return pandas.DataFrame(self._read_columns().to_lists())
        table = pyarrow.table(self._read_columns("LargeUtf8"))
        return table.to_pandas(types_mapper=lambda it: pandas.ArrowDtype(it) if it.num_fields else None)


class Catalog(Rows):
    """The items of a database, with the IDs that its `ITEMS` column holds."""

    def __init__(self, database: _native.Database) -> None:
        self._database, self.statistics = database, SimpleNamespace()

    def _read_columns(self, string_type: str = "Utf8") -> _native.Columns:
        return self._database.read_items()


class Database(Rows):
    """Baskets, which every mining function takes. Its rows are those of a dmdb's `baskets.parquet`."""

    def __init__(self, native: _native.Database, statistics: Any = None) -> None:
        self._native, self.statistics = native, statistics or SimpleNamespace()

    @property
    def catalog(self) -> Catalog:
        return Catalog(self._native)

    @property
    def holdout(self) -> Database | None:
        """The baskets that `holdout=` or `holdout_after=` set aside."""
        native = self._native.get_holdout()
        return None if native is None else Database(native)

    @cached_property
    def size(self) -> Any:
        """The numbers of baskets, products, categories and segments."""
        import json

        return SimpleNamespace(**json.loads(self._native.measure_size()))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a dmdb directory, whole or not at all, and any hold-out as `NAME.holdout.dmdb`."""
        self._native.write(path)
        if self.holdout is not None:
            self.holdout.write(os.path.normpath(path).removesuffix(".dmdb") + ".holdout.dmdb")

    def _read_columns(self, string_type: str = "Utf8") -> _native.Columns:
        return self._native.read_columns()

    def __len__(self) -> int:
        return int(self.size.transaction_count)

    def __repr__(self) -> str:
        if not hasattr(self, "rows"):
            return f"Database of {len(self):,} baskets"
        size = f"{len(self):,} baskets and {self.size.product_count:,} items"
        lines = [f"Database of {size}, from {self.rows.record_count:,} rows"]
        lines += [f"{self.rows.return_count:,} returns were left out"] * bool(self.rows.return_count)
        return "\n".join([*lines, self.interpretation.meaning]).strip()


class Table(Rows):
    """Itemsets, rules, findings, chains, changes, recommendations or keys. The next stage takes it as it is."""

    def __init__(self, native: _native.Table, noun: str, statistics: Any = None) -> None:
        self._native, self._noun, self.statistics = native, noun, statistics or SimpleNamespace()

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes .parquet, .csv, .jsonl or .xlsx, or for rules .pmml or .graphml, whole or not at all."""
        self._native.write(path)

    def _read_columns(self, string_type: str = "Utf8") -> _native.Columns:
        # Names are stored once, and are now repeated in every row. The receiving library may copy them again.
        if (row_count := len(self)) > 100_000:
            byte_count = 2 * self._native.read_head(1000).measure_bytes() * row_count // 1000
            if byte_count > get_available_memory():
                raise LimitExceededError(
                    f"{row_count:,} rows need about {byte_count >> 20:,} MB, which is more than is free; "
                    "keep fewer with select_rules(top=N), or write(path) them and scan the file"
                )
        return self._native.read_columns(string_type)

    def __len__(self) -> int:
        return self._native.count_rows()

    def _read_head(self) -> tuple[str, dict[str, list[Any]]]:
        title = f"{len(self):,} {self._noun}" + (
            f"; the first {DISPLAYED_ROW_COUNT}" if len(self) > DISPLAYED_ROW_COUNT else ""
        )
        return title, self._native.read_head(DISPLAYED_ROW_COUNT).to_lists()

    def __repr__(self) -> str:
        from ._display import format_text

        return format_text(*self._read_head())

    def _repr_html_(self) -> str:
        from ._display import format_html

        return format_html(*self._read_head())


Recommendation = namedtuple("Recommendation", "item code score because")


class Model(Table):
    """A table of item-to-item weights, which is kept ready to score carts."""

    def __init__(self, native: _native.Table, statistics: Any = None) -> None:
        super().__init__(native, "weights", statistics)
        self._model = _native.Model(native)

    def recommend(
        self, cart: str | Iterable[object], top: int | None = None, *, segment: str | None = None
    ) -> list[Recommendation]:
        """Returns the best items for a cart of codes or names, of which unknown ones are left out.

        `recommend_items` takes longer, and also has filters, users and best sellers.
        """
        return list(map(Recommendation._make, self._model.recommend(list_items(cart), top, segment)))


class Report(Result):
    """One offline page, whose text is `html`."""

    def __init__(self, html: str, statistics: Any = None) -> None:
        self.html, self.statistics = html, statistics or SimpleNamespace()

    def write(self, path: str | os.PathLike[str]) -> None:
        from pathlib import Path

        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"Report of {len(self.html) / 1e6:.1f} MB; write(path) saves it"

    def _repr_html_(self) -> str:
        from ._display import embed_page

        return embed_page(self.html)


class Analysis(Result):
    """The results of every stage. `options` are the keyword arguments that were inferred."""

    def __init__(self, values: tuple[Any, ...], statistics: Any, options: dict[str, Any]) -> None:
        database, findings, itemsets, rules, html = values
        self.database = Database(database, statistics.encoding)
        self.findings = Table(findings, "findings", statistics.discovery)
        self.itemsets = Table(itemsets, "itemsets", statistics.itemsets)
        self.rules = Table(rules, "rules", statistics.rules)
        self.report, self.statistics, self.options = Report(html), statistics, options

    def _summarize(self) -> tuple[str, dict[str, list[Any]]]:
        highlights, arguments = (
            self.discovery.highlights,
            ", ".join(f"{name}={value!r}" for name, value in self.options.items()),
        )
        counts = f"{len(self.findings):,} findings and {len(self.rules):,} rules"
        columns = {
            "kind": [it.kind for it in highlights],
            "segment": [it.segment for it in highlights],
            "items": [" + ".join(it.items) for it in highlights],
            "baskets": [it.count for it in highlights],
            "expected": [it.expected_count for it in highlights],
        }
        return ". ".join(
            [*repr(self.database).splitlines(), f"Inferred: {arguments or 'nothing'}", counts]
        ) + ".", columns if highlights else {}

    def __repr__(self) -> str:
        from ._display import format_text

        return format_text(*self._summarize())

    def _repr_html_(self) -> str:
        from ._display import format_html

        return format_html(*self._summarize()) + self.report._repr_html_()


def list_items(items: str | Iterable[object]) -> list[str]:
    return [items] if isinstance(items, str) else list(map(format_cell, items))


def convert_recommender(value: object) -> _native.Model | _native.Table:
    return value._model if isinstance(value, Model) else convert_table(value)


def convert_database(value: object) -> _native.Database:
    if isinstance(value, Database):
        return value._native
    if paths := list_paths(value):
        return _native.Database(paths)
    raise TypeError(
        f"expected a Database or a dmdb's path, not {type(value).__name__}; encode_transactions() makes one"
    )


def convert_table(value: object) -> _native.Table:
    if isinstance(value, Table):
        return value._native
    if isinstance(value, Database):
        raise TypeError("expected itemsets or rules, not a Database; mine_itemsets() takes that")
    return (
        _native.Table(value)
        if isinstance(value, (str, os.PathLike))
        else _native.Table.from_stream(convert_frame(value))
    )
