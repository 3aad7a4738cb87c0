"""The Spark job, on two executors over loopback, directly and through Spark Connect."""

import socket
import sys
from collections.abc import Iterator
from pathlib import Path

import basketry
import basketry_spark
import local_cluster
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pyspark import TaskContext
from pyspark.sql import SparkSession
from support import GROCERIES, ROOT, run_command, run_script

CONNECT_CLIENT = """
import sys
sys.path.insert(0, sys.argv[1])
import basketry_spark
from pyspark.sql import SparkSession

spark = SparkSession.builder.remote(sys.argv[2]).getOrCreate()
assert "connect" in type(spark).__module__
sales = spark.read.csv(sys.argv[3], header=True)
print(basketry_spark.rules(sales, "rules.parquet", customer=["customer", "visit"], assoc=["--support", "20"]).count())
"""


@pytest.fixture(scope="module")
def connect_port() -> int:
    with socket.create_server((local_cluster.LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory, connect_port: int) -> Iterator[SparkSession]:
    with local_cluster.start_cluster(tmp_path_factory.mktemp("spark"), connect_port=connect_port) as session:
        yield session


def test_rules_match_a_single_node(spark: SparkSession, tmp_path: Path) -> None:
    shared = tmp_path / "shared directory"
    shared.mkdir()
    spark.read.csv(str(GROCERIES), header=True).write.parquet(str(tmp_path / "sales"))
    actual = basketry_spark.rules(
        tmp_path / "sales",
        shared / "rules.parquet",
        customer=["customer", "visit"],
        dmdb=["--hierarchy", "aisle", "--by", "store", "--where", "Price > 0.5"],
        assoc=["--support", "10", "--items=3"],
        rulegen={"minconf": 30},
        partitions=3,
        shards=3,
    )
    run_script(
        tmp_path,
        """dmdb SAMPLE --customer customer,visit --hierarchy aisle --by store --where "Price > 0.5" --out one.dmdb
        assoc one.dmdb --support 10 --items 3
        rulegen --minconf 30""",
    )
    expected = pq.read_table(tmp_path / "rules.parquet").to_pylist()
    assert len(expected) > 100
    assert [row.asDict() for row in actual.collect()] == expected
    assert [path.name for path in shared.iterdir()] == ["rules.parquet"]


def test_a_task_that_fails_after_writing_is_retried(spark: SparkSession, tmp_path: Path) -> None:
    def encode_and_fail_once(number: int, *_: object) -> str:
        basketry.encode_transactions([["tea", "jam"]], out=tmp_path / f"{number}.dmdb")
        if TaskContext.get().attemptNumber() == 0:
            raise RuntimeError("the first attempt fails")
        return f"{number}.dmdb"

    assert basketry_spark.run_tasks(basketry_spark.create_partitions(spark, 2), encode_and_fail_once) == [
        "0.dmdb",
        "1.dmdb",
    ]


@pytest.mark.usefixtures("spark")
def test_spark_connect_gives_the_same_rules(tmp_path: Path, connect_port: int) -> None:
    address = f"sc://{local_cluster.LOOPBACK}:{connect_port}"
    stdout = run_command(tmp_path, sys.executable, "-c", CONNECT_CLIENT, ROOT / "spark", address, GROCERIES).stdout
    expected = basketry.generate_rules(
        basketry.mine_itemsets(basketry.encode_transactions(GROCERIES, customer="customer,visit"), support=20)
    )
    assert int(stdout) == len(expected)
    assert pq.read_table(tmp_path / "rules.parquet").to_pylist() == expected.to_arrow().to_pylist()


@pytest.mark.parametrize(("layout", "has_key"), [("onehot", True), ("onehot", False), ("table", True)])
def test_wide_layouts_keep_every_column(spark: SparkSession, tmp_path: Path, layout: str, has_key: bool) -> None:
    sales = pd.read_csv(GROCERIES)
    table = pd.crosstab(sales["customer"], sales["department"]).reset_index(drop=not has_key)
    rows = spark.createDataFrame(table)
    actual = basketry_spark.rules(
        rows, tmp_path / "rules.parquet", dmdb=["--layout", layout], assoc=["--support", "40"], partitions=3
    )
    database = basketry.encode_transactions(table, layout=layout, customer=["customer"] * has_key)
    expected = basketry.generate_rules(basketry.mine_itemsets(database, support=40)).to_arrow().to_pylist()
    assert [row.asDict() for row in actual.collect()] == expected != []


def test_padded_keys_share_a_partition_and_partitions_may_be_empty(spark: SparkSession, tmp_path: Path) -> None:
    rows = [("7", "tea"), (" 7", "jam"), ("7\t", "bun"), ("8", None), ("9", None), (None, "tea")]
    sales = spark.createDataFrame(rows, "`order.id` string, product string")
    actual = basketry_spark.rules(sales, tmp_path / "rules.parquet", customer="order.id", partitions=16)
    assert [(row.COUNT, row.BASKETS) for row in actual.collect()] == [(1, 1)] * 12


def test_repeated_task_failure_fails_the_job(spark: SparkSession, tmp_path: Path) -> None:
    output_path = tmp_path / "rules.parquet"
    output_path.write_text("previous output")
    sales = spark.createDataFrame([(1, "tea"), (1, "jam"), (1, "bun")], "customer int, product string")
    with pytest.raises(Exception, match="max_sets"):
        basketry_spark.rules(sales, output_path, assoc=["--max-sets", "1"])
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("rules.parquet", "previous output")]


@pytest.mark.usefixtures("spark")
def test_text_input_is_parsed_by_dmdb(tmp_path: Path) -> None:
    sales = tmp_path / "sales.csv"
    sales.write_text("customer;product\n1;pâté\ncustomer;product\n1;pâtè\n", encoding="cp1252")
    actual = basketry_spark.rules(sales, tmp_path / "rules.parquet", dmdb=["--encoding", "windows-1252"])
    assert [(row.RULE, row.BASKETS) for row in actual.collect()] == [("pâtè ==> pâté", 1), ("pâté ==> pâtè", 1)]
