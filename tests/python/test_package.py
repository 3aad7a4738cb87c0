"""The Python package: its arguments, inputs and results, against the commands."""

import ast
import inspect
import re
import sys
import typing
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import basketry
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from basketry._keywords import FUNCTIONS_BY_COMMAND, spell_argument
from support import DATASETS, GROCERIES, needs_datasets, run_command, run_script

pytestmark = pytest.mark.filterwarnings("ignore::basketry.BasketryWarning")

KEY = ["customer", "visit"]


@pytest.fixture(scope="module")
def sales() -> pd.DataFrame:
    return pd.read_csv(GROCERIES)


@pytest.fixture(scope="module")
def database(sales: pd.DataFrame) -> basketry.Database:
    return basketry.encode_transactions(sales, customer=KEY, user="customer", visit="visit", value="quantity * price")


@pytest.fixture(scope="module")
def rules(database: basketry.Database) -> basketry.Table:
    return basketry.generate_rules(basketry.mine_itemsets(database, support=20), minconf=30)


def list_baskets(database: basketry.Database) -> list[list[str]]:
    names = database.catalog.to_polars()["ITEM"].to_list()
    return sorted(sorted(names[item] for item in items) for items in database.to_polars()["ITEMS"].to_list())


@pytest.mark.parametrize(("command", "name"), FUNCTIONS_BY_COMMAND.items())
def test_every_flag_has_an_argument_and_a_type(tmp_path: Path, command: str, name: str) -> None:
    help_text = run_command(tmp_path, *command.split(), "--help").stdout
    flags = set(re.findall(r"^ {2,6}(?:-\w, )?--([a-z-]+)", help_text, re.MULTILINE)) - {
        "help",
        "version",
        "completions",
        "format",
    }
    function = getattr(basketry, name)
    expected = set(map(spell_argument, flags))
    assert len(expected) >= 4
    assert expected <= set(inspect.signature(function).parameters)

    stubs: dict[str, Any] = {}
    exec(Path(basketry.__file__).with_name("_options.pyi").read_text(), stubs)
    arguments = ast.parse(inspect.getsource(function)).body[0].args
    typed = set(typing.get_type_hints(stubs[arguments.kwarg.annotation.slice.id], stubs)) | {
        it.arg for it in [*arguments.args, *arguments.kwonlyargs]
    }
    assert expected <= typed


def test_results_equal_the_commands_files(tmp_path: Path, database: basketry.Database, rules: basketry.Table) -> None:
    run_script(
        tmp_path,
        """dmdb SAMPLE --customer customer,visit --user customer --visit visit --value "quantity * price" --out a.dmdb
        dmdb SAMPLE --customer customer,visit --by store --out stores.dmdb
        dmdb SAMPLE --visit visit --out history.dmdb
        assoc a.dmdb --support 20
        rulegen --minconf 30
        assoc pairs a.dmdb --per-item 3
        assoc sequences history.dmdb --window 30d
        assoc discover a.dmdb --kind bundle,complement
        assoc compare stores.dmdb --alpha 0.9 --min-effect 1
        rulegen show --with gin --with limes --sort conf --measures all --out shown.parquet
        rulegen check rules.parquet a.dmdb
        rulegen recommend --baskets a.dmdb --top 2 --fill""",
    )
    results = {
        "a.dmdb/baskets": database,
        "a.dmdb/catalog": database.catalog,
        "itemsets": basketry.mine_itemsets(database, support=20),
        "rules": rules,
        "pairs": basketry.mine_pairs(database, per_item=3),
        "sequences": basketry.mine_sequences(tmp_path / "history.dmdb", window="30d"),
        "findings": basketry.discover_associations(database, kind=["bundle", "complement"]),
        "changes": basketry.compare_associations(
            basketry.read_database(tmp_path / "stores.dmdb"), alpha=0.9, min_effect=1
        ),
        "shown": basketry.select_rules(rules, with_=["gin", "limes"], sort="conf", measures="all"),
        "checked": basketry.evaluate_rules(tmp_path / "rules.parquet", database),
        "recommendations": basketry.recommend_items(rules, baskets=database, top=2, fill=True),
    }
    for name, result in results.items():
        expected = pq.read_table(tmp_path / f"{name}.parquet")
        assert result.to_arrow().equals(expected), name
        assert result.to_polars().equals(pl.from_arrow(expected)), name
        assert list(result.to_pandas().columns) == expected.column_names, name
        if isinstance(result, basketry.Table):
            assert len(result) == expected.num_rows, name
            for index, table in enumerate([result, basketry.read_table(tmp_path / f"{name}.parquet")]):
                table.write(tmp_path / f"copy{index}.parquet")
                assert pq.read_table(tmp_path / f"copy{index}.parquet").equals(expected), name
                assert f"{len(result):,}" in repr(table)


