"""The benchmark jobs and their baselines."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.inputs import FORMATS, JOURNEY, PRODUCTS, SALES


@dataclass(frozen=True)
class Job:
    """Commands are joined by ` && `. One may start with the name of a module here, such as `peers`."""

    name: str
    command: str
    baselines: dict[str, str]
    """Label and command. The fastest counts."""
    target: float | None
    """The minimum speedup over the baseline. None if the baseline is only a reference."""
    result: str
    """SQL for one row of aggregates of Basketry's output."""
    expected: str = ""
    """SQL that must give the same row; by default, the number of rows that the peer reports."""
    megabytes: int | None = None
    """The maximum peak memory."""
    memory_ratio: float | None = None
    """The same, as a fraction of the baseline's."""
    weights: tuple[str, str] | None = None
    """SQL for the amount of work of Basketry and of the baseline, where they differ."""


# The minimum geometric mean speedup of the jobs with each name prefix.
MEAN_TARGETS = {"rules/": 20, "itemsets/sparse/": 5}

ROW_COUNT = "select count(*) from '{}'"
ITEMSET_COUNT = "select count(*) from 'out.parquet' where SET_SIZE > 0"
TOTALS = "select count(*), sum(\"count\") from '{}.parquet'"
ACTUAL_TOTALS, EXPECTED_TOTALS = TOTALS.format("out"), TOTALS.format("peer")
BASKETS = "select count(*), sum(len(items)) from '{}.parquet'"
RULEGEN, RULES = "rulegen journey-sets.parquet", "journey-rules.parquet"
NO_RETURNS = "Quantity > 0 AND UnitPrice > 0 AND InvoiceNo NOT LIKE 'C%' AND StockCode NOT IN ('POST','DOT','M','m')"


def build_peer_commands(arguments: str, *names: str) -> dict[str, str]:
    return {name: f"peers {name} {arguments}" for name in names}


def build_pipeline(source: str, support: int, minconf: int, items: int = 4, common_flags: str = "") -> str:
    return (
        f"dmdb {source} --out out.dmdb {common_flags}"
        f" && assoc out.dmdb --support {support} --items {items} --out sets.parquet {common_flags}"
        f" && rulegen sets.parquet --minconf {minconf} --out out.parquet {common_flags}"
    )


def generate_pipeline_jobs() -> Iterator[Job]:
    for name, support, minconf, threads in (
        ("retail", 60, 50, ""),
        ("journey", 5, 10, ""),
        ("retail", 60, 50, "--threads 1"),
        ("movielens", 70, 50, ""),
        ("few-products", 40, 10, ""),
        ("many-products", 10, 10, ""),
        ("long-names", 20, 10, ""),
        ("huge-basket", 20, 10, ""),
    ):
        # Only retail has codes that differ in letter case, which dmdb merges by default.
        arguments = f"{SALES[name]} --support {support} --minconf {minconf}" + " --upper" * (name == "retail")
        baselines = build_peer_commands(arguments, "rules-pyfim")
        command, name = (
            build_pipeline(SALES[name], support, minconf, common_flags=threads),
            name + (threads and "-one-thread"),
        )
        yield Job(f"rules/{name}", command, baselines, 7, f"{ACTUAL_TOTALS} where len(RHS) = 1", EXPECTED_TOTALS, 1000)
    command = build_pipeline("datasets/sas/assocs.csv", 20, 75, items=5)
    yield Job("sas-example", command, {"a budget": "sleep 0.1"}, 1, ITEMSET_COUNT, "select 919")


