"""The table of results, for the terminal and bench/results.md, and its summary for docs/performance.md."""

from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from bench.jobs import JOBS, MEAN_TARGETS
from bench.runner import JobResult

START, END = "<!-- just bench --write: start -->\n", "<!-- just bench --write: end -->\n"
# A label and the peer: the prefixes of the jobs' names.
SUMMARY_GROUPS = {
    ("File to sorted rules", "polars with pyfim"): ("rules/",),
    ("DataFrame to rules, in Python", "pyfim or rusket"): ("python/pandas", "python/polars"),
    ("`basketry.mlxtend`", "mlxtend"): ("python/mlxtend",),
    ("`basketry.mlxtend`", "rusket"): ("python/onehot",),
    ("Sparse itemsets", "pyfim, only counting"): ("itemsets/sparse",),
    ("Dense, closed and maximal itemsets", "pyfim"): ("itemsets/dense", "itemsets/closed", "itemsets/maximal"),
    ("Encoding millions of rows", "DuckDB or polars"): ("encode/",),
    ("Each format, layout and join", "DuckDB or polars"): ("format/", "layout/", "where/", "lookup/"),
    ("File to each item's partners", "SciPy"): ("pairs/",),
    ("File to chains", "DuckDB"): ("chains/",),
    ("Recommending and checking", "DuckDB"): ("recommend/", "check/pairs"),
    ("Selecting rules", "DuckDB or polars"): ("show/",),
    ("Exporting rules", "polars"): ("export/csv", "export/jsonl", "export/xlsx"),
}


class Row(NamedTuple):
    job: str
    time: str
    memory: str
    baseline: str
    baseline_time: str
    baseline_memory: str
    ratio: str
    target: str
    target_met: str

    @property
    def speed(self) -> float:
        return float(self.ratio.rstrip("×"))


HEADER = Row("Job", "Basketry", "Memory", "Against", "Its time", "Its memory", "Speed", "Target", "Met")


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def build_row(result: JobResult) -> Row:
    job, basketry_run, baseline_run = result.job, result.basketry_run, result.baseline_run
    megabytes = baseline_run.megabytes * job.memory_ratio if job.memory_ratio else job.megabytes
    is_met = result.ratio >= (job.target or 0) and basketry_run.megabytes <= (megabytes or basketry_run.megabytes)
    target = f"{job.target:.2g}×" + (f", {megabytes:,.0f} MB" if megabytes else "") if job.target else ""
    return Row(
        job.name,
        format_duration(basketry_run.seconds),
        f"{basketry_run.megabytes:,.0f} MB",
        result.baseline,
        format_duration(baseline_run.seconds),
        f"{baseline_run.megabytes:,.0f} MB",
        f"{result.ratio:.2f}×",
        target,
        target and ("yes" if is_met else "NO"),
    )


def format_means(rows: list[Row]) -> str:
    """A line for each group with a target for its mean, if `rows` has all its jobs."""
    lines = ""
    for group, target in MEAN_TARGETS.items():
        speeds = [row.speed for row in rows if row.job.startswith(group)]
        if len(speeds) == sum(job.name.startswith(group) for job in JOBS):
            lines += f"\nGeometric mean of `{group}`: {geometric_mean(speeds):.2f}×, for a target of {target}×.\n"
    return lines


def render_table(rows: list[Row]) -> str:
    """Markdown that also reads well as text, worst ratio first."""
    widths = [max(map(len, column)) for column in zip(HEADER, *rows, strict=True)]
    lines = [HEADER, ["-" * width for width in widths], *sorted(rows, key=lambda row: row.speed)]
    return "".join(f"| {' | '.join(map(str.ljust, cells, widths))} |\n" for cells in lines) + format_means(rows)


def render_summary(rows: list[Row]) -> str:
    """A line for each group of jobs with a peer, and then every job that misses its target."""
    text = "| Job | Against | Inputs | Times as fast | Range |\n|---|---|--:|--:|--:|\n"
    for (label, peer), prefixes in SUMMARY_GROUPS.items():
        if speeds := [row.speed for row in rows if row.job.startswith(prefixes)]:
            extent = f"{min(speeds):.1f} to {max(speeds):.1f}" * (len(speeds) > 1)
            text += f"| {label} | {peer} | {len(speeds)} | {geometric_mean(speeds):.1f} | {extent} |\n"
    misses = [f"`{row.job}` {row.speed:.2f} ({row.target})" for row in rows if row.target_met == "NO"]
    return (
        f"{text}\nBelow their targets, which are in parentheses: {', '.join(misses) or 'none'}.\n{format_means(rows)}"
    )


def merge_rows(path: Path, rows: list[Row]) -> list[Row]:
    """Replaces the file's rows for these jobs, keeps those of other jobs that still exist, and returns all."""
    lines = path.read_text(encoding="utf-8").splitlines()
    old = [Row(*map(str.strip, line.split("|")[1:-1])) for line in lines if line.startswith("|")]
    latest = {row.job: row for row in old + rows}
    merged = [latest[job.name] for job in JOBS if job.name in latest]
    path.write_text(render_table(merged), encoding="utf-8")
    return merged


def write_summary(page: Path, rows: list[Row]) -> None:
    before, rest = page.read_text(encoding="utf-8").split(START)
    page.write_text(f"{before}{START}\n{render_summary(rows)}\n{END}{rest.split(END)[1]}", encoding="utf-8")
