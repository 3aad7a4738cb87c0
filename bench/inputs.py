"""The files that jobs read, and how to make each."""

RETAIL = "--customer InvoiceNo --target StockCode"
JOURNEY = "--customer basket_id --target product_id"
HOUSEHOLDS = "--customer household_id --target product_id"
FORMATS = ("csv", "csv.gz", "csv.zst", "parquet", "jsonl", "xlsx")
FIMI = ("retail", "T10I4D100K", "bms1", "chess", "mushroom", "connect")

# name: flags of make_sales. All but the first two guard against overfitting to those two.
SYNTHETIC = {
    "big": "",
    "big-shuffled": "--shuffle",
    "few-products": "--baskets 200000 --products 1000 --seed 7",
    "many-products": "--baskets 300000 --products 500000 --seed 8 --shuffle",
    "long-names": "--baskets 200000 --products 20000 --seed 9 --name-length 80",
    "huge-basket": "--baskets 200000 --products 20000 --seed 10 --huge 10000",
}

# name: file and columns. `datasets` is the directory BASKETRY_DATASETS.
SALES = {
    "retail": f"retail.csv {RETAIL}",
    "journey": f"journey.csv {JOURNEY}",
    "households": f"journey.csv {HOUSEHOLDS}",
    "movielens": "datasets/ratings/ratings.csv --customer userId --target movieId",
    **{name: f"{name}.csv" for name in SYNTHETIC},
    **{f"fimi-{name}": f"datasets/fimi/{name}.dat.gz" for name in FIMI},
}

TRANSACTIONS = "datasets/retail/journey_transactions.parquet"
PRODUCTS = "datasets/retail/journey_products.parquet"

# file: the command that makes it
INPUTS = {
    "retail.csv": "sh -c 'gzip -dc datasets/retail/online_retail.csv.gz > retail.csv'",
    **{f"{name}.csv": f"make_sales {name}.csv {flags}" for name, flags in SYNTHETIC.items()},
    **{f"small.{kind}": f"convert {TRANSACTIONS} small.{kind} 10000" for kind in FORMATS},
    **{f"journey.{kind}": f"convert {TRANSACTIONS} journey.{kind}" for kind in FORMATS},
    "journey.xlsx": f"convert {TRANSACTIONS} journey.xlsx 300000",
    **{
        name: f"make_sales {name} --baskets 200000 --products 200 --layout {name.partition('.')[0]}"
        for name in ("baskets.csv", "onehot.csv", "onehot.parquet", "table.csv")
    },
    **{f"{name}.dmdb": f"dmdb {source} --exact --out {name}.dmdb" for name, source in SALES.items()},
    "stores.dmdb": f"dmdb journey.csv {JOURNEY} --by store_id --out stores.dmdb",
    "journey-users.dmdb": f"dmdb journey.csv {JOURNEY} --user household_id --out journey-users.dmdb",
    "journey-periods.dmdb": f"dmdb journey.csv {JOURNEY} --user household_id --visit transaction_timestamp"
    " --out journey-periods.dmdb",
    "journey-sets.parquet": "assoc journey.dmdb --support 5 --out journey-sets.parquet",
    "journey-rules.parquet": "rulegen journey-sets.parquet --out journey-rules.parquet",
    "journey-pairs.parquet": "assoc pairs journey.dmdb --out journey-pairs.parquet",
    "journey-model.parquet": "assoc fit journey.dmdb --out journey-model.parquet",
    "named.dmdb": f"dmdb retail.csv {RETAIL} --label Description --out named.dmdb",
    "named-sets.parquet": "assoc named.dmdb --support 60 --out named-sets.parquet",
    "named-rules.parquet": "rulegen named-sets.parquet --top 20000 --out named-rules.parquet",
    "named.html": "rulegen report named-rules.parquet --out named.html",
}
