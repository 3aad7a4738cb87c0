"""`dmdb` reads a file right without flags, or offers a right command, and never guesses wrong."""

import csv
import os
import random
import shlex
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl
import pytest
from sales_generator import generate_case
from shop_exports import SHAPES, generate_export, generate_lines
from support import DATASETS, needs_datasets, read_baskets, run_command


def list_commands(output: str) -> list[list[str]]:
    return [shlex.split(line) for line in output.splitlines() if line.startswith("dmdb ")]


def encode_without_flags(directory: Path, path: Path | str) -> tuple[bool, list[list[list[str]]]]:
    """Returns whether inference was decisive, and the baskets of its reading or of its first two candidates."""
    process = subprocess.run(
        ["dmdb", path, "--out", "out.dmdb"], cwd=directory, capture_output=True, text=True, check=False
    )
    assert process.returncode in (0, 2), process.stderr
    chosen = [read_baskets(directory / "out.dmdb")] if process.returncode == 0 else []
    readings = []
    for command in list_commands(process.stderr)[:2]:
        run_command(directory, *command)
        readings.append(read_baskets(directory / "out.dmdb"))
    assert not chosen or readings in ([], chosen), "the printed command gives other baskets"
    return bool(chosen), chosen or readings


def test_random_layouts_are_never_wrong_and_mostly_decisive(tmp_path: Path) -> None:
    seeds, outcomes = range(int(os.environ.get("BASKETRY_TRIES", "400"))), Counter[bool]()
    for seed in seeds:
        case = generate_case(seed)
        (tmp_path / "in.csv").write_text(case.text, newline="")
        is_decisive, readings = encode_without_flags(tmp_path, "in.csv")
        outcomes[is_decisive] += 1
        assert not is_decisive or readings[0] in case.baskets, f"seed {seed}:\n{case.text[:400]}"
    assert outcomes[True] >= 0.8 * len(seeds)


def write_export(path: Path, shape: str, lines: list[dict[str, Any]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter={"amazon": "\t", "german": ";"}.get(shape, ",")).writerows(
            generate_export(shape, lines)
        )


@pytest.mark.parametrize("order_count", [60, 6000])
@pytest.mark.parametrize("shape", SHAPES)
def test_shop_exports_need_no_flags(tmp_path: Path, shape: str, order_count: int) -> None:
    lines = generate_lines(order_count)
    if shape == "members":
        random.Random(1).shuffle(lines)
    write_export(tmp_path / "in.csv", shape, lines)
    header, *rows = generate_export(shape, lines)
    items = pl.DataFrame(
        {"order": [line["order"] for line in lines], "item": [row[header.index(SHAPES[shape][0])] for row in rows]}
    )
    expected = sorted(items.group_by("order").agg(pl.col("item").sort())["item"].to_list())
    assert encode_without_flags(tmp_path, "in.csv") == (True, [expected])


@pytest.mark.parametrize(
    "shape", [shape for shape in SHAPES if shape not in ("instacart", "members", "bakery", "olist", "woocommerce")]
)
def test_mine_finds_the_revenue_and_the_names(tmp_path: Path, shape: str) -> None:
    lines = generate_lines(600)
    write_export(tmp_path / "in.csv", shape, lines)
    run_command(tmp_path, "dmdb", "mine", "in.csv")
    baskets = pl.read_parquet(tmp_path / "in.basketry/in.dmdb/baskets.parquet")
    revenue = sum(line["cents"] for line in lines) / (1 if shape == "ta_feng" else 100)
    assert baskets["VALUES"].list.sum().sum() == pytest.approx(revenue)
    assert "VISIT_TIMES" in baskets.columns
    assert ("USER" in baskets.columns) == (shape not in ("amazon", "russian", "finnish"))
    assert (
        shape == "ta_feng" or "Tea small" in pl.read_parquet(tmp_path / "in.basketry/in.dmdb/catalog.parquet")["ITEM"]
    )


@needs_datasets
@pytest.mark.parametrize(
    ("name", "basket_count", "item_count"),
    [
        ("sas/assocs.csv", 1001, 20),
        ("sas/bank.csv", 7991, 13),
        ("sas/bank.sas7bdat", 7991, 13),
        ("sas/grocery_korean.sas7bdat", 6378, 435),
        ("retail/online_retail.csv.gz", 25900, 3958),
        ("retail/journey_transactions.parquet", 155848, 68509),
        ("retail/groceries.csv", 9835, 169),
        ("retail/groceries.xlsx", 9835, 169),
        ("retail/onehot_truefalse.csv", 999, 16),
        ("retail/musculacao_semicolon.csv", 26, 11),
        ("ratings/ratings.csv", 610, 9724),
    ],
)
def test_public_data_needs_no_flags(tmp_path: Path, name: str, basket_count: int, item_count: int) -> None:
    stderr = run_command(tmp_path, "dmdb", DATASETS / name).stderr
    assert f"{basket_count:,} baskets, {item_count:,} items" in stderr