def generate_analysis_jobs() -> Iterator[Job]:
    for name, budget in (("retail", 1), ("journey", 3)):
        result = "select count(*) > 100 from 'out.basketry/findings.parquet'"
        yield Job(
            f"mine/{name}",
            f"dmdb mine {name}.csv --out out.basketry",
            {"a budget": f"sleep {budget}"},
            1,
            result,
            "select true",
        )
        result, expected = (BASKETS.format(f"{stem}.dmdb/baskets") for stem in ("out", "plain"))
        baselines = {"dmdb with flags": f"dmdb {SALES[name]} --out plain.dmdb"}
        yield Job(f"inference/{name}", f"dmdb {name}.csv --out out.dmdb", baselines, None, result, expected)
    result, expected = "select count(distinct CODE) > 10000 from 'out.parquet'", "select true"
    yield Job(
        "fit/journey",
        "assoc fit journey-periods.dmdb --out out.parquet",
        {"a budget": "sleep 30"},
        1,
        result,
        expected,
        2000,
    )


def generate_python_jobs() -> Iterator[Job]:
    def build_job(name: str, kind: str, arguments: str, tools: str, target: float) -> Job:
        baselines = {tool: f"frames {kind} {tool} {arguments}" for tool in tools.split()}
        return Job(f"python/{name}", f"frames {kind} basketry {arguments}", baselines, target, "from 'out.csv'")

    retail = f"{SALES['retail']} --support 0.01 --minconf 0.5"
    yield build_job("mlxtend/retail", "onehot", retail, "mlxtend", 40)
    for name, arguments, target in (
        ("retail", retail, 5),
        ("groceries", "datasets/retail/groceries.csv --support 0.001 --minconf 0.5", 3),
        ("chess", f"{SALES['fimi-chess']} --support 0.85 --minconf 0.9", 3),
        ("sparse", f"{SALES['fimi-T10I4D100K']} --sparse --support 0.005 --minconf 0.5", 3),
    ):
        yield build_job(f"onehot/{name}", "onehot", arguments, "rusket", target)
    for library, flag in (("pandas", "--pandas"), ("polars", "")):
        yield build_job(
            f"{library}/retail", "long", f"{SALES['retail']} {flag} --support 60 --minconf 50", "pyfim rusket", 15
        )
        yield build_job(
            f"{library}/journey", "long", f"{SALES['journey']} {flag} --support 5 --minconf 10", "pyfim", 15
        )
    source = "datasets/sas/assocs.csv --customer CUSTOMER --target PRODUCT"
    command = f"frames long basketry {source} --pandas --support 20 --minconf 75 --items 5"
    for name, job_command, budget, result in (
        ("sas-example", command, 0.05, "select rules > 0 from 'out.csv'"),
        ("import", "latency import", 0.05, "from 'out.csv'"),
        ("cart", "latency cart journey-model.parquet journey.dmdb", 0.001, "from 'out.csv'"),
    ):
        yield Job(f"python/{name}", job_command, {"a budget": f"sleep {budget}"}, 1, result, "select true")


def generate_itemset_jobs() -> Iterator[Job]:
    for kind, name, support, items in (
        ("sparse", "fimi-retail", 4, 5),
        ("sparse", "fimi-T10I4D100K", 5, 10),
        ("sparse", "retail", 60, 4),
        ("sparse", "journey", 4, 4),
        ("sparse", "households", 40, 4),
        ("sparse", "big", 50, 4),
        ("sparse", "fimi-bms1", 20, 4),
        ("sparse", "many-products", 5, 4),
        ("sparse", "huge-basket", 10, 4),
        ("dense", "fimi-chess", 1598, 20),
        ("dense", "fimi-mushroom", 407, 20),
        ("dense", "fimi-connect", 50668, 20),
        ("dense", "movielens", 55, 20),
        ("closed", "fimi-chess", 1279, 20),
        ("closed", "movielens", 60, 20),
        ("maximal", "fimi-chess", 1279, 20),
    ):
        flags = f"--support {support} --items {items}" + (f" --only {kind}" if kind in ("closed", "maximal") else "")
        baselines = build_peer_commands(
            f"{SALES[name]} {flags}", "count-itemsets" if kind == "sparse" else "list-itemsets"
        )
        # pyfim misses an item that is in every basket.
        result = f"{ITEMSET_COUNT} and COUNT < (select max(COUNT) from 'out.parquet')"
        command, target = f"assoc {name}.dmdb {flags} --out out.parquet", {"dense": 4}.get(kind, 2)
        yield Job(f"itemsets/{kind}/{name}", command, baselines, target, result)


