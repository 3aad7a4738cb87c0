"""What is bought together? Exact association rules from your own sales data, in seconds.

`analyze_input(sales)` does the whole job. The other functions are its stages, with the commands' flags as keyword
arguments.
"""

from ._errors import (
    AmbiguousInputError,
    BasketryError,
    BasketryWarning,
    EmptyInputError,
    FileError,
    InvalidInputError,
    InvalidParameterError,
    LimitExceededError,
)
from ._keywords import parse_flags
from ._native import VERSION as __version__
from ._operations import (
    analyze_input,
    compare_associations,
    describe_transactions,
    discover_associations,
    encode_transactions,
    evaluate_recommender,
    evaluate_rules,
    find_transactions,
    fit_recommender,
    generate_rules,
    infer_options,
    mine_itemsets,
    mine_pairs,
    mine_sequences,
    read_database,
    read_model,
    read_table,
    recommend_items,
    select_rules,
    write_report,
)
from ._results import Analysis, Database, Model, Recommendation, Report, Table

__all__ = [
    "AmbiguousInputError",
    "Analysis",
    "BasketryError",
    "BasketryWarning",
    "Database",
    "EmptyInputError",
    "FileError",
    "InvalidInputError",
    "InvalidParameterError",
    "LimitExceededError",
    "Model",
    "Recommendation",
    "Report",
    "Table",
    "__version__",
    "analyze_input",
    "compare_associations",
    "describe_transactions",
    "discover_associations",
    "encode_transactions",
    "evaluate_recommender",
    "evaluate_rules",
    "find_transactions",
    "fit_recommender",
    "generate_rules",
    "infer_options",
    "mine_itemsets",
    "mine_pairs",
    "mine_sequences",
    "parse_flags",
    "read_database",
    "read_model",
    "read_table",
    "recommend_items",
    "select_rules",
    "write_report",
]
