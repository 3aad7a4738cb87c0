"""Runs the commands as a user would."""

import os
import shlex
import subprocess
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[2]
GROCERIES = ROOT / "data/groceries.csv"
DATASETS = Path(os.environ.get("BASKETRY_DATASETS", "")).resolve()

SPECIAL_NAMES = [
    "</script><b>tea</b>",
    "<!--<script>",
    "<img src=x onerror=console.error(1)>",
    "=1+1",
    "$5 off $10",
    'a "b", c &amp; %{x}',
    "서울우유 저지방 멸균우유 대용량",
    "Supercalifragilistic" * 8,
]

needs_datasets = pytest.mark.skipif(not os.environ.get("BASKETRY_DATASETS"), reason="needs BASKETRY_DATASETS")


def run_command(directory: Path, *arguments: str | Path, exit_code: int = 0) -> subprocess.CompletedProcess[str]:
    process = subprocess.run(arguments, cwd=directory, capture_output=True, text=True, check=False)
    assert process.returncode == exit_code, f"{arguments}\n{process.stderr}"
    return process


def run_script(directory: Path, script: str) -> None:
    """Runs each line as a command, where SAMPLE is the sample sales file."""
    for line in script.strip().splitlines():
        run_command(directory, *(GROCERIES if word == "SAMPLE" else word for word in shlex.split(line)))


def read_baskets(dmdb: Path) -> list[list[str]]:
    """Returns each basket's sorted codes, in sorted order."""
    codes = pl.read_parquet(dmdb / "catalog.parquet")["CODE"].to_list()
    return sorted(
        sorted(codes[item] for item in items) for items in pl.read_parquet(dmdb / "baskets.parquet")["ITEMS"].to_list()
    )
