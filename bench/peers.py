"""The fastest ways found to do Basketry's jobs with other tools.

Each prints one JSON line: its seconds (imports excluded, which favours the peer) and the size of its result.
"""

import argparse
import gzip
import json
import os
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import fastexcel  # noqa: F401  (polars would import it during the timing)
import fim
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import xlsxwriter  # noqa: F401  (the same)
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn


class Timing(NamedTuple):
    """The result of a peer that excludes its preparation from its time."""

    seconds: float
    row_count: int


def scan_long_table(args: Namespace) -> pl.LazyFrame:
    """A long table, as dmdb's flags of the same names would make it."""
    table = scan_file(args)
    if args.lookup:
        table = table.join(pl.scan_parquet(args.lookup), on=args.on)
    if args.upper:
        table = table.with_columns(pl.col(args.target).str.to_uppercase())
    if args.where:
        table = table.filter(pl.sql_expr(args.where))
    if args.layout == "long":
        return table
    table = table.with_row_index("customer")
    if args.layout == "baskets":
        return table.select("customer", product=pl.col("line").str.split(",")).explode("product")
    cells = table.unpivot(index="customer", variable_name="product")
    if args.layout == "onehot":
        return cells.filter(pl.col("value") > 0)
    return cells.with_columns(product=pl.format("{}={}", "product", "value"))


def scan_file(args: Namespace) -> pl.LazyFrame:
    columns = [args.customer, args.target]
    match Path(args.file).suffix:
        case ".parquet":
            return pl.scan_parquet(args.file)
        case ".jsonl":
            return pl.scan_ndjson(args.file)
        case ".xlsx":
            return pl.read_excel(args.file, columns=columns, schema_overrides=dict.fromkeys(columns, pl.String)).lazy()
        case ".sas7bdat":
            cells, _ = pyreadstat.read_sas7bdat(args.file, usecols=columns, output_format="dict")
            return pl.LazyFrame(cells).filter(pl.col(args.target) != "")
        case _ if args.layout == "baskets":
            return pl.scan_csv(args.file, has_header=False, separator="\t", schema={"line": pl.String})
        case _:
            return pl.scan_csv(args.file, infer_schema=bool(args.where) or args.layout == "onehot")


def select_distinct_pairs(table: pl.LazyFrame, args: Namespace) -> pl.LazyFrame:
    """The distinct (basket, item) pairs of a long table."""
    return table.select(basket=args.customer, item=args.target).drop_nulls().unique()


def read_baskets(args: Namespace) -> list[Any]:
    if args.file.endswith(".dat.gz"):
        with gzip.open(args.file, "rt") as lines:
            return [[int(item) for item in line.split()] for line in lines if line.strip()]
    return select_distinct_pairs(scan_long_table(args), args).group_by("basket").agg("item").collect()["item"].to_list()


def time_fastest_miner(args: Namespace, report: str) -> Timing:
    """Borgelt's Eclat and FP-growth on baskets already in memory: the faster one counts."""
    data, runs = read_baskets(args), []
    for miner in (fim.eclat, fim.fpgrowth):
        start = time.perf_counter()
        results = miner(data, target=args.only[0], supp=-args.support, zmax=args.items, report=report)
        seconds = time.perf_counter() - start
        runs.append(Timing(seconds, int(sum(dict(results).values())) if report == "#" else len(results)))
        del results
    return min(runs)


def count_itemsets(args: Namespace) -> Timing:
    """pyfim that only counts: it reads no file and returns no itemset."""
    return time_fastest_miner(args, "#")


def list_itemsets(args: Namespace) -> Timing:
    """pyfim returning every itemset to Python."""
    return time_fastest_miner(args, "a")


def rules_pyfim(args: Namespace) -> int:
    """File to sorted Parquet through polars and pyfim. Consequents have one item only."""
    results = fim.fpgrowth(
        read_baskets(args),
        target="r",
        supp=-args.support,
        zmin=2,
        zmax=args.items,
        conf=args.minconf,
        report="aCl",
        mode="o",
    )
    table = pl.DataFrame(results, schema=["rhs", "lhs", "count", "conf", "lift"], orient="row")
    table.sort("lift", descending=True).write_parquet(args.out)
    return len(table)


