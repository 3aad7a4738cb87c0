"""Print the first row of an SQL query on files: `python -m bench.query SQL`."""

import sys

import duckdb


def main(sql: str) -> None:
    duckdb.execute("set enable_progress_bar = false")
    if "'out.xlsx'" in sql:
        import polars as pl

        duckdb.register("out.xlsx", pl.read_excel("out.xlsx"))
    print(*duckdb.execute(sql).fetchall()[0])


if __name__ == "__main__":
    main(sys.argv[1])
