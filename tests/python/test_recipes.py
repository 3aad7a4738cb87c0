"""The justfile's recipes, run from a directory outside the project."""

import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from support import GROCERIES, ROOT, run_command, run_script


def run_just(directory: Path, *arguments: str | Path, exit_code: int = 0) -> subprocess.CompletedProcess[str]:
    return run_command(directory, "just", "--justfile", ROOT / "justfile", *arguments, exit_code=exit_code)


def test_demo_shows_findings_and_ends_with_the_report(tmp_path: Path) -> None:
    stdout = run_just(tmp_path, "demo").stdout
    assert "olives + feta" in stdout
    assert Path(stdout.splitlines()[-1].removeprefix("Report: ")).is_file()


def test_mine_passes_each_flag_to_its_stage_verbatim(tmp_path: Path) -> None:
    name = "May's $(touch run) sales.csv"
    where = "store = 'High Street' AND product <> '$(touch run) `touch run` *'"
    shutil.copy(GROCERIES, tmp_path / name)
    flags = ["--minconf", "40", "--where", where, "--exact", "--support=12", "--rhs", "Greek yogurt", "--threads", "1"]
    process = run_just(tmp_path, "mine", name, *flags, "--top", "7", "--out", "my rules.csv", "-q")
    assert process.stdout.endswith(f"Report: {tmp_path}/report.html\n")
    assert (tmp_path / name).with_suffix(".dmdb").is_dir()
    assert not (tmp_path / "run").exists()

    run_command(tmp_path, "dmdb", name, "--where", where, "--exact", "--out", "direct.dmdb")
    run_script(tmp_path, "assoc direct.dmdb --support 12 --out direct.parquet")
    run_script(tmp_path, "rulegen direct.parquet --minconf 40 --rhs 'Greek yogurt' --top 7 --out direct.csv")
    assert pl.read_csv(tmp_path / "my rules.csv").height == 7
    assert (tmp_path / "my rules.csv").read_text() == (tmp_path / "direct.csv").read_text()


def test_rules_starts_from_a_dmdb_and_a_prefix_selects_the_stage(tmp_path: Path) -> None:
    run_script(tmp_path, "dmdb SAMPLE --out 'my sales.dmdb' \n assoc 'my sales.dmdb' --top 50 --out direct.parquet")
    run_just(tmp_path, "rules", "my sales.dmdb", "--assoc:top", "50", "--top", "3")
    assert pl.read_parquet(tmp_path / "itemsets.parquet").equals(pl.read_parquet(tmp_path / "direct.parquet"))
    assert pl.read_parquet(tmp_path / "rules.parquet").height == 3


@pytest.mark.parametrize("arguments", [["mine", "--help"], ["mine", "-h"], ["rules", "sales.dmdb", "--help"]])
def test_mine_prints_help(tmp_path: Path, arguments: list[str]) -> None:
    assert "Usage: just mine FILE" in run_just(tmp_path, *arguments).stdout
    assert not list(tmp_path.iterdir())


def test_mine_prints_no_singletons(tmp_path: Path) -> None:
    assert run_just(tmp_path, "mine", GROCERIES, "--singletons").stdout.count("==>") == 10


def test_mine_without_frequent_itemsets_writes_a_report(tmp_path: Path) -> None:
    assert "Report: " in run_just(tmp_path, "mine", GROCERIES, "--support", "100%").stdout


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--suport", "no stage takes --suport"), ("--support", "needs a value"), ("--assoc:exact", "no stage takes")],
)
def test_mine_rejects_an_invalid_flag_before_running(tmp_path: Path, flag: str, message: str) -> None:
    assert message in run_just(tmp_path, "mine", GROCERIES, flag, exit_code=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["sales.csv"], [GROCERIES, "--lookup", "sales.csv"]])
def test_mine_never_replaces_an_input(tmp_path: Path, arguments: list[str]) -> None:
    shutil.copy(GROCERIES, tmp_path / "sales.csv")
    assert "would replace an input" in run_just(tmp_path, "mine", *arguments, "-o", "./sales.csv", exit_code=2).stderr
    assert (tmp_path / "sales.csv").read_bytes() == GROCERIES.read_bytes()


def test_out_names_each_kind_of_file(tmp_path: Path) -> None:
    names = ["a.csv", "b.dmdb", "c.html", "d.parquet"]
    run_just(tmp_path, "mine", GROCERIES, "--columns", "rule,lift", *(f"--out={name}" for name in names))
    assert sorted(path.name for path in tmp_path.iterdir()) == [*names, "itemsets.parquet"]
    assert pl.read_csv(tmp_path / "a.csv").columns == ["RULE", "LIFT"]


@pytest.mark.parametrize(("arguments", "min_rating"), [([], 5.5), (["8", "--quiet"], 8)])
def test_easyrec_counts_each_kind_of_action(tmp_path: Path, arguments: list[str], min_rating: float) -> None:
    log = pl.read_csv(shutil.copy(ROOT / "data/actions.csv", tmp_path / "my log.csv"))
    run_just(tmp_path, "easyrec", "my log.csv", *arguments)
    for name, rows in {
        "viewed": log.filter(action="view"),
        "good_rated": log.filter(pl.col("rating") > min_rating),
        "bought": log.filter(action="buy"),
    }.items():
        pairs = rows.join(rows, on="user").filter(pl.col("item") != pl.col("item_right"))
        expected = pairs.group_by(RULE=pl.format("{} ==> {}", "item", "item_right")).len().filter(pl.col("len") >= 2)
        actual = pl.read_parquet(tmp_path / f"{name}_together.parquet").select("RULE", "COUNT")
        assert sorted(actual.rows()) == sorted(expected.rows()) != []


def test_easyrec_rejects_a_non_numeric_rating(tmp_path: Path) -> None:
    assert (
        "must be a number" in run_just(tmp_path, "easyrec", ROOT / "data/actions.csv", "0 OR 1 = 1", exit_code=2).stderr
    )
