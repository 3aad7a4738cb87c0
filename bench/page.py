"""Time a report in headless Chromium: `python -m bench.page cards|open|filter FILE`.

It prints the seconds as a JSON line, and writes the number of rules that the page then selects to `out.csv`.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
WAIT_FOR_PAINT = "() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"
RECORD_PAINTS = """
    const timePaint = (selector) => new Promise((resolve) => requestAnimationFrame(function poll() {
        if (document.querySelector(selector)) setTimeout(() => resolve(performance.now()));
        else requestAnimationFrame(poll);
    }));
    window.paints = Promise.all(["#summary li", "#scatter .point"].map(timePaint));
"""


def main(action: str, report: str) -> None:
    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page(offline=True)
        page.add_init_script(RECORD_PAINTS)
        page.goto(Path(report).resolve().as_uri(), wait_until="commit")
        seconds = page.evaluate("paints")[action != "cards"] / 1000
        if action == "filter":
            page.focus("#conf-min")
            page.evaluate(WAIT_FOR_PAINT)
            start = time.perf_counter()
            page.keyboard.insert_text("50")
            page.evaluate(WAIT_FOR_PAINT)
            seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds}))
        Path("out.csv").write_text("rules\n" + page.inner_text("#status").split()[0].replace(",", "") + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
