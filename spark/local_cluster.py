"""A Spark cluster on the loopback interface, for the test and the benchmark."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"


def start_cluster(directory: Path, megabytes: int = 1024, connect_port: int | None = None) -> SparkSession:
    """Starts two single-core executor processes, and a Spark Connect server if it has a port.

    Spark writes its files to `directory`.
    """
    home = Path(pyspark.__file__).parent
    scala = next(home.glob("jars/spark-core_*")).name.split("_")[1].split("-")[0]
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION=scala,
        SPARK_LOCAL_IP=LOOPBACK,
        SPARK_LOCAL_HOSTNAME=LOOPBACK,
        SPARK_LOCAL_DIRS=str(directory),
        PYSPARK_PYTHON=sys.executable,
    )
    settings: dict[str, bool | float | int | str | None] = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.executor.memory": f"{megabytes}m",
        "spark.scheduler.minRegisteredResourcesRatio": 1.0,
        "spark.cores.max": 2,
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
    }
    if connect_port is not None:
        settings["spark.plugins"] = "org.apache.spark.sql.connect.SparkConnectPlugin"
        settings["spark.connect.grpc.binding.address"] = LOOPBACK
        settings["spark.connect.grpc.binding.port"] = connect_port
    return SparkSession.builder.master(f"local-cluster[2,1,{megabytes}]").config(map=settings).getOrCreate()
