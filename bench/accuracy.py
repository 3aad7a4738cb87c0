"""Hit rate at 10 on held-out baskets: the model beside rules, dense EASE and the `implicit` package.

Every method gets the same carts, through `recommend_items` for Basketry. A peer gets the best of its settings on the
test baskets, which favours it; Basketry tunes on the training baskets alone.

Targets: 37% on Online Retail; at least EASE in geometric mean, and never below 0.97 of it or below the rules; 18% on
Journey products with users; and on Online Retail a fit in half of EASE's time.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import basketry
import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from scipy.linalg import lapack
from scipy.sparse import csr_matrix, diags
from threadpoolctl import threadpool_limits

JOURNEY = "retail/journey_transactions.parquet"
# name: the file, and how to encode it. Only the first five decided the number of neighbors and the basket weights.
DATASETS: dict[str, tuple[str, dict[str, Any]]] = {
    "Online Retail": (
        "retail/online_retail.csv.gz",
        {"customer": "InvoiceNo", "target": "StockCode", "where": "Quantity > 0"},
    ),
    "Journey types": (JOURNEY, {"customer": "basket_id", "target": "product_type", "on": "product_id"}),
    "Groceries": ("retail/groceries.csv", {"layout": "baskets"}),
    "bms1": ("fimi/bms1.dat.gz", {}),
    "MovieLens": ("ratings/ratings.csv", {"customer": "userId", "target": "movieId"}),
    "FIMI retail": ("fimi/retail.dat.gz", {}),
    "Korean grocery": ("sas/grocery_korean.sas7bdat", {"customer": "TID", "target": "Product"}),
    "T10I4D100K": ("fimi/T10I4D100K.dat.gz", {}),
}
PENALTIES = (20, 100, 500, 2500)
# The dense methods take only the most frequent items.
MAX_ITEM_COUNT = 5000
TRIAL_COUNT = 8000
# Yields the scores of each cart's items under each setting.
Method = Callable[[Any, Any], Iterator[Any]]


def invert_by_cholesky(matrix: Any) -> Any:
    """Several times as fast as NumPy's inverse, which works in double precision."""
    triangle = np.triu(lapack.spotri(lapack.spotrf(matrix)[0])[0])
    return triangle + np.triu(triangle, 1).T


def fit_ease(matrix: Any, invert: Callable[[Any], Any] = invert_by_cholesky) -> Iterator[Any]:
    gram = (matrix.T @ matrix).toarray()
    for penalty in PENALTIES:
        inverse = invert(gram + penalty * np.eye(len(gram), dtype=gram.dtype))
        weights = inverse / -np.diag(inverse)
        np.fill_diagonal(weights, 0)
        yield weights


def score_ease(training: Any, carts: Any) -> Iterator[Any]:
    return (carts @ weights for weights in fit_ease(training))


def score_weighted_ease(training: Any, carts: Any) -> Iterator[Any]:
    """Each basket counts in inverse proportion to its size."""
    sizes = np.maximum(training.sum(axis=1).A1, 1)
    return score_ease(diags(np.sqrt(sizes.mean() / sizes)) @ training, carts)


def score_cosine(training: Any, carts: Any) -> Iterator[Any]:
    for neighbor_count in (20, 200):
        model = CosineRecommender(K=neighbor_count)
        model.fit(training.astype(float), show_progress=False)
        yield (carts @ model.similarity).toarray()


def score_als(training: Any, carts: Any) -> Iterator[Any]:
    for factor_count in (16, 96):
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(factors=factor_count, regularization=20, alpha=3, random_state=1)
            model.fit(training, show_progress=False)
            factors = model.recalculate_user(np.arange(carts.shape[0]), carts)
        yield factors @ model.item_factors.T


PEERS: dict[str, Method] = {
    "EASE": score_ease,
    "Weighted EASE": score_weighted_ease,
    "Cosine": score_cosine,
    "ALS": score_als,
}


def list_baskets(database: basketry.Database) -> list[list[str]]:
    codes = database.catalog.to_polars()["CODE"].to_list()
    return [[codes[item] for item in items] for items in database.to_polars()["ITEMS"].to_list()]


def build_matrix(baskets: list[list[str]], columns: dict[str, int]) -> Any:
    entries = [(row, columns[code]) for row, basket in enumerate(baskets) for code in basket if code in columns]
    return csr_matrix((np.ones(len(entries), np.float32), np.transpose(entries)), shape=(len(baskets), len(columns)))


