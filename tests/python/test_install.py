"""Each installation method works outside the checkout: the three commands, and the library as a dependency."""

import json
import os
import re
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import polars as pl
import pytest
from support import GROCERIES, ROOT, run_command


@pytest.fixture(autouse=True)
def _reuse_compiled_dependencies(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    metadata = json.loads(run_command(ROOT, "cargo", "metadata", "--no-deps", "--format-version", "1").stdout)
    monkeypatch.setenv("CARGO_BUILD_BUILD_DIR", metadata["build_directory"])
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "target"))


def assert_pipeline_runs(directory: Path) -> None:
    commands = directory / "installed/bin"
    run_command(directory, commands / "dmdb", GROCERIES, "--customer", "customer,visit")
    run_command(directory, commands / "assoc", "groceries.dmdb")
    run_command(directory, commands / "rulegen")
    run_command(directory, commands / "rulegen", "report", "rules.parquet")
    assert "charcoal" in pl.read_parquet(directory / "rules.parquet")["RULE"][0]
    assert "charcoal" in (directory / "report.html").read_text()


@pytest.mark.parametrize("source", [("--path", str(ROOT)), ("--git", ROOT.as_uri())], ids=["path", "git"])
def test_cargo_install(tmp_path: Path, source: tuple[str, str]) -> None:
    run_command(tmp_path, "cargo", "install", "--locked", *source, "--root", "installed")
    assert_pipeline_runs(tmp_path)


def test_wheel_needs_nothing_else_and_runs_the_notebook(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    run_command(ROOT, "maturin", "build", "--release", "--out", tmp_path)
    (wheel,) = tmp_path.glob("*-abi3-*.whl")
    assert wheel.stat().st_size < 40e6
    assert {"basketry/py.typed", "basketry/_native.pyi"} < set(zipfile.ZipFile(wheel).namelist())

    monkeypatch.delenv("PYTHONPATH", raising=False)
    run_command(tmp_path, sys.executable, "-m", "venv", "installed")
    python = tmp_path / "installed/bin/python"
    run_command(tmp_path, python, "-m", "pip", "install", "--no-index", wheel)
    assert_pipeline_runs(tmp_path)
    script = "import basketry, sys; print(basketry.analyze_input(sys.argv[1]))"
    assert "olives + feta" in run_command(tmp_path, python, "-c", script, GROCERIES).stdout

    run_command(tmp_path, python, "-m", "pip", "install", "ipykernel", "matplotlib", "nbclient", "pandas")
    for name in ("data", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    run_command(tmp_path, python.with_name("jupyter-execute"), "--inplace", "notebooks/quickstart.ipynb")
    cells = json.loads((tmp_path / "notebooks/quickstart.ipynb").read_text())["cells"]
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert any("image/png" in output for output in outputs)
    assert "olives + feta" in "".join(line for output in outputs for line in output.get("text/html", []))


@pytest.mark.skipif(not os.environ.get("BASKETRY_DATASETS"), reason="needs BASKETRY_DATASETS")
def test_external_crate_depends_on_the_library_by_git_url(tmp_path: Path) -> None:
    # The same lock file and profiles let Cargo reuse the compiled dependencies.
    workspace_manifest = (ROOT / "Cargo.toml").read_text()
    profiles = "".join(re.findall(r"^\[profile\..*?(?=^\[|\Z)", workspace_manifest, re.MULTILINE | re.DOTALL))
    edition = tomllib.loads(workspace_manifest)["workspace"]["package"]["edition"]
    (tmp_path / "Cargo.toml").write_text(
        f'[package]\nname = "external"\nedition = "{edition}"\n\n'
        f'[dependencies]\nbasketry = {{ git = "{ROOT.as_uri()}" }}\n\n{profiles}'
    )
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    (tmp_path / "src").mkdir()
    shutil.copy(ROOT / "crates/basketry/examples/mine_arrow.rs", tmp_path / "src/main.rs")
    sales = Path(os.environ["BASKETRY_DATASETS"]).resolve() / "sas/assocs.csv"
    stdout = run_command(tmp_path, "cargo", "run", "--release", "--", sales).stdout
    assert re.search(r"^919 rules\b", stdout, re.MULTILINE), stdout
