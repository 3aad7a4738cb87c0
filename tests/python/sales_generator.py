"""Writes known baskets in random layouts, with random column names and decoy columns."""

import csv
import datetime
import io
import random
import re
import string
from dataclasses import dataclass

WORDS = re.split(
    r"\s+",
    """tea jam rice oil bread milk eggs salt beans flour butter honey apples pears limes soap pasta basil
    feta olives coffee sugar yogurt cheese onions garlic lentils tuna cocoa oats ginger mint dates figs plums kale
    leeks corn peas""",
)
LAYOUTS = ["long"] * 6 + ["dated"] * 2 + ["ragged", "ragged_id", "list", "onehot", "quoted", "spaces"]

Table = list[list[str]]


@dataclass
class Case:
    layout: str
    text: str
    # Each basket's items, for each of the columns that identify items equally well.
    baskets: list[list[list[str]]]


def generate_name(rng: random.Random) -> str:
    """Returns a name that means nothing in any language."""
    alphabet = rng.choice(["qxzwvkj", "αβγδζθλξφψ", "QXZWVKJ"])
    return "".join(rng.choices(alphabet, k=rng.randint(3, 7))) + rng.choice(["", "", "_" + rng.choice(alphabet)])


def generate_names(rng: random.Random, count: int) -> list[str]:
    names: dict[str, str] = {}
    while len(names) < count:
        name = generate_name(rng)
        names[name.lower()] = name
    return list(names.values())


def generate_codes(rng: random.Random, count: int, is_sorted: bool) -> list[str]:
    start, prefix = rng.choice([1, 1001, 536365]), rng.choice(["", "", "T", "#", "A-"])
    numbers = range(start, start + count) if is_sorted else rng.sample(range(start, start + 20 * count), count)
    if rng.random() < 0.15:
        return ["".join(rng.choices(string.hexdigits[:16], k=11)) + "f" for _ in numbers]
    return [f"{prefix}{number}" for number in numbers]


def generate_baskets(rng: random.Random, item_count: int) -> list[list[int]]:
    weights = [1 / (rank + 2) ** rng.choice([0.3, 1]) for rank in range(item_count)]
    max_size = rng.choice([3, 5, 9])
    draws = (
        rng.choices(range(item_count), weights, k=rng.randint(1, max_size)) for _ in range(rng.choice([25, 80, 400]))
    )
    return [list(dict.fromkeys(draw)) for draw in draws]


def format_table(rng: random.Random, rows: Table, separators: str = ",,,;\t") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(separators), lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
    return text.getvalue()


def generate_long(
    rng: random.Random, baskets: list[list[int]], words: list[str], is_dated: bool
) -> tuple[Table, list[list[str]]]:
    """Returns the rows with a header, and the items of each column that identifies them."""
    count = len(baskets)
    codes = [f"{rng.choice(['', 'P', 'SKU-'])}{code}" for code in rng.sample(range(10_000, 99_999), len(words))]
    codes = codes if rng.random() < 0.5 else [str(code) for code in rng.sample(range(10_000, 99_999), len(words))]
    item_columns = rng.choice([[words], [words], [codes], [codes, words]])
    customers = generate_codes(rng, max(count // 4, 4), False)
    first_day = datetime.date(2024, 1, 1)
    visits = rng.sample([(customer, day) for customer in customers for day in range(60)], count)
    visits.sort(key=lambda visit: visit[1])
    dates = [str(first_day + datetime.timedelta(day)) for _, day in visits]
    basket_columns = [[customer for customer, _ in visits], dates]
    if not is_dated:
        basket_columns = [
            generate_codes(rng, count, rng.random() < 0.7),
            *(it for it in basket_columns if rng.random() < 0.4),
        ]
    basket_columns += [[rng.choice(["north", "south", "east"]) for _ in baskets]] * (rng.random() < 0.4)
    prices = [f"{rng.randint(50, 2000) / 100:.2f}" for _ in words]
    item_decoys = [
        it for it in (prices, [rng.choice(["food", "drink", "home", "fresh"]) for _ in words]) if rng.random() < 0.4
    ]
    row_decoys = [
        lambda row, line: str(rng.choice([1, 1, 1, 2, 2, 3, 6])),
        lambda row, line: str(line + 1),
        lambda row, line: str(row + 7000),
        lambda row, line: rng.choice(["yes", "no"]),
        lambda row, line: rng.choice(["", "", "", "gift"]),
        lambda row, line: f"{rng.random() * 40:.3f}",
    ]
    row_decoys = [decoy for decoy in row_decoys if rng.random() < 0.3]
    entries = [(index, line, item) for index, basket in enumerate(baskets) for line, item in enumerate(basket)]
    rows = [
        [it[index] for it in basket_columns]
        + [it[item] for it in item_columns + item_decoys]
        + [it(row, line) for it in row_decoys]
        for row, (index, line, item) in enumerate(entries)
    ]
    if rng.random() < 0.25:
        rng.shuffle(rows)
    order = rng.sample(range(len(rows[0])), len(rows[0]))
    return [generate_names(rng, len(order)), *([row[column] for column in order] for row in rows)], item_columns


def generate_case(seed: int) -> Case:
    rng = random.Random(seed)
    layout, words = rng.choice(LAYOUTS), rng.sample(WORDS, rng.choice([8, 15, 39]))
    baskets, item_columns = generate_baskets(rng, len(words)), [words]
    lists, keys = [[words[item] for item in basket] for basket in baskets], generate_codes(rng, len(baskets), True)
    width = max(map(len, lists))
    if layout in ("long", "dated"):
        rows, item_columns = generate_long(rng, baskets, words, layout == "dated")
        text = format_table(rng, rows[rng.random() < 0.15 :])
    elif layout in ("ragged", "ragged_id"):
        stem, is_padded = generate_name(rng), rng.random() < 0.5
        rows = [[f"{stem}{number + 1}" for number in range(width)]] * (rng.random() < 0.5)
        rows += [items + [""] * (width - len(items)) * is_padded for items in lists]
        keys = [generate_name(rng), *keys][-len(rows) :]
        text = format_table(
            rng, [[key, *row] for key, row in zip(keys, rows, strict=True)] if layout == "ragged_id" else rows
        )
    elif layout == "list":
        join = rng.choice([",".join, ", ".join, "|".join, repr])
        rows = [[key, join(items), rng.choice(["north", "south"])] for key, items in zip(keys, lists, strict=True)]
        text = format_table(rng, [row[: 2 + seed % 2] for row in [generate_names(rng, 3), *rows]], ",")
    elif layout == "onehot":
        absent, present = rng.choice([("0", "1"), ("False", "True"), ("", "1"), ("0.0", "2.0"), ("no", "yes")])
        rows = [
            [key, *(present if word in items else absent for word in words)]
            for key, items in zip(keys, lists, strict=True)
        ]
        text = format_table(rng, [row[seed % 2 :] for row in [[generate_name(rng), *words], *rows]])
    else:
        text = "".join(f'"{",".join(items)}"\n' if layout == "quoted" else " ".join(items) + "\n" for items in lists)
    return Case(
        layout, text, [sorted(sorted(names[item] for item in basket) for basket in baskets) for names in item_columns]
    )