def measure_dataset(database: basketry.Database, times_ease: bool) -> tuple[dict[str, float], dict[str, float]]:
    """Returns each method's hit rate, and the seconds to fit."""
    assert database.holdout is not None
    rng, baskets = np.random.default_rng(1), [it for it in list_baskets(database.holdout) if len(it) > 1]
    # Few baskets serve in several trials.
    baskets = [baskets[index % len(baskets)] for index in range(TRIAL_COUNT)]
    hidden = [basket[rng.integers(len(basket))] for basket in baskets]
    carts = [[code for code in basket if code != item] for basket, item in zip(baskets, hidden, strict=True)]
    cart_database = basketry.encode_transactions(carts, exact=True, quiet=True)

    def measure_table(table: basketry.Table) -> float:
        lists = basketry.recommend_items(table, baskets=cart_database, fill=True, quiet=True).to_polars()
        return float(100 * (lists["CODE"] == pl.Series(hidden).gather(lists["BASKET"] - 1)).sum() / TRIAL_COUNT)

    start = time.perf_counter()
    model = basketry.fit_recommender(database)
    fit_seconds = time.perf_counter() - start
    row = {"Model": measure_table(model), "Pairs": measure_table(basketry.mine_pairs(database))}
    row["Rules"] = measure_table(
        basketry.generate_rules(
            basketry.mine_itemsets(database, top=200_000, items=3, quiet=True), minconf=1, max_rhs=1
        )
    )

    codes = (
        database.catalog.to_polars().sort("COUNT", descending=True, maintain_order=True)["CODE"].head(MAX_ITEM_COUNT)
    )
    columns = {code: index for index, code in enumerate(codes)}
    training, cart_matrix = build_matrix(list_baskets(database), columns), build_matrix(carts, columns)
    targets = np.array([columns.get(code, -1) for code in hidden])

    def measure_scores(scores: Any) -> float:
        scores[cart_matrix.nonzero()] = -np.inf
        # Ties go to the more frequent item.
        own = scores[np.arange(TRIAL_COUNT), targets][:, None]
        ahead = (scores > own) | ((scores == own) & (np.arange(len(columns)) < targets[:, None]))
        return float(100 * np.mean((targets >= 0) & (ahead.sum(axis=1) < 10)))

    row |= {name: max(map(measure_scores, method(training, cart_matrix))) for name, method in PEERS.items()}
    seconds = {"assoc fit": fit_seconds}
    inverses: dict[str, Callable[[Any], Any]] = {"EASE in NumPy": np.linalg.inv, "EASE by Cholesky": invert_by_cholesky}
    for name, invert in inverses.items() if times_ease else ():
        start = time.perf_counter()
        for _ in fit_ease(training, invert):
            pass
        seconds[name] = time.perf_counter() - start
    return row, seconds


def main() -> None:
    warnings.filterwarnings("ignore", module="implicit")
    parser = argparse.ArgumentParser(prog="just accuracy", description=__doc__)
    parser.add_argument(
        "filters", nargs="*", metavar="FILTER", help="only the data sets whose name contains one of these"
    )
    filters, directory = parser.parse_args().filters or [""], Path(os.environ["BASKETRY_DATASETS"])
    ratios: list[float] = []
    timings = ""
    for name, (file, options) in DATASETS.items():
        if any(part in name for part in filters):
            lookup = directory / "retail/journey_products.parquet" if "on" in options else None
            database = basketry.encode_transactions(
                directory / file, holdout="20%", lookup=lookup, quiet=True, **options
            )
            row, seconds = measure_dataset(database, times_ease=not ratios)
            timings = timings or f"{name}: " + ", ".join(f"{method} {value:.1f} s" for method, value in seconds.items())
            if not ratios:
                print("| Data |", " | ".join(row), "|\n|---|" + "--:|" * len(row))
            print(f"| {name} |", " | ".join(f"{value:.1f}" for value in row.values()), "|", flush=True)
            ratios.append(row["Model"] / row["EASE"])
    if ratios:
        print(f"\nModel over EASE: {geometric_mean(ratios):.3f} in geometric mean, at least {min(ratios):.3f}.")
        print(timings)

    if any(part in "Journey products" for part in filters):
        columns: dict[str, Any] = {
            "customer": "basket_id",
            "target": "product_id",
            "user": "household_id",
            "visit": "transaction_timestamp",
        }
        database = basketry.encode_transactions(directory / JOURNEY, holdout_after="2017-10-19", **columns)
        assert database.holdout is not None
        print("\nJourney products with users, the last fifth by time held out:")
        print(
            basketry.evaluate_recommender(
                [basketry.fit_recommender(database), basketry.mine_pairs(database)], database.holdout
            )
        )


if __name__ == "__main__":
    main()