def pairs_sparse(args: Namespace) -> int:
    """File to Parquet: each item's 50 most confident co-occurring items, by a sparse product on all cores."""
    long = select_distinct_pairs(scan_long_table(args), args).collect()
    names = long["item"].unique(maintain_order=True)
    item = long["item"].replace_strict(names, np.arange(len(names))).to_numpy()
    basket = long["basket"].cast(pl.String).cast(pl.Categorical).to_physical().to_numpy()
    matrix = csr_matrix((np.ones(len(long), np.int32), (basket, item)))
    top = sp_matmul_topn(
        matrix.T.tocsr(), matrix, top_n=51, threshold=args.support - 1, sort=True, n_threads=os.cpu_count()
    ).tocoo()
    counts = np.bincount(item)
    conf = top.data / counts[top.row]
    lift = conf * matrix.shape[0] / counts[top.col]
    table = pl.DataFrame(
        {"lhs": names[top.row], "rhs": names[top.col], "count": top.data, "conf": conf, "lift": lift, "row": top.row}
    )
    table = table.filter(top.row != top.col).filter(pl.int_range(pl.len()).over("row") < 50).drop("row")
    table.write_parquet(args.out)
    return len(table)


def encode_table(table: pl.LazyFrame, args: Namespace) -> int:
    """Long rows to baskets of dense ids and a catalog."""
    ids = select_distinct_pairs(table, args).with_columns(pl.col("item").cast(pl.String).cast(pl.Categorical)).collect()
    ids.group_by("item").len().write_parquet(args.out + ".catalog")
    grouped = ids.group_by("basket").agg(items=pl.col("item").to_physical())
    grouped.write_parquet(args.out)
    return len(grouped)


def encode_polars(args: Namespace) -> int:
    return encode_table(scan_long_table(args), args)


def encode_pandas(args: Namespace) -> int:
    """pandas has a SAS reader of its own."""
    return encode_table(pl.from_pandas(pd.read_sas(args.file, encoding="latin-1")).lazy(), args)


def encode_duckdb(args: Namespace) -> int:
    source = f"'{args.file}'" + (f" join '{args.lookup}' using ({args.on})" if args.lookup else "")
    source += f" where {args.where}" if args.where else ""
    duckdb.execute(f'create table t as select "{args.customer}" basket, "{args.target}" item from {source}')
    duckdb.execute("create table c as select item, row_number() over () id from (select distinct item from t)")
    duckdb.execute(f"copy c to '{args.out}.catalog' (format parquet)")
    return copy_to_parquet(
        "select basket, list_distinct(list(id)) items from t join c using (item) group by basket", args
    )


def sequences_duckdb(args: Namespace) -> int:
    """Two-item sequences: A's first visit before B's last."""
    query = f"""
        with spans as (
            select "{args.customer}" c, "{args.target}" item, min("{args.visit}") lo, max("{args.visit}") hi
            from '{args.file}' group by all),
        f as (select * from spans qualify count(*) over (partition by item) >= {args.support})
        select a.item lhs, b.item rhs, count(*) "count" from f a join f b on a.c = b.c and a.lo < b.hi
        group by all having count(*) >= {args.support}"""
    return copy_to_parquet(query, args)


def recommend_duckdb(args: Namespace) -> int:
    """Each basket's ten most confident recommendations that it does not contain."""
    query = f"""
        with catalog as (from '{args.baskets}/catalog.parquet'),
        cart as materialized (select "{args.customer}" basket, unnest(ITEMS) id from '{args.baskets}/baskets.parquet'),
        pairs as (
            select l.ITEM_ID id, r.ITEM_ID rhs_id, CONF
            from '{args.file}' join catalog l on l.ITEM = LHS[1] join catalog r on r.ITEM = RHS[1]),
        scored as (select basket, rhs_id id, max(CONF) conf from cart join pairs using (id) group by all),
        best as (
            select basket, unnest(max_by({{id: id, conf: conf}}, conf, 10), recursive := true)
            from scored anti join cart using (basket, id) group by basket)
        select basket, ITEM, conf from best join catalog on ITEM_ID = id"""
    return copy_to_parquet(query, args)


