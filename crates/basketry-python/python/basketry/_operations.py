"""One function for each command. Each converts its inputs, and passes its keyword arguments on as flags."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from . import _native
from ._inputs import convert_sales, save_lookup
from ._keywords import convert_flags, document_keywords
from ._results import (
    Analysis,
    Database,
    Model,
    Report,
    Table,
    convert_database,
    convert_recommender,
    convert_table,
    list_items,
)
from ._runtime import run_operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Unpack

    from ._options import (
        AccuracyOptions,
        AnalysisOptions,
        ComparisonOptions,
        DescribeOptions,
        DiscoveryOptions,
        EncodeOptions,
        EvaluationOptions,
        FitOptions,
        ItemsetOptions,
        PairOptions,
        RecommendOptions,
        ReportOptions,
        RuleOptions,
        SelectOptions,
        SequenceOptions,
    )

    DatabaseLike = Database | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@document_keywords
def infer_options(
    sales: object, *, item_names: Sequence[object] | None = None, **options: Unpack[EncodeOptions]
) -> dict[str, Any]:
    """Returns the given keyword arguments, with those that `encode_transactions` would infer."""
    arguments: dict[str, Any] = dict(options)
    with save_lookup(arguments):
        _, interpretation = run_operation("infer_options", [convert_sales(sales, arguments, item_names)], arguments)
    return {**options, **convert_flags("encode_transactions", map(vars, interpretation.flags))}


@document_keywords
def encode_transactions(
    sales: object, *, item_names: Sequence[object] | None = None, **options: Unpack[EncodeOptions]
) -> Database:
    """Groups rows into baskets, as `dmdb` does.

    `sales` is a path or several, a pandas or polars frame, an object with `__arrow_c_stream__`, a list of baskets, or a
    SciPy sparse matrix with a row for each basket and the columns `item_names`.
    """
    arguments: dict[str, Any] = dict(options)
    with save_lookup(arguments):
        return Database(*run_operation("encode_transactions", [convert_sales(sales, arguments, item_names)], arguments))


@document_keywords
def analyze_input(
    sales: object, *, item_names: Sequence[object] | None = None, **options: Unpack[AnalysisOptions]
) -> Analysis:
    """Goes from sales to findings, rules and a report, as `dmdb mine` does. `False` turns an inferred column off."""
    arguments: dict[str, Any] = dict(options)
    with save_lookup(arguments):
        values, statistics = run_operation("analyze_input", [convert_sales(sales, arguments, item_names)], arguments)
    return Analysis(
        values, statistics, convert_flags("encode_transactions", map(vars, statistics.encoding.interpretation.flags))
    )


@document_keywords
def describe_transactions(database: DatabaseLike, **options: Unpack[DescribeOptions]) -> Any:
    """Returns the best sellers, basket sizes and itemset counts at several supports, as `dmdb describe` shows."""
    return run_operation("describe_transactions", [convert_database(database)], options)[1]


@document_keywords
def mine_itemsets(database: DatabaseLike, **options: Unpack[ItemsetOptions]) -> Table:
    """Finds the itemsets that many baskets hold, as `assoc` does."""
    value, statistics = run_operation("mine_itemsets", [convert_database(database)], options)
    return Table(value, "itemsets", statistics)


@document_keywords
def mine_pairs(database: DatabaseLike, **options: Unpack[PairOptions]) -> Table:
    """Finds each item's best partners, as `assoc pairs` does."""
    value, statistics = run_operation("mine_pairs", [convert_database(database)], options)
    return Table(value, "rules", statistics)


@document_keywords
def mine_sequences(database: DatabaseLike, **options: Unpack[SequenceOptions]) -> Table:
    """Finds chains in time, as `assoc sequences` does."""
    value, statistics = run_operation("mine_sequences", [convert_database(database)], options)
    return Table(value, "chains", statistics)


@document_keywords
def discover_associations(database: DatabaseLike, **options: Unpack[DiscoveryOptions]) -> Table:
    """Finds complements, substitutes and bundles beyond chance, as `assoc discover` does."""
    value, statistics = run_operation("discover_associations", [convert_database(database)], options)
    return Table(value, "findings", statistics)


