"""How the package behaves in a long-lived interpreter."""

import io
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import basketry
import pytest
from support import GROCERIES, run_command

LEAK_SCRIPT = """
import os, sys, threading
import basketry, pandas
sales = pandas.read_csv(sys.argv[1])
def measure_after(call_count):
    for _ in range(call_count):
        database = basketry.encode_transactions(sales, customer="customer,visit", target="product")
        basketry.generate_rules(basketry.mine_itemsets(database, support=5)).to_pandas()
    page_count = int(open("/proc/self/statm").read().split()[1])
    return page_count * os.sysconf("SC_PAGESIZE"), len(os.listdir("/proc/self/task"))
print(*measure_after(40), *measure_after(200))
"""


@pytest.fixture(scope="module")
def dense_database() -> basketry.Database:
    """Searching it for closed itemsets takes many minutes."""
    rng = random.Random(1)
    return basketry.encode_transactions([rng.sample(range(120), 60) for _ in range(4000)])


def mine_slowly(database: basketry.Database, directory: Path) -> None:
    basketry.mine_itemsets(
        database, support=20, items=10, min_items=10, only="closed", max_sets=10**15, out=directory / "sets.parquet"
    )


def count_rules(support: int) -> int:
    return len(
        basketry.generate_rules(basketry.mine_itemsets(basketry.encode_transactions(GROCERIES), support=support))
    )


def test_ctrl_c_interrupts_and_progress_shows(
    dense_database: basketry.Database, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    # The timer's thread runs only if the call has released the GIL.
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        mine_slowly(dense_database, tmp_path)
    assert time.monotonic() - start < 20
    assert "Mining, 1 s" in terminal.getvalue()
    assert not list(tmp_path.iterdir())
    assert count_rules(50) > 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_processes_give_the_same_results() -> None:
    supports = [30, 40, 50, 60] * 2
    expected = list(map(count_rules, supports))
    with ThreadPoolExecutor(4) as threads, ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes:
        assert list(threads.map(count_rules, supports, timeout=60)) == expected
        assert list(processes.map(count_rules, supports, timeout=60)) == expected


def test_repeated_calls_leak_neither_memory_nor_threads(tmp_path: Path) -> None:
    stdout = run_command(tmp_path, sys.executable, "-c", LEAK_SCRIPT, GROCERIES).stdout
    first_bytes, first_thread_count, later_bytes, later_thread_count = map(int, stdout.split())
    # One call's results take about 5 MB.
    assert later_bytes - first_bytes < 60 << 20
    assert later_thread_count <= first_thread_count + 2 * os.cpu_count()


def test_results_that_exceed_the_memory_are_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    database = basketry.encode_transactions(GROCERIES)
    itemsets = basketry.mine_itemsets(database, support=4)
    rules = basketry.generate_rules(itemsets)
    monkeypatch.setattr("basketry._native.get_available_memory", lambda: 1 << 20)
    for call in (
        lambda: basketry.mine_itemsets(database, support=4),
        lambda: basketry.generate_rules(itemsets),
        rules.to_pandas,
    ):
        with pytest.raises(basketry.LimitExceededError, match="free"):
            call()
    assert len(basketry.generate_rules(itemsets, out=tmp_path / "rules.parquet")) == len(rules)