def generate_encoding_jobs() -> Iterator[Job]:
    def build_job(name: str, source: str, tools: str, target: float = 2, memory_ratio: float | None = None) -> Job:
        baselines = build_peer_commands(source, *(f"encode-{tool}" for tool in tools.split()))
        result, expected = BASKETS.format("out.dmdb/baskets"), BASKETS.format("peer")
        command = f"dmdb {source} --exact --out out.dmdb"
        return Job(name, command, baselines, target, result, expected, memory_ratio=memory_ratio)

    for name in ("big", "big-shuffled"):
        yield build_job(f"encode/{name}", SALES[name], "duckdb", 2, 1 / 2)
    for name in ("many-products", "long-names"):
        yield build_job(f"encode/{name}", SALES[name], "polars duckdb", 2, 1 / 2)
    for kind in FORMATS:
        tools = "polars" if kind == "xlsx" else "polars duckdb"
        yield build_job(f"format/{kind}/small", f"small.{kind} {JOURNEY}", tools)
        yield build_job(f"format/{kind}/large", f"journey.{kind} {JOURNEY}", tools)
    for size, source in (
        ("small", "assocs.sas7bdat --customer CUSTOMER --target PRODUCT"),
        ("large", "grocery_korean.sas7bdat --customer TID --target Product"),
    ):
        yield build_job(f"format/sas7bdat/{size}", f"datasets/sas/{source}", "polars pandas")
    for file in ("baskets.csv", "onehot.csv", "onehot.parquet", "table.csv"):
        yield build_job(f"layout/{file}", f"{file} --layout {file.partition('.')[0]}", "polars")
    yield build_job("where/journey", f'{SALES["journey"]} --where "quantity > 0 AND sales_value > 1"', "polars duckdb")
    lookup = f"journey.parquet --customer basket_id --lookup {PRODUCTS} --on product_id --target product_type"
    yield build_job("lookup/journey", lookup, "polars duckdb")


def generate_option_jobs() -> Iterator[Job]:
    """The overhead of each option of dmdb."""
    count, lookup = "select count(*) from '{}.dmdb/baskets.parquet'", f"--lookup {PRODUCTS} --on product_id"
    retained_sql = "select count(distinct customer) from 'big.csv' where product <> 'SKU-0'"
    for name, flags, target, expected in (
        ("retail", f'--where "{NO_RETURNS}"', 1 / 2, "select 19792"),
        ("big", "--where \"product <> 'SKU-0'\"", 1 / 2, retained_sql),
        ("retail", "--label Description", 1 / 2, ""),
        ("big", "--label product", 1 / 2, ""),
        ("journey", f"--hierarchy product_category,department {lookup}", None, ""),
        ("journey", '--value "quantity * sales_value"', None, ""),
        ("journey", "--visit transaction_timestamp", None, ""),
        ("journey", "--by store_id", None, ""),
    ):
        command, plain = f"dmdb {SALES[name]} {flags} --out out.dmdb", f"dmdb {SALES[name]} --out plain.dmdb"
        name, baselines = f"option/{flags.split()[0].lstrip('-')}/{name}", {"dmdb without it": plain}
        yield Job(name, command, baselines, target, count.format("out"), expected or count.format("plain"))