def query_duckdb(args: Namespace) -> int:
    """The rows of a rules file that `--query` selects, fetched for printing."""
    return len(duckdb.execute(f"from '{args.file}' {args.query}").fetchall())


def copy_duckdb(args: Namespace) -> int:
    """The same rows, saved as Parquet."""
    return copy_to_parquet(f"from '{args.file}' {args.query}", args)


def copy_polars(args: Namespace) -> int:
    pl.scan_parquet(args.file).sql(f"select * from self {args.query}").sink_parquet(args.out, compression="snappy")
    return count_rows(args.out)


def cart_duckdb(args: Namespace) -> int:
    """The ten most confident recommendations for one cart."""
    query = f"""
        select RHS[1] item, max(CONF) conf from '{args.file}'
        where len(RHS) = 1 and list_has_all({args.cart}, LHS) and RHS[1] not in {args.cart}
        group by all order by conf desc limit 10"""
    return copy_to_parquet(query, args)


def check_duckdb(args: Namespace) -> int:
    """Counts two-item rules again. It computes no adjusted lift and no hit rate, which favours the peer."""
    checked = f"""
        with catalog as (from '{args.baskets}/catalog.parquet'),
        cart as materialized (select "{args.customer}" basket, unnest(ITEMS) id from '{args.baskets}/baskets.parquet'),
        pairs as (select a.id l, b.id r, count(*) n from cart a join cart b using (basket) where l < r group by all)
        select rules.*, n CHECK_COUNT, 100 * n / l.COUNT CHECK_CONF
        from '{args.file}' rules join catalog l on l.ITEM = LHS[1] join catalog r on r.ITEM = RHS[1]
        join pairs on pairs.l = least(l.ITEM_ID, r.ITEM_ID) and pairs.r = greatest(l.ITEM_ID, r.ITEM_ID)"""
    return copy_to_parquet(checked, args)


def export_polars(args: Namespace) -> int:
    """In CSV and xlsx, lists become JSON arrays. It escapes nothing inside them, which favours the peer."""
    table = pl.scan_parquet(args.file)
    lists = pl.col(pl.List(pl.String))
    flat = table.with_columns(('["' + lists.list.join('","') + '"]').name.keep())
    match Path(args.out).suffix:
        case ".csv":
            flat.sink_csv(args.out)
        case ".xlsx":
            flat.collect().write_excel(args.out)
        case _:
            table.sink_ndjson(args.out)
    return count_rows(args.file)


def count_rows(file: str) -> int:
    return int(pl.scan_parquet(file).select(pl.len()).collect().item())


def copy_to_parquet(query: str, args: Namespace) -> int:
    return int(duckdb.execute(f"copy ({query}) to '{args.out}' (format parquet)").fetchall()[0][0])


PEERS: dict[str, Callable[[Namespace], int | Timing]] = {
    peer.__name__.replace("_", "-"): peer
    for peer in (
        *(count_itemsets, list_itemsets, rules_pyfim, pairs_sparse, sequences_duckdb),
        *(encode_polars, encode_pandas, encode_duckdb, recommend_duckdb, cart_duckdb, check_duckdb),
        *(query_duckdb, copy_duckdb, copy_polars, export_polars),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("file")
    parser.add_argument("--customer", default="customer")
    parser.add_argument("--target", default="product")
    parser.add_argument("--layout", default="long")
    parser.add_argument("--upper", action="store_true")
    parser.add_argument("--cart", nargs="+")
    for flag in ("--visit", "--where", "--lookup", "--on", "--baskets", "--query"):
        parser.add_argument(flag)
    parser.add_argument("--support", type=int, default=2)
    parser.add_argument("--items", type=int, default=4)
    parser.add_argument("--minconf", type=float, default=10)
    parser.add_argument("--only", choices=["sets", "closed", "maximal"], default="sets")
    parser.add_argument("--out", default="peer.parquet")
    args = parser.parse_args()

    duckdb.execute("select 1")  # connects before the timing starts
    start = time.perf_counter()
    result = PEERS[args.peer](args)
    timing = result if isinstance(result, Timing) else Timing(time.perf_counter() - start, result)
    print(json.dumps(timing._asdict()))


if __name__ == "__main__":
    main()