def test_written_files_keep_their_footers(tmp_path: Path, database: basketry.Database, rules: basketry.Table) -> None:
    database.write(tmp_path / "a.dmdb")
    for name in ("rules.parquet", "rules.csv", "rules.xlsx", "rules.pmml"):
        rules.write(tmp_path / name)
    run_script(tmp_path, "rulegen check rules.parquet a.dmdb \n rulegen show --significant 0.01")
    assert pl.read_csv(tmp_path / "rules.csv").height == pl.read_excel(tmp_path / "rules.xlsx").height == len(rules)


def convert_to_matrix(sales: pd.DataFrame) -> pd.DataFrame:
    return pd.crosstab([sales["customer"], sales["visit"]], sales["product"])


def group_products(sales: pd.DataFrame) -> pd.Series:
    return sales.groupby(KEY)["product"].apply(list)


CONVERSIONS: dict[str, Callable[[pd.DataFrame], tuple[object, dict[str, Any]]]] = {
    "object": lambda sales: (sales.astype(object), {"customer": KEY}),
    "categorical": lambda sales: (sales.astype("category"), {"customer": KEY}),
    "python strings": lambda sales: (sales.astype("string[python]"), {"customer": KEY}),
    "index": lambda sales: (sales.set_index(KEY), {"customer": KEY}),
    "unconvertible column": lambda sales: (
        sales.assign(note=[{"a": object()}] * len(sales)).rename(columns={"product": "item"}),
        {},
    ),
    "polars": lambda sales: (
        pl.from_pandas(sales).with_columns(pl.col("product").cast(pl.Categorical)),
        {"customer": KEY},
    ),
    "lazy": lambda _: (pl.scan_csv(GROCERIES).with_columns(pl.col("store").cast(pl.Int8)), {"customer": KEY}),
    "pyarrow": lambda sales: (pa.Table.from_pandas(sales).to_reader(100), {"customer": KEY}),
    "duckdb": lambda _: (
        duckdb.connect().sql(f"select customer as who, visit, product as what from '{GROCERIES}'"),
        {},
    ),
    "lists": lambda sales: (group_products(sales).tolist(), {}),
    "sets": lambda sales: (map(set, group_products(sales)), {}),
    "series of lists": lambda sales: (group_products(sales), {}),
    "records": lambda sales: (sales.to_dict("records"), {"customer": KEY}),
    "pivot": lambda sales: (convert_to_matrix(sales), {}),
    "sparse frame": lambda sales: (
        (convert_to_matrix(sales) > 0).reset_index(drop=True).astype(pd.SparseDtype(bool)),
        {},
    ),
    "scipy": lambda sales: (
        scipy.sparse.csc_array(convert_to_matrix(sales)),
        {"item_names": convert_to_matrix(sales).columns},
    ),
}


@pytest.mark.parametrize("name", CONVERSIONS)
def test_every_kind_of_input_gives_the_same_baskets(sales: pd.DataFrame, name: str) -> None:
    data, options = CONVERSIONS[name](sales)
    assert list_baskets(basketry.encode_transactions(data, **options)) == sorted(map(sorted, group_products(sales)))


@pytest.mark.parametrize("has_pyarrow", [True, False])
def test_pandas_missing_values_and_mixed_types(monkeypatch: pytest.MonkeyPatch, has_pyarrow: bool) -> None:
    frame = pd.DataFrame(
        {"customer": [1.0, 1.0, None, 2.0, 2.0, 2.0], "product": [7, "007", "tea", pd.NA, 7.0, float("nan")]}
    )
    if not has_pyarrow:
        monkeypatch.setattr("basketry._inputs.import_pyarrow", lambda: None)
        monkeypatch.setattr("basketry._results.import_pyarrow", lambda: None)
    database = basketry.encode_transactions(frame)
    assert list_baskets(database) == [["007", "7"], ["7"]]
    assert database.to_pandas()["customer"].tolist() == [1, 2]
    assert database.rows.missing_counts == [["customer", 1], ["product", 2]]


def test_only_the_columns_in_use_are_converted() -> None:
    class Unreadable:
        def __str__(self) -> str:
            conversions.append(self)
            return "x"

    conversions: list[object] = []
    frame = pd.DataFrame({"customer": 1, "product": range(1000), "other": [Unreadable()] * 1000})
    assert len(basketry.encode_transactions(frame)) == 1
    assert len(conversions) <= 2


def test_a_data_frame_serves_as_the_lookup(sales: pd.DataFrame) -> None:
    products = sales[["product", "aisle"]].drop_duplicates()
    database = basketry.encode_transactions(sales[["customer", "product"]], lookup=products, hierarchy="aisle")
    assert database.size.category_count == products["aisle"].nunique()


def test_filtered_frames_go_back_in(database: basketry.Database, rules: basketry.Table) -> None:
    expected = basketry.select_rules(rules, range="count=40..", sort="conf").to_arrow()
    frames = [
        rules.to_pandas().query("COUNT >= 40"),
        rules.to_polars().filter(pl.col("COUNT") >= 40),
        duckdb.sql("from rules where COUNT >= 40"),
    ]
    for frame in frames:
        assert basketry.select_rules(frame, sort="conf").to_arrow().equals(expected)
    assert len(basketry.evaluate_rules(frames[0], database)) == expected.num_rows > 0
    itemsets = basketry.mine_itemsets(database, support=20).to_pandas()
    assert len(basketry.generate_rules(itemsets, minconf=30)) == len(rules)