def generate_pair_and_sequence_jobs() -> Iterator[Job]:
    for name in ("journey", "journey-users", "journey-periods", "big", "huge-basket"):
        # The counts of the first 1,000 findings, and the same counts from the dmdb.
        first = "(select * from 'out.parquet' where SET_SIZE = 2 limit 1000)"
        recount = f"""
            with baskets as (select row_number() over () as basket, ITEMS from '{name}.dmdb/baskets.parquet'),
            entries as (select basket, ITEM from (select basket, unnest(ITEMS) as ITEM_ID from baskets)
                        join '{name}.dmdb/catalog.parquet' using (ITEM_ID))
            select count(*) from {first} join entries a on a.ITEM = LHS[1]
            join entries b on b.ITEM = RHS[1] and b.basket = a.basket"""
        command = f"assoc discover {name}.dmdb --out out.parquet"
        baselines = {"assoc pairs": f"assoc pairs {name}.dmdb --out peer.parquet"}
        megabytes = 2000 if name == "big" else 1000
        yield Job(f"discover/{name}", command, baselines, 1 / 3, f"select sum(COUNT) from {first}", recount, megabytes)
    for name in ("journey", "households", "big", "movielens", "many-products", "huge-basket"):
        command = f"dmdb {SALES[name]} --out out.dmdb && assoc pairs out.dmdb --out out.parquet"
        yield Job(
            f"pairs/{name}",
            command,
            build_peer_commands(SALES[name], "pairs-sparse"),
            3,
            ACTUAL_TOTALS,
            EXPECTED_TOTALS,
            1000,
        )
    for name, visit, support in (("households", "transaction_timestamp", 40), ("movielens", "timestamp", 20)):
        source = f"{SALES[name]} --visit {visit}"
        command = f"dmdb {source} --out out.dmdb && assoc sequences out.dmdb --support {support} --out out.parquet"
        yield Job(
            f"chains/{name}",
            command,
            build_peer_commands(f"{source} --support {support}", "sequences-duckdb"),
            5,
            ACTUAL_TOTALS,
            EXPECTED_TOTALS,
        )


def generate_filter_jobs() -> Iterator[Job]:
    """Where SQL cannot express a filter, its result is checked to be a non-empty proper subset of the rules."""
    plain = TOTALS.format("plain")
    for flags, retained_sql in (
        ("--minlift 100", "where LIFT >= 100"),
        ("--range conf=20..60", "where CONF between 20 and 60"),
        ("--without 1082185", "where not list_contains(LHS || RHS, '1082185')"),
        ("--max-rhs 1", "where len(RHS) = 1"),
        *((flags, "") for flags in ("--no-redundant", "--no-mirrors", "--significant 0.01", "--distinct")),
        *((flags, "") for flags in ("--per-item 1", "--top 1000")),
    ):
        is_proper_subset = (
            "select count(*) > 0 and count(*) < (select count(*) from 'plain.parquet') from 'out.parquet'"
        )
        result, expected = (
            (ACTUAL_TOTALS, f"{plain} {retained_sql}") if retained_sql else (is_proper_subset, "select true")
        )
        baselines = {"rulegen without it": f"{RULEGEN} --out plain.parquet"}
        name = f"filter/{flags.split()[0].lstrip('-')}"
        yield Job(name, f"{RULEGEN} {flags} --out out.parquet", baselines, 1 / 1.5, result, expected)


