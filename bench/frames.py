"""Jobs in one Python process, from a DataFrame to a DataFrame: `python -m bench.frames JOB TOOL FILE [FLAGS]`.

It prints the seconds and the number of rules with one item on the right as a JSON line, and for Basketry writes that
number to `out.csv`. Imports and reading the file are not timed.
"""

import argparse
import json
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import basketry
import basketry.mlxtend.frequent_patterns
import fim
import mlxtend.frequent_patterns
import pandas as pd
import polars as pl
import rusket
from scipy.sparse import coo_array

# Takes nothing, and returns rules with their consequents in `RHS` or `consequents`.
Run = Callable[[], Any]


def prepare_onehot(args: Namespace) -> Run:
    database = basketry.encode_transactions(
        args.file, customer=args.customer, target=args.target, exact=True, quiet=True
    )
    entries = database.to_polars().select("ITEMS").with_row_index().explode("ITEMS")
    matrix, names = (
        coo_array(([True] * len(entries), (entries["index"].to_numpy(), entries["ITEMS"].to_numpy()))),
        database.catalog.to_polars()["ITEM"].to_list(),
    )
    frame = (
        pd.DataFrame.sparse.from_spmatrix(matrix, columns=names)
        if args.sparse
        else pd.DataFrame(matrix.toarray(), columns=names)
    )
    modules: dict[str, Any] = {
        "basketry": basketry.mlxtend.frequent_patterns,
        "mlxtend": mlxtend.frequent_patterns,
        "rusket": rusket,
    }

    def run() -> Any:
        itemsets = modules[args.tool].fpgrowth(frame, min_support=args.support, use_colnames=True)
        return modules[args.tool].association_rules(itemsets, num_itemsets=len(frame), min_threshold=args.minconf)

    return run


def prepare_long(args: Namespace) -> Run:
    sales: Any = pl.read_csv(args.file, infer_schema_length=None)
    sales = sales.to_pandas() if args.pandas else sales
    key, item, support = args.customer, args.target, int(args.support)

    def run_basketry() -> Any:
        database = basketry.encode_transactions(sales, customer=key, target=item, exact=True)
        rules = basketry.generate_rules(
            basketry.mine_itemsets(database, support=support, items=args.items, quiet=True),
            minconf=args.minconf,
            max_rhs=1,  # pyfim finds no other rules
        )
        return rules.to_pandas() if args.pandas else rules.to_polars()

    def run_pyfim() -> Any:
        rows = pl.from_pandas(sales[[key, item]]) if args.pandas else sales
        baskets = rows.group_by(key).agg(pl.col(item).unique())[item].to_list()
        rules = fim.fpgrowth(
            baskets, target="r", supp=-support, zmin=2, zmax=args.items, conf=args.minconf, report="aCl", mode="o"
        )
        frame = pd.DataFrame(rules, columns=["rhs", "lhs", "count", "conf", "lift"])
        if args.pandas:
            return frame.sort_values("lift", ascending=False)
        return pl.from_pandas(frame).sort("lift", descending=True)

    def run_rusket() -> Any:
        fraction = (support - 0.5) / len(sales[key].unique())
        model = rusket.Eclat.from_transactions(sales, key, item, min_support=fraction, max_len=args.items)
        return model.association_rules(metric="confidence", min_threshold=args.minconf / 100)

    return {"basketry": run_basketry, "pyfim": run_pyfim, "rusket": run_rusket}[args.tool]


def count_single_consequents(rules: Any) -> int:
    column = next((rules[name] for name in ("RHS", "consequents") if name in rules.columns), None)
    if column is None:
        return len(rules)
    is_python = isinstance(column, pd.Series) and column.dtype == object
    return int(((column.map(len) if is_python else column.list.len()) == 1).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["onehot", "long"])
    parser.add_argument("tool", choices=["basketry", "mlxtend", "pyfim", "rusket"])
    parser.add_argument("file")
    for flag in ("--customer", "--target"):
        parser.add_argument(flag)
    for flag in ("--support", "--minconf"):
        parser.add_argument(flag, type=float, required=True)
    for flag in ("--sparse", "--pandas"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--items", type=int, default=4)
    args = parser.parse_args()

    run = prepare_onehot(args) if args.job == "onehot" else prepare_long(args)
    start = time.perf_counter()
    rules = run()
    seconds, row_count = time.perf_counter() - start, count_single_consequents(rules)
    print(json.dumps({"seconds": seconds, "row_count": row_count}))
    if args.tool == "basketry":
        Path("out.csv").write_text(f"rules\n{row_count}\n")


if __name__ == "__main__":
    main()
