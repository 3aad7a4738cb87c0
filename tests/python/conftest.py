"""A headless browser in which any console message or network request fails the test."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import Browser, Page, sync_playwright

pytest.register_assert_rewrite("support")

from support import SPECIAL_NAMES, run_script  # noqa: E402

OFFLINE_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "install chromium, or set CHROMIUM to a Chrome's path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE_FLAGS])


@pytest.fixture
def open_report(browser: Browser) -> Iterator[Callable[..., Page]]:
    unexpected_events: list[object] = []

    def open_page(report: Path, *, is_phone: bool = False) -> Page:
        viewport = {"width": 390, "height": 720} if is_phone else {"width": 1280, "height": 900}
        context = browser.new_context(viewport=viewport, has_touch=is_phone, is_mobile=is_phone, offline=True)
        context.set_default_timeout(15_000)
        context.on("console", lambda message: unexpected_events.append(message.text))
        context.on("weberror", lambda failure: unexpected_events.append(failure.error))
        context.on("request", lambda request: request.is_navigation_request() or unexpected_events.append(request.url))
        page = context.new_page()
        page.goto(report.as_uri())
        page.wait_for_selector("main:not([aria-busy])", state="attached")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert unexpected_events == []


@pytest.fixture(scope="session")
def report_directory(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("report")
    pl.DataFrame({"customer": [1, 2]}).join(pl.DataFrame({"product": SPECIAL_NAMES}), how="cross").write_csv(
        directory / "special.csv"
    )
    # Tea and coffee never meet, and scones come with tea.
    baskets = [["tea", "scone"] if number % 2 else ["coffee", f"cake {number % 7}"] for number in range(400)]
    pl.DataFrame({"customer": range(400), "product": baskets}).explode("product").write_csv(directory / "shops.csv")
    # Later, scones come with coffee.
    swapped = [[{"tea": "coffee", "coffee": "tea"}[drink], food] for drink, food in baskets]
    pl.DataFrame({"customer": range(400), "product": swapped}).explode("product").write_csv(directory / "swapped.csv")
    script = """
        dmdb SAMPLE --customer customer,visit --out sales.dmdb
        assoc sales.dmdb --support 10
        rulegen
        rulegen report rules.parquet
        dmdb SAMPLE --customer customer,visit --by store --value "quantity * price" --out stores.dmdb
        assoc stores.dmdb --support 12 --out store_sets.parquet
        rulegen store_sets.parquet --out store_rules.parquet
        rulegen check store_rules.parquet stores.dmdb --out checked.parquet
        rulegen report checked.parquet --out checked.html
        dmdb shops.csv
        assoc discover shops.dmdb
        rulegen report findings.parquet --out findings.html
        dmdb mine SAMPLE --customer customer,visit --user customer --out mined
        dmdb shops.csv --where "customer < 200" --out before.dmdb
        dmdb swapped.csv --out after.dmdb
        assoc compare before.dmdb after.dmdb --out changes.parquet
        rulegen report changes.parquet --out changes.html
        dmdb special.csv
        assoc pairs special.dmdb
        rulegen report pairs.parquet --out special.html
    """
    run_script(directory, script)
    return directory