def generate_show_jobs() -> Iterator[Job]:
    for name, flags, query in (
        ("item", "--rhs 1082185", "where list_contains(RHS, '1082185')"),
        ("range", "--range count=50..", "where COUNT >= 50"),
        ("sorted", "--minlift 2 --sort count", "where LIFT >= 2 order by COUNT desc"),
    ):
        command = f"rulegen show {RULES} {flags} --top 20 --out out.parquet"
        baselines = build_peer_commands(f'{RULES} --query "{query} limit 20"', "query-duckdb")
        expected = f"select count(*), sum(COUNT) from (from '{RULES}' {query} limit 20)"
        yield Job(f"show/top/{name}", command, baselines, 2, ACTUAL_TOTALS, expected)
    for name, rules, flags, query in (
        ("filtered", RULES, "--range conf=20..40", "where CONF between 20 and 40"),
        ("sorted", "journey-pairs.parquet", "--sort lift", "order by LIFT desc"),
    ):
        baselines = build_peer_commands(f'{rules} --query "{query}"', "copy-duckdb", "copy-polars")
        yield Job(
            f"show/all/{name}",
            f"rulegen show {rules} {flags} --out out.parquet",
            baselines,
            2,
            ACTUAL_TOTALS,
            EXPECTED_TOTALS,
        )

    lines = "select count(*) from read_csv('out.{}', header = false, delim = '\x01', quote = '') where column0 {}"
    for kind, rules, result in (
        ("csv", RULES, ROW_COUNT.format("out.csv")),
        ("jsonl", "journey-pairs.parquet", ROW_COUNT.format("out.jsonl")),
        ("xlsx", "named-rules.parquet", ROW_COUNT.format("out.xlsx")),
    ):
        baselines = build_peer_commands(f"{rules} --out peer.{kind}", "export-polars")
        yield Job(f"export/{kind}", f"rulegen show {rules} --out out.{kind}", baselines, 2, result)
    command, result = (
        "rulegen show journey-pairs.parquet --out out.pmml",
        lines.format("pmml", "like '%<AssociationRule %'"),
    )
    baselines = {"the same as JSON Lines": "rulegen show journey-pairs.parquet --out peer.jsonl"}
    yield Job("export/pmml", command, baselines, None, result, ROW_COUNT.format("peer.jsonl"))


def generate_application_jobs() -> Iterator[Job]:
    command = "rulegen recommend journey-pairs.parquet --baskets journey.dmdb --top 10 --out out.parquet"
    pairs = "journey-pairs.parquet --baskets journey.dmdb --customer basket_id"
    scores = "select count(*), round(sum(conf)) from '{}.parquet'"
    result, expected = scores.format("out"), scores.format("peer")
    yield Job("recommend/baskets", command, build_peer_commands(pairs, "recommend-duckdb"), 3, result, expected)
    command = f"rulegen recommend {RULES} --item 1082185 --item 995242 --top 10 --out out.parquet"
    yield Job(
        "recommend/cart",
        command,
        build_peer_commands(f"{RULES} --cart 1082185 995242", "cart-duckdb"),
        2,
        result,
        expected,
    )

    result = ACTUAL_TOTALS.replace('"count"', "CHECK_COUNT")
    command = "rulegen check journey-pairs.parquet journey.dmdb --out out.parquet"
    yield Job(
        "check/pairs", command, build_peer_commands(pairs, "check-duckdb"), 2, result, result.replace("out.", "peer.")
    )
    mining = "assoc journey.dmdb --support 5 --out sets.parquet && rulegen sets.parquet --out peer.parquet"
    command = f"rulegen check {RULES} journey.dmdb --out out.parquet"
    yield Job("check/rules", command, {"mining them": mining}, 1, result, EXPECTED_TOTALS)

    baselines = {"making the rules": f"{RULEGEN} --out peer.parquet"}
    result = "select size < 10e6 from read_blob('out.html')"
    yield Job("report/journey", f"rulegen report {RULES} --out out.html", baselines, 1 / 2, result, "select true")
    for action, budget, min_confidence in (("cards", 0.5, 0), ("open", 2, 0), ("filter", 0.2, 49.95)):
        expected = f"select count(*) from 'named-rules.parquet' where CONF >= {min_confidence}"
        baselines = {"a budget": f"sleep {budget}"}
        yield Job(f"report/{action}-page", f"page {action} named.html", baselines, 1, "from 'out.csv'", expected)


