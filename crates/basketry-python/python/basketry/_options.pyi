"""The keyword arguments of each function. A test compares them with the commands' flags."""

from collections.abc import Iterable
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

_Names: TypeAlias = str | Iterable[str] | None
_Count: TypeAlias = int | None
_Number: TypeAlias = float | str | None
_Path: TypeAlias = str | PathLike[str] | None
_Text: TypeAlias = str | None
_Column: TypeAlias = str | Literal[False] | None

class _General(TypedDict, total=False):
    quiet: bool
    threads: _Count

class _Output(_General, total=False):
    out: _Path

class _Support(TypedDict, total=False):
    support: int | _Names
    pctsup: _Number
    max_sets: _Count

class _Test(TypedDict, total=False):
    alpha: _Number
    min_effect: _Number

class _Measures(TypedDict, total=False):
    measures: _Names
    categories: bool

class _Filters(TypedDict, total=False):
    segment: _Text
    minconf: _Number
    max_rhs: _Count
    no_redundant: bool
    significant: _Number
    kind: _Names
    max_lhs: _Count
    minlift: _Number
    range: _Names
    outside: _Names
    lhs: _Names
    rhs: _Names
    with_: _Names
    lhs_all: _Names | Literal[True]
    lhs_only: _Names | Literal[True]
    rhs_only: _Names | Literal[True]
    without: _Names
    level: _Text
    across: _Text
    within: _Text
    no_mirrors: bool
    sort: _Text
    distinct: bool
    per_item: _Count
    top: _Count

class EncodeOptions(_Output, total=False):
    customer: _Names
    target: _Text
    layout: Literal["long", "baskets", "onehot", "table"] | None
    header: bool | None
    no_header: bool
    quoted_lines: bool
    fill_down: bool
    list_separator: _Text
    ignore: _Names
    separator: _Text
    encoding: _Text
    sheet: str | _Count
    missing: _Names
    decimal: Literal["point", "comma"] | None
    date_format: _Text
    bins: _Count
    basket_columns: _Names
    where: _Text
    quantity: _Column
    min_basket: _Count
    max_basket: _Count
    holdout: _Number
    holdout_after: object
    seed: _Count
    label: _Column
    lookup: object
    on: _Text
    lookup_sheet: str | _Count
    lookup_encoding: _Text
    exact: bool
    order: Literal["asc", "desc"] | None
    hierarchy: _Names
    by: _Text
    value: _Column
    visit: _Column
    user: _Column

class AnalysisOptions(EncodeOptions, _Support, _Test, _Filters, _Measures, total=False):
    items: _Count
    max_rules: _Count
    singletons: bool

class DescribeOptions(_General, total=False):
    top: _Count
    items: _Count

class ItemsetOptions(_Output, _Support, total=False):
    items: _Count
    min_items: _Count
    level: _Text
    top: _Count
    with_: _Names
    only: Literal["closed", "maximal"] | None
    segment: _Text
    shard: _Text

class SelectOptions(_Output, _Filters, _Measures, total=False):
    columns: _Names

class PairOptions(SelectOptions, _Support, total=False): ...

class SequenceOptions(PairOptions, total=False):
    items: _Count
    same: _Number
    window: _Number

class DiscoveryOptions(SelectOptions, _Test, total=False):
    max_sets: _Count

class ComparisonOptions(_Output, _Test, total=False):
    segment: _Text
    level: _Text
    top: _Count
    max_sets: _Count

class RuleOptions(SelectOptions, total=False):
    singletons: bool
    max_rules: _Count

class EvaluationOptions(SelectOptions, total=False):
    seed: _Count

class FitOptions(_Output, total=False):
    segment: _Text

class _Serving(_Output, _Filters, total=False):
    fill: bool
    new_only: bool

class RecommendOptions(_Serving, total=False):
    item: _Names
    user: str | _Count

class AccuracyOptions(_Serving, total=False):
    seed: _Count

class ReportOptions(_Output, _Filters, total=False): ...
