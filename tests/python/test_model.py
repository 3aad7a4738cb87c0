"""The model's lists and their evaluation, recounted with SQL and plain Python."""

import math
import random
import re
from pathlib import Path

import basketry
import duckdb
import polars as pl
import pytest
from support import GROCERIES, ROOT, run_script


@pytest.fixture(scope="module")
def sales() -> pl.DataFrame:
    """Each user has staples, and everyone buys items in pairs."""
    rng, rows = random.Random(1), []
    for order in range(3000):
        user, pair = rng.randrange(60), rng.randrange(40)
        items = {f"staple {user * 3 + rng.randrange(3)}", f"left {pair}", f"right {pair}", f"other {rng.randrange(50)}"}
        rows += [(order, user, order, item) for item in sorted(items)]
    return pl.DataFrame(rows, schema=["order", "user", "time", "item"], orient="row")


def encode_by_time(sales: pl.DataFrame) -> basketry.Database:
    return basketry.encode_transactions(
        sales, customer="order", target="item", user="user", visit="time", holdout_after=2399
    )


def test_the_documented_join_scores_a_cart_as_recommend_does(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    run_script(tmp_path, "dmdb SAMPLE --label upper(product) \n assoc fit groceries.dmdb")
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/recommending.md").read_text(), re.DOTALL)
    model, rng, connection = basketry.read_model("model.parquet"), random.Random(1), duckdb.connect()
    connection.execute("create table model as from 'model.parquet'")
    products = sorted(set(pl.read_csv(GROCERIES)["product"]))
    for size in range(1, 20):
        cart = rng.sample(products, size)
        connection.register("cart", pl.DataFrame({"CODE": cart}))
        codes, scores, causes = zip(*connection.execute(query).fetchall(), strict=True)
        for actual in (
            model.recommend(cart),
            basketry.recommend_items(model, item=cart).to_polars().drop("RANK").rows(),
        ):
            assert [(row[1], row[3]) for row in actual] == list(zip(codes, causes, strict=True))
            assert [row[2] for row in actual] == pytest.approx(scores)


def test_python_gives_the_commands_results(tmp_path: Path, sales: pl.DataFrame) -> None:
    sales.write_parquet(tmp_path / "a.parquet")
    script = """
        dmdb a.parquet --customer order --target item --user user --visit time --holdout-after 2399
        assoc fit a.dmdb
        rulegen recommend model.parquet --baskets a.holdout.dmdb --top 3
        rulegen evaluate model.parquet --baskets a.holdout.dmdb --out accuracy.parquet
    """
    run_script(tmp_path, script)
    database = encode_by_time(sales)
    model = basketry.fit_recommender(database)
    assert model.to_polars().equals(pl.read_parquet(tmp_path / "model.parquet"))
    lists = basketry.recommend_items(model, baskets=database.holdout, top=3).to_polars()
    assert lists.equals(pl.read_parquet(tmp_path / "recommendations.parquet"))
    accuracy = basketry.evaluate_recommender(model, database.holdout).to_polars()
    assert accuracy.drop("RECOMMENDER").equals(pl.read_parquet(tmp_path / "accuracy.parquet").drop("RECOMMENDER"))
    # Two of four items follow from the cart, and a third from the history.
    assert accuracy["HIT_RATE"][0] > 70
    assert model.history_weight > 0
    assert "(bought before)" in lists["BECAUSE"]


@pytest.mark.parametrize("fit", [basketry.fit_recommender, basketry.mine_pairs])
def test_new_only_leaves_out_exactly_the_earlier_purchases(sales: pl.DataFrame, fit: object) -> None:
    database = encode_by_time(sales)
    recommender, first_times = fit(database), sales.group_by("user", "item").agg(first=pl.min("time"))
    all_items, new_items = (
        basketry.recommend_items(recommender, baskets=database.holdout, top=1000, new_only=is_new_only).to_polars()
        for is_new_only in (False, True)
    )
    owners = sales.select("order", "user").unique()
    joined = all_items.join(owners, on="order").join(
        first_times, left_on=["user", "ITEM"], right_on=["user", "item"], how="left"
    )
    expected = joined.filter(pl.col("first").is_null() | (pl.col("first") >= pl.col("order")))
    assert sorted(new_items.select("order", "ITEM").rows()) == sorted(expected.select("order", "ITEM").rows())
    assert 0 < len(new_items) < len(all_items)

    bought = set(sales.filter(pl.col("time") < 2400, user=7)["item"])
    cart_list = basketry.recommend_items(
        recommender, item="other 1", user=7, history=database, new_only=True
    ).to_polars()
    assert len(cart_list) > 5
    assert not bought & set(cart_list["ITEM"])


@pytest.mark.parametrize("options", [{}, {"top": 3, "fill": True, "without": "i1*"}, {"sort": "lift", "minconf": 5}])
def test_evaluation_counts_what_recommend_serves(options: dict[str, object]) -> None:
    rng = random.Random(2)
    baskets = [[f"i{(start + rng.randrange(6)) % 60}" for _ in range(4)] for start in rng.choices(range(60), k=2000)]
    database = basketry.encode_transactions(baskets)
    for recommender in (basketry.fit_recommender(database), basketry.mine_pairs(database)):
        for first, second in (rng.sample([f"i{index}" for index in range(20, 30)], 2) for _ in range(8)):
            # One basket of two items has two possible trials.
            gains = set()
            for cart, hidden in ((first, second), (second, first)):
                items = (
                    basketry.recommend_items(recommender, item=cart, quiet=True, **options)
                    .to_polars()["CODE"]
                    .to_list()
                )
                gains.add(1 / math.log2(items.index(hidden) + 2) if hidden in items else 0)
            test = basketry.encode_transactions([[first, second]])
            rows = [
                basketry.evaluate_recommender(recommender, test, seed=seed, quiet=True, **options).accuracies[0]
                for seed in range(10)
            ]
            assert sorted({row.ndcg for row in rows}) == pytest.approx(sorted(gains))
            assert all(row.hit_rate == 100 * (row.ndcg > 0) and row.coverage == row.hit_rate / 2 for row in rows)


def test_float_codes_match_and_a_written_database_keeps_its_holdout(tmp_path: Path) -> None:
    frame = pl.DataFrame({"customer": [index // 2 for index in range(200)], "product": [3.0, 4.0] * 100})
    database = basketry.encode_transactions(frame, holdout="20%")
    model = basketry.fit_recommender(database)
    assert [it.code for it in model.recommend([3.0])] == ["4"]
    assert basketry.recommend_items(model, item=[3.0]).to_polars()["CODE"].to_list() == ["4"]
    database.write(tmp_path / "a.dmdb")
    assert basketry.read_database(tmp_path / "a.holdout.dmdb").size == database.holdout.size
    with pytest.warns(basketry.BasketryWarning, match="lost"):
        accuracies = basketry.evaluate_recommender(model.to_polars(), database.holdout).accuracies
    assert [(it.name, it.hit_rate) for it in accuracies] == [("model 1", 100)]
