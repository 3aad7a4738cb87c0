"""The manual's Python examples run."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from support import GROCERIES, ROOT, run_command, run_script

PAGES = [page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if "```python" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_run(tmp_path: Path, page: Path) -> None:
    shutil.copy(GROCERIES, tmp_path / "sales.csv")
    run_script(tmp_path, "dmdb sales.csv --customer customer,visit \n assoc sales.dmdb \n rulegen")
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    run_command(tmp_path, sys.executable, "-c", "\n".join(blocks))


def test_sample_data_matches_its_generator(tmp_path: Path) -> None:
    run_command(tmp_path, sys.executable, shutil.copy(ROOT / "data/generate.py", tmp_path))
    for name in ("groceries.csv", "actions.csv"):
        assert (tmp_path / name).read_bytes() == (ROOT / "data" / name).read_bytes()