def generate_search_jobs() -> Iterator[Job]:
    # Each K leads to the support beside it.
    for name, top, support in (("journey", 1_200_000, 5), ("retail", 175_000, 60)):
        baselines = {"that support": f"assoc {name}.dmdb --support {support} --out peer.parquet"}
        yield Job(
            f"top/{name}",
            f"assoc {name}.dmdb --top {top} --out out.parquet",
            baselines,
            1 / 3,
            ACTUAL_TOTALS,
            EXPECTED_TOTALS,
        )

    full_search = "assoc journey.dmdb --support 4 --out peer.parquet"
    item_condition = " where '995242' in (ITEM1, ITEM2, ITEM3, ITEM4)"
    command = "assoc journey.dmdb --support 4 --with 995242 --out out.parquet"
    yield Job(
        "with/journey",
        command,
        {"assoc without it": full_search},
        None,
        ACTUAL_TOTALS + item_condition,
        EXPECTED_TOTALS + item_condition,
    )

    command, baselines = "assoc stores.dmdb --support 3 --out out.parquet", {"unsegmented, per itemset": full_search}
    result, expected = (f"select sum(COUNT) from '{stem}.parquet' where SET_SIZE = 0" for stem in ("out", "peer"))
    yield Job(
        "segments/stores",
        command,
        baselines,
        1 / 2,
        result,
        expected,
        weights=(ITEMSET_COUNT, ITEMSET_COUNT.replace("out.", "peer.")),
    )

    command = "sh -c 'dmdb describe journey.dmdb > out.txt'"
    result = "select replace(regexp_extract(content, '([0-9,]+) baskets', 1), ',', '') from read_text('out.txt')"
    expected = "select COUNT from 'peer.parquet' where SET_SIZE = 0"
    yield Job("describe/journey", command, {"assoc at support 4": full_search}, None, result, expected)


def generate_thread_jobs() -> Iterator[Job]:
    for name, stage_command, kind in (
        ("dmdb", "dmdb big.csv", "dmdb"),
        ("dmdb-shuffled", "dmdb big-shuffled.csv", "dmdb"),
        ("assoc", "assoc big.dmdb --support 50", "parquet"),
        ("pairs", "assoc pairs big.dmdb", "parquet"),
        ("rulegen", RULEGEN, "parquet"),
        ("show", f"rulegen show {RULES} --minconf 20", "parquet"),
        ("check", f"rulegen check {RULES} journey.dmdb", "parquet"),
        ("recommend", f"rulegen recommend {RULES} --baskets journey.dmdb", "parquet"),
    ):
        table = "select count(*), sum(hash(t)) from '{}." + ("dmdb/baskets.parquet" if kind == "dmdb" else kind) + "' t"
        command, single_threaded = (
            f"{stage_command} --threads 2 --out out.{kind}",
            f"{stage_command} --threads 1 --out peer.{kind}",
        )
        yield Job(
            f"threads/{name}", command, {"one thread": single_threaded}, 1.7, table.format("out"), table.format("peer")
        )


def generate_io_bound_jobs() -> Iterator[Job]:
    """Each stage compared with only reading its input and writing as many bytes as its output."""
    for name, source, flags, rows in (
        ("dmdb/journey", "journey.csv", JOURNEY, "journey.dmdb/baskets.parquet"),
        ("dmdb/big", "big.csv", "", "big.dmdb/baskets.parquet"),
        ("assoc/journey", "journey.dmdb", "--support 5", "journey-sets.parquet"),
        ("rulegen/journey", "journey-sets.parquet", "", RULES),
    ):
        stage = name.partition("/")[0]
        out, table = ("out.dmdb", "out.dmdb/baskets.parquet") if stage == "dmdb" else ("out.parquet", "out.parquet")
        baselines = {"only its bytes": f"io_bound {source} {out}"}
        command = f"{stage} {source} {flags} --out {out}"
        yield Job(f"limit/{name}", command, baselines, None, ROW_COUNT.format(table), ROW_COUNT.format(rows))


GROUPS = (
    generate_pipeline_jobs,
    generate_analysis_jobs,
    generate_python_jobs,
    generate_itemset_jobs,
    generate_encoding_jobs,
    generate_option_jobs,
    generate_pair_and_sequence_jobs,
    generate_filter_jobs,
    generate_show_jobs,
    generate_application_jobs,
    generate_search_jobs,
    generate_thread_jobs,
    generate_io_bound_jobs,
)
JOBS = [job for group in GROUPS for job in group()]
