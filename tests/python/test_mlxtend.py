"""`basketry.mlxtend` against the installed mlxtend, on random frames."""

import inspect
from pathlib import Path
from typing import Any

import basketry
import mlxtend.frequent_patterns as reference
import numpy as np
import pandas as pd
import polars as pl
import pytest
from basketry import mlxtend as actual_module
from mlxtend.preprocessing import TransactionEncoder
from support import run_script

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")

MINERS = ["apriori", "fpgrowth", "fpmax", "hmine"]
THRESHOLDS = {
    "confidence": [0, 0.5, 0.75, 1],
    "lift": [1, 1.2],
    "leverage": [0],
    "conviction": [1.2],
    "zhangs_metric": [0.1],
    "support": [0.3],
}


def generate_frame(rng: np.random.Generator, may_be_sparse: bool = True) -> pd.DataFrame:
    shape = (rng.choice([4, 20, 25, 100]), rng.integers(2, 9))
    cells = rng.random(shape) < rng.choice([0.0, 0.2, 0.5, 0.8, 1.0], shape[1])
    frame = pd.DataFrame(
        cells, columns=["tea", "Tea", "NA", "", "007", "7", " é", "a,b"][: shape[1]], copy=bool(rng.integers(2))
    )
    return frame.astype(rng.choice([bool, bool, int, float, *[pd.SparseDtype(bool, False)] * may_be_sparse]))


def assert_same_rows(actual: pd.DataFrame, expected: pd.DataFrame, keys: list[str]) -> None:
    def sort_rows(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.sort_values(
            keys, key=lambda column: column.map(lambda it: str(sorted(it)) if it else ""), ignore_index=True
        )

    assert list(actual.columns) == list(expected.columns)
    if len(actual) or len(expected):
        pd.testing.assert_frame_equal(sort_rows(actual), sort_rows(expected), check_exact=False, rtol=1e-12)


@pytest.mark.parametrize("name", [*MINERS, "association_rules"])
def test_signatures_match(name: str) -> None:
    actual, expected = (
        [(it.name, it.default) for it in inspect.signature(getattr(module, name)).parameters.values()]
        for module in (actual_module, reference)
    )
    assert actual == expected


@pytest.mark.parametrize("name", MINERS)
def test_itemsets_match(name: str) -> None:
    row_count = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        # mlxtend's own hmine fails on sparse frames, and its fpmax misses itemsets when it is given max_len.
        frame = generate_frame(rng, name != "hmine")
        options: dict[str, Any] = {
            "min_support": rng.choice([0.05, 0.28, 0.5, 0.55, 1.0]),
            "use_colnames": bool(rng.integers(2)),
        }
        options["max_len"] = None if name == "fpmax" else rng.choice([None, 1, 2, 3])
        actual = getattr(actual_module, name)(frame, **options)
        # 0.28 × 25 is rounded above 7, and only mlxtend's apriori then keeps every itemset of support 0.28.
        options["min_support"] -= 1e-9 * (name != "apriori")
        expected = getattr(reference, name)(frame, **options)
        if name == "apriori" and len(expected):
            pd.testing.assert_frame_equal(actual, expected)
        assert_same_rows(actual, expected, ["itemsets"])
        row_count += len(expected)
    assert row_count > 150


def test_rules_match() -> None:
    row_count = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        frame, metric = generate_frame(rng), str(rng.choice(list(THRESHOLDS)))
        itemsets = reference.fpgrowth(frame, 0.2, use_colnames=bool(seed % 2), max_len=4)
        options: dict[str, Any] = {
            "metric": metric,
            "min_threshold": rng.choice(THRESHOLDS[metric]),
            "support_only": seed % 7 == 0,
        }
        options |= {"num_itemsets": len(frame)} if seed % 3 else {"return_metrics": ["lift", "support"]}
        if len(itemsets):
            actual, expected = (module.association_rules(itemsets, **options) for module in (actual_module, reference))
            assert_same_rows(actual, expected, ["antecedents", "consequents"])
            row_count += len(expected)
    assert row_count > 2000


@pytest.mark.parametrize("sparse", [False, True])
def test_transaction_encoder_matches(sparse: bool) -> None:
    baskets = [["tea", "jam", "tea"], [], ["Jam", "rice"]]
    encoders = [actual_module.TransactionEncoder(), TransactionEncoder()]
    actual, expected = (encoder.fit_transform(baskets, sparse=sparse) for encoder in encoders)
    assert (type(actual), actual.dtype, (actual != expected).sum()) == (type(expected), expected.dtype, 0)
    assert encoders[0].columns_mapping_ == encoders[1].columns_mapping_
    assert sparse or encoders[0].inverse_transform(actual) == encoders[1].inverse_transform(expected)


def test_unsupported_options_and_cells_raise() -> None:
    frame = pd.DataFrame({"tea": [1, 2], "jam": [1, 0]})
    with pytest.raises(basketry.BasketryError, match="null_values"):
        actual_module.fpgrowth(frame > 0, null_values=True)
    with pytest.raises(ValueError, match="other than True"):
        actual_module.apriori(frame)
    with pytest.raises(KeyError, match="support_only"):
        actual_module.association_rules(actual_module.fpmax(frame > 0))


def test_commands_take_the_rules_that_mlxtend_saved(tmp_path: Path) -> None:
    frame = pd.DataFrame(
        np.random.default_rng(1).random((997, 4)) < 0.6, columns=["tea", "jam, red", "it's", "oil (1 l)"]
    )
    rules = reference.association_rules(reference.apriori(frame, 0.1, use_colnames=True), min_threshold=0.3)
    rules.to_csv(tmp_path / "mlxtend.csv")
    run_script(tmp_path, "rulegen show mlxtend.csv --out shown.parquet \n rulegen report mlxtend.csv")
    for actual in (pl.read_parquet(tmp_path / "shown.parquet"), basketry.select_rules(rules).to_polars()):
        assert list(map(frozenset, actual["LHS"].to_list())) == rules["antecedents"].tolist()
        assert actual["LIFT"].to_list() == pytest.approx(rules["lift"].tolist())
        assert set(actual["BASKETS"]) == {997}
