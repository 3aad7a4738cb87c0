"""Mine association rules on a Spark cluster or through Spark Connect, with the `basketry` package in each task."""

import argparse
import itertools
import shlex
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import basketry
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

Options = dict[str, Any]
# Takes a partition's number, its rows and the options of every call. Returns the path of a dmdb, if it wrote one.
Task = Callable[[int, Iterator[pa.RecordBatch], Options], str | None]


def rules(
    sales: DataFrame | str | Path,
    out: str | Path,
    *,
    customer: str | Sequence[str] = "customer",
    target: str = "product",
    dmdb: Sequence[str] | Options = (),
    assoc: Sequence[str] | Options = (),
    rulegen: Sequence[str] | Options = (),
    partitions: int | None = None,
    shards: int | None = None,
    binaries: str | Path | None = None,
) -> DataFrame:
    """Writes the rules of `sales` to the Parquet file `out`, and returns them.

    `sales` is a DataFrame, Parquet wherever Spark can read it, or another file that `dmdb` reads and every node sees.
    Every node must see the directory of `out` at the same path; intermediate files are written there.
    `dmdb`, `assoc` and `rulegen` are further flags of those commands, or keyword arguments of their functions.
    There are as many partitions and shards as the cluster has cores, unless given. `binaries` has no effect.
    """
    spark = SparkSession.active() if isinstance(sales, str | Path) else sales.sparkSession
    output_path = Path(out).absolute()
    if output_path.suffix != ".parquet":
        raise ValueError(f"out={output_path} must end with .parquet; `rulegen show` exports to other formats")
    stages: list[tuple[Callable[..., object], Sequence[str] | Options]] = [
        (basketry.encode_transactions, dmdb),
        (basketry.mine_itemsets, assoc),
        (basketry.generate_rules, rulegen),
    ]
    encoding, mining, generation = (
        dict(it) if isinstance(it, dict) else basketry.parse_flags(stage, it) for stage, it in stages
    )
    encoding = {"customer": [customer] if isinstance(customer, str) else list(customer), "target": target, **encoding}
    core_count = spark.range(1 << 16).select(sql.spark_partition_id()).distinct().count()
    shard_count, directory = shards or core_count, output_path.with_name(f"basketry-{uuid.uuid4().hex}")
    try:
        dmdbs = encode_partitions(spark, sales, encoding, partitions or core_count, directory)
        if not dmdbs:
            raise ValueError("no row makes a basket; check the customer and target columns, and any --where")

        def mine_shard(number: int, _: object, general: Options) -> None:
            shard: Options = {"shard": f"{number + 1}/{shard_count}", "out": directory / "itemsets"}
            basketry.mine_itemsets(dmdbs, **(mining | general | shard))

        def write_rules(_number: int, _: object, general: Options) -> None:
            options: Options = {**generation, **general, "out": output_path}
            basketry.generate_rules(directory / "itemsets", **options)

        run_tasks(create_partitions(spark, shard_count), mine_shard)
        run_tasks(create_partitions(spark, 1), write_rules)
    finally:
        # A client of Spark Connect may not see the directory.
        run_tasks(create_partitions(spark, 1), lambda *_: shutil.rmtree(directory, ignore_errors=True))
    return spark.read.parquet(f"file://{output_path}")


def encode_partitions(
    spark: SparkSession, sales: DataFrame | str | Path, options: Options, count: int, directory: Path
) -> list[str]:
    """Returns the paths of dmdbs that share no customer."""
    file = None
    if isinstance(sales, str | Path) and Path(sales).is_file() and Path(sales).suffix != ".parquet":
        # Spark also reads such a file in one task, and silently misreads an unmatched quote or another encoding.
        file, rows = Path(sales).absolute(), create_partitions(spark, 1)
    else:
        rows = partition_rows(
            spark.read.parquet(str(sales)) if isinstance(sales, str | Path) else sales, options, count
        )

    names = rows.columns

    def encode_rows(number: int, batches: Iterator[pa.RecordBatch], general: Options) -> str | None:
        first_batch = next(batches, None)
        if first_batch is None:
            return None
        directory.mkdir(exist_ok=True)
        path = directory / f"{number:05}.dmdb"
        named = (batch.rename_columns(names) for batch in itertools.chain([first_batch], batches))
        stream = pa.RecordBatchReader.from_batches(first_batch.rename_columns(names).schema, named)
        arguments: Options = {**options, **general, "out": path}
        try:
            basketry.encode_transactions(file or stream, **arguments)
        except basketry.EmptyInputError:
            return None
        return str(path)

    # mapInArrow cannot resolve a name with a dot.
    return run_tasks(rows.toDF(*(f"column{index}" for index in range(len(names)))), encode_rows)


def partition_rows(sales: DataFrame, options: Options, count: int) -> DataFrame:
    """Keeps the columns in use, and groups each customer's rows. Drops a default key that a wide table lacks."""
    layout, names = options.get("layout", "long"), [name.strip().casefold() for name in sales.columns]
    if layout == "long" or (layout == "baskets" and options["target"].casefold() in names):
        text = " ".join(
            " ".join(value) if isinstance(value, list) else str(value) for value in options.values()
        ).casefold()
        sales = sales.select([quote_identifier(name) for name in sales.columns if name.strip().casefold() in text])
    if layout != "long" and options["customer"] == ["customer"] and "customer" not in names:
        options["customer"] = []
    # dmdb trims keys, so keys that differ only in padding must share a partition.
    keys = [
        sql.btrim(sql.col(quote_identifier(key)).cast("string"), sql.lit(" \t\r\n\u00a0"))
        for key in options["customer"]
    ]
    # The bins of the table layout are quantiles of all rows.
    return sales.repartition(1 if layout == "table" else count, *keys)


def quote_identifier(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def create_partitions(spark: SparkSession, count: int) -> DataFrame:
    return spark.range(0, count, 1, count)


def run_tasks(rows: DataFrame, task: Task) -> list[str]:
    """Runs `task` on each partition, and returns the paths that it gives, in order. Spark retries failures."""

    # Nested functions are pickled by value, so executors do not need this module.
    def run_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        context = TaskContext.get()
        assert context is not None
        path = task(context.partitionId(), iter(batches), {"threads": context.cpus(), "quiet": True})
        yield pa.record_batch({"path": pa.array([path], pa.string())})

    return sorted(row.path for row in rows.mapInArrow(run_task, "path string").collect() if row.path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sales", help="Parquet wherever Spark can read it, or any other sales file that every node sees"
    )
    parser.add_argument("--out", required=True, help="the rules file, in a directory that every node sees")
    parser.add_argument("--customer", default="customer", type=lambda names: names.split(","), metavar="COL[,COL]")
    parser.add_argument("--target", default="product", metavar="COL")
    for command in ("dmdb", "assoc", "rulegen"):
        parser.add_argument(
            f"--{command}", default="", type=shlex.split, metavar="FLAGS", help=f"given as --{command}='--flag value'"
        )
    parser.add_argument("--partitions", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--shards", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--binaries", help=argparse.SUPPRESS)
    arguments = vars(parser.parse_args())
    with SparkSession.builder.appName("basketry").getOrCreate():
        print(f"Wrote {rules(**arguments).count():,} rules to {arguments['out']}.")


if __name__ == "__main__":
    main()