def test_find_transactions_returns_holders_and_near_misses(
    sales: pd.DataFrame, database: basketry.Database, rules: basketry.Table
) -> None:
    rule, baskets = rules.to_pandas().iloc[0], group_products(sales).map(set)
    has_lhs, has_rhs = (baskets.map(set(rule[side]).issubset) for side in ("LHS", "RHS"))
    for missed, expected in ((False, has_lhs & has_rhs), (True, has_lhs & ~has_rhs)):
        keys = basketry.find_transactions(database, rule.LHS, rule.RHS, missed=missed).to_pandas()
        assert sorted(zip(keys["customer"], keys["visit"], strict=True)) == sorted(baskets[expected].index)
    assert (has_lhs & has_rhs).sum() == rule.COUNT


def test_analysis_infers_and_displays(sales: pd.DataFrame, tmp_path: Path) -> None:
    analysis = basketry.analyze_input(sales.replace("salsa", "<b>salsa"), value=False)
    assert analysis.options == {
        "customer": KEY,
        "target": "product",
        "user": "customer",
        "visit": "visit",
        "quantity": "quantity",
    }
    assert analysis.rules.rule_count == len(analysis.rules) > 1000
    html = analysis._repr_html_()
    assert "&lt;b&gt;salsa" in html
    assert "<b>salsa" not in html
    assert "srcdoc" in html
    assert basketry.analyze_input(GROCERIES, out=tmp_path / "result").paths.report == str(
        tmp_path / "result/report.html"
    )


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (
            lambda it: basketry.mine_itemsets(it, support=0.01),
            basketry.InvalidParameterError,
            "support=0.01: .* write 1% or 0.01%",
        ),
        (
            lambda it: basketry.mine_itemsets(it, min_items=9),
            basketry.InvalidParameterError,
            "min_items=9: .* value of items",
        ),
        (lambda it: basketry.mine_itemsets(it, only="open"), basketry.InvalidParameterError, "closed, maximal"),
        (lambda it: basketry.mine_itemsets(it, with_="gni"), basketry.InvalidParameterError, "with_='gni'"),
        (
            lambda it: basketry.mine_itemsets(it, support=1, max_sets=9),
            basketry.LimitExceededError,
            r"\(max_sets\); support=\d+ would",
        ),
        (lambda it: basketry.mine_itemsets(it, suport=1), TypeError, "did you mean support"),
        (
            lambda it: basketry.mine_pairs(it, level="aisle"),
            basketry.InvalidParameterError,
            r"encode_transactions\(hierarchy=COL\)",
        ),
        (lambda _: basketry.encode_transactions("absent.csv"), basketry.FileError, "absent.csv"),
        (
            lambda _: basketry.encode_transactions(GROCERIES, where="price < 0"),
            basketry.EmptyInputError,
            "filtered by where",
        ),
        (
            lambda _: basketry.encode_transactions(GROCERIES, customer="x", target="y"),
            basketry.InvalidInputError,
            "'x' for customer",
        ),
    ],
)
def test_errors_name_python_arguments(
    database: basketry.Database, call: Callable[[Any], object], error: type[Exception], text: str
) -> None:
    with pytest.raises(error, match=text) as raised:
        call(database)
    assert "--" not in str(raised.value)


def test_ambiguous_input_lists_keyword_arguments() -> None:
    frame = pd.DataFrame({"id": [1, 1, 2, 2, 3, 3], "q": list("abacbc"), "z": list("ghhigh")})
    with pytest.raises(basketry.AmbiguousInputError) as raised:
        basketry.encode_transactions(frame)
    assert [len(basketry.encode_transactions(frame, **options)) for options in raised.value.candidates] == [3, 3]


def test_warnings_point_at_the_caller(database: basketry.Database) -> None:
    with pytest.warns(basketry.BasketryWarning, match=r"try support=\d+") as caught:
        basketry.mine_itemsets(database, support=1000)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        basketry.mine_itemsets(database, support=1000, quiet=True)


@needs_datasets
def test_sas_example_has_919_rules() -> None:
    database = basketry.encode_transactions(pd.read_csv(DATASETS / "sas/assocs.csv"))
    assert len(basketry.generate_rules(basketry.mine_itemsets(database, support=20, items=5), minconf=75)) == 919


def test_import_loads_no_data_frame_library(tmp_path: Path) -> None:
    script = "import basketry, sys; print(basketry.analyze_input([['a', 'b'], ['a', 'b']]).rules, *sys.modules)"
    words = set(run_command(tmp_path, sys.executable, "-c", script).stdout.split())
    assert "==>" in words
    assert not words & {"numpy", "pandas", "polars", "pyarrow"}