@document_keywords
def compare_associations(
    first: DatabaseLike, second: DatabaseLike | None = None, **options: Unpack[ComparisonOptions]
) -> Table:
    """Finds the pairs that differ between two databases, or among the segments of one, as `assoc compare` does."""
    value, statistics = run_operation(
        "compare_associations", [convert_database(it) for it in (first, second) if it is not None], options
    )
    return Table(value, "changes", statistics)


@document_keywords
def generate_rules(itemsets: object, **options: Unpack[RuleOptions]) -> Table:
    """Makes rules from itemsets, the highest lift first, as `rulegen` does."""
    value, statistics = run_operation("generate_rules", [convert_table(itemsets)], options)
    return Table(value, "rules", statistics)


@document_keywords
def select_rules(rules: object, **options: Unpack[SelectOptions]) -> Table:
    """Filters and sorts rules, findings or chains, as `rulegen show` does."""
    value, statistics = run_operation("select_rules", [convert_table(rules)], options)
    return Table(value, "rules", statistics)


@document_keywords
def evaluate_rules(rules: object, database: DatabaseLike, **options: Unpack[EvaluationOptions]) -> Table:
    """Recounts rules on other baskets, as `rulegen check` does."""
    value, statistics = run_operation("evaluate_rules", [convert_table(rules), convert_database(database)], options)
    return Table(value, "rules", statistics)


@document_keywords
def fit_recommender(database: DatabaseLike, **options: Unpack[FitOptions]) -> Model:
    """Learns item-to-item weights that recommend better than rules do, as `assoc fit` does."""
    return Model(*run_operation("fit_recommender", [convert_database(database)], options))


@document_keywords
def recommend_items(
    rules: object,
    *,
    baskets: DatabaseLike | None = None,
    history: DatabaseLike | None = None,
    **options: Unpack[RecommendOptions],
) -> Table:
    """Recommends from rules or a model for the cart `item`, or for each of `baskets`, as `rulegen recommend` does."""
    inputs = [*(None if it is None else convert_database(it) for it in (baskets, history)), convert_recommender(rules)]
    value, statistics = run_operation(
        "recommend_items", inputs, {**options, "baskets": None if baskets is None else "-"}
    )
    return Table(value, "recommendations", statistics)


@document_keywords
def evaluate_recommender(
    recommenders: object,
    baskets: DatabaseLike,
    *,
    history: DatabaseLike | None = None,
    **options: Unpack[AccuracyOptions],
) -> Table:
    """Scores rules or a model, or a list of them, on held-out baskets, as `rulegen evaluate` does."""
    inputs: list[object] = [convert_database(baskets), None if history is None else convert_database(history)]
    inputs += map(convert_recommender, recommenders if isinstance(recommenders, (list, tuple)) else [recommenders])
    value, statistics = run_operation("evaluate_recommender", inputs, {**options, "baskets": "-"})
    return Table(value, "recommenders", statistics)


@document_keywords
def write_report(table: object, *, findings: object = None, **options: Unpack[ReportOptions]) -> Report:
    """Makes an offline page of findings, rules or changes, as `rulegen report` does."""
    inputs = [convert_table(it) for it in (table, findings) if it is not None]
    return Report(*run_operation("write_report", inputs, options))


def find_transactions(
    database: DatabaseLike,
    lhs: str | Iterable[object],
    rhs: str | Iterable[object] = (),
    *,
    missed: bool = False,
    segment: str | None = None,
) -> Table:
    """Returns the keys of the baskets that hold `lhs` and `rhs` or, if `missed`, `lhs` but not all of `rhs`."""
    inputs = [convert_database(database), (list_items(lhs), list_items(rhs), missed, segment)]
    return Table(run_operation("find_transactions", inputs, None)[0], "baskets")


def read_database(path: str | os.PathLike[str]) -> Database:
    """Opens a dmdb that a command or `Database.write` wrote. Each function reads it anew."""
    database = Database(_native.Database([os.path.abspath(path)]))  # noqa: PTH100
    len(database)
    return database


def read_table(path: str | os.PathLike[str]) -> Table:
    """Opens a Parquet or CSV result that a command or `Table.write` wrote. Each function reads it anew."""
    table = Table(_native.Table(os.path.abspath(path)), "rows")  # noqa: PTH100
    len(table)
    return table


def read_model(path: str | os.PathLike[str]) -> Model:
    """Loads a model that `assoc fit` or `Model.write` wrote."""
    return Model(_native.Table(os.path.abspath(path)))  # noqa: PTH100
