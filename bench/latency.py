"""The package's fixed costs: `python -m bench.latency import`, or `cart MODEL DMDB` for the mean over its baskets.

It prints the seconds as a JSON line, and writes to `out.csv` whether the result is usable.
"""

import json
import sys
import time
from pathlib import Path


def main(action: str, *paths: str) -> None:
    start = time.perf_counter()
    import basketry

    seconds, is_usable = time.perf_counter() - start, bool(basketry.__version__)
    if action == "cart":
        model, database = basketry.read_model(paths[0]), basketry.read_database(paths[1])
        codes = database.catalog.to_polars()["CODE"].to_list()
        carts = [[codes[item] for item in items] for items in database.to_polars()["ITEMS"].head(5000).to_list()]
        start = time.perf_counter()
        lengths = [len(model.recommend(cart)) for cart in carts]
        seconds, is_usable = (time.perf_counter() - start) / len(carts), sum(lengths) > 8 * len(carts)
    print(json.dumps({"seconds": seconds}))
    Path("out.csv").write_text(f"usable\n{is_usable}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
