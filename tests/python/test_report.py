"""The report, driven in Chromium and checked against the rules file."""

import json
import re
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import Page, expect
from support import DATASETS, SPECIAL_NAMES, needs_datasets, run_script

OpenReport = Callable[..., Page]


@pytest.fixture
def directory(report_directory: Path) -> Path:
    return report_directory


@pytest.fixture
def rules(directory: Path) -> pl.DataFrame:
    return pl.read_parquet(directory / "rules.parquet")


@pytest.fixture
def page(directory: Path, open_report: OpenReport) -> Page:
    return open_report(directory / "report.html")


def download_csv(page: Page) -> pl.DataFrame:
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    return pl.read_csv(download.value.path(), infer_schema_length=None)


def assert_selected(page: Page, expected: pl.DataFrame) -> None:
    expect(page.locator("#page")).to_have_text(f"1 to {min(25, expected.height)} of {expected.height:,}")
    actual = download_csv(page)
    assert actual["RULE"].to_list() == expected["RULE"].to_list()
    for column in ("COUNT", "SUPPORT", "CONF", "EXP_CONF", "LIFT"):
        assert actual[column].to_list() == pytest.approx(expected[column].to_list())


def contains_item(item: str) -> pl.Expr:
    return pl.concat_list("LHS", "RHS").list.contains(item)


def is_in_range(column: str, low: float, high: float) -> pl.Expr:
    """True where `column` is from `low` to `high`, exactly or as the table rounds it."""
    exact = pl.col(column)
    rounded = exact.round(2 if column == "LIFT" else 1, mode="half_away_from_zero")
    displayed = pl.when(exact < (0.1 if column == "LIFT" else 1)).then(exact.round_sig_figs(2)).otherwise(rounded)
    return exact.is_between(low, high) | displayed.is_between(low, high)


def fits_viewport(page: Page) -> bool:
    return bool(page.evaluate("document.documentElement.scrollWidth <= innerWidth"))


def test_summary_describes_distinct_findings(page: Page, rules: pl.DataFrame) -> None:
    top_rule = rules.row(0, named=True)
    expect(page.locator("#about")).to_contain_text("groceries.csv")
    expect(page.locator("#about")).to_contain_text(f"{top_rule['BASKETS']:,} baskets")
    antecedent_count, support_count = top_rule["LHS_COUNT"], top_rule["COUNT"]
    antecedent, consequent = top_rule["LHS"][0], top_rule["RHS"][0]
    pattern = rf"Of {antecedent_count} baskets with {antecedent}.*, (all|{support_count}) also had {consequent}"
    expect(page.locator(".sentence").first).to_have_text(
        re.compile(rf"{pattern}.*: {top_rule['LIFT']:.0f} times the usual")
    )
    findings = [set(card.locator(".item").all_inner_texts()) for card in page.locator(".sentence").all()]
    assert len(findings) == 9
    assert all(2 * len(earlier & later) < len(later) for earlier, later in combinations(findings, 2))
    expect(page.locator("#truncated")).to_be_hidden()
    assert_selected(page, rules)


def test_controls_filter_every_view(page: Page, rules: pl.DataFrame) -> None:
    point_count = page.locator("#scatter .point").count()
    page.locator("#search").fill("LÍMES,")
    page.get_by_label("Lowest confidence").fill("50")
    page.get_by_label("Highest lift").fill("15")
    page.get_by_label("Lowest support").fill("1")
    expected = rules.filter(
        contains_item("limes"), is_in_range("CONF", 50, 100), is_in_range("LIFT", 0, 15), is_in_range("SUPPORT", 1, 100)
    )
    assert_selected(page, expected)
    assert 0 < page.locator("#scatter .point").count() < point_count
    items = {item for row in expected.iter_rows(named=True) for item in row["LHS"] + row["RHS"]}
    assert {"limes"} < set(page.locator("#network .node").all_text_contents()) <= items

    page.locator("#search").fill("no such thing")
    expect(page.locator("#no-match")).to_be_visible()
    expect(page.locator("#charts")).to_be_hidden()
    page.get_by_role("button", name="Clear filters").click()
    assert_selected(page, rules)


@pytest.mark.parametrize(("label", "column"), [("Support", "SUPPORT"), ("Confidence", "CONF"), ("Lift", "LIFT")])
def test_range_includes_displayed_values(page: Page, rules: pl.DataFrame, label: str, column: str) -> None:
    cells = page.locator(f"#rows [data-label={label}]").all_inner_texts()
    displayed_values = [float(cell.rstrip("%")) for cell in cells]
    # The exact value of this rule is outside the range, so only its rounded value can match.
    index = next(index for index, value in enumerate(displayed_values) if abs(value - rules[column][index]) > 1e-6)
    displayed = displayed_values[index]
    for bound in ("Lowest", "Highest"):
        page.get_by_label(f"{bound} {label.lower()}").fill(str(displayed))
    expected = rules.filter(is_in_range(column, displayed, displayed))
    assert rules["RULE"][index] in expected["RULE"]
    assert expected.height < rules.height
    assert_selected(page, expected)


def test_search_matches_words_in_any_order_and_complete_codes(tmp_path: Path, open_report: OpenReport) -> None:
    items = pl.DataFrame({"product": ["T100", "S200", "ayran"], "name": ["İSTANBUL çay\u0131", "simit", "ayran"]})
    pl.DataFrame({"customer": [1, 2]}).join(items, how="cross").write_csv(tmp_path / "tea.csv")
    run_script(tmp_path, "dmdb tea.csv --label name \n assoc pairs tea.dmdb \n rulegen report pairs.parquet")
    page = open_report(tmp_path / "report.html")
    for query, count in {"istanbul": 4, "CAYI İst": 4, "t10": 0, "simit t100": 0, "simit, t100": 2}.items():
        page.locator("#search").fill(query)
        expect(page.locator("#rows tr")).to_have_count(count)
    page.locator("#rows").get_by_text("simit").first.click()
    expect(page.locator("#item-name")).to_have_text("simit S200")


def test_dragging_in_the_scatter_selects(page: Page, rules: pl.DataFrame) -> None:
    scatter, ranges = page.locator("#scatter"), []
    for end_x in (420, 220):
        before = page.locator("#status").inner_text()
        scatter.hover(position={"x": 120, "y": 4}, force=True)
        page.mouse.down()
        scatter.hover(position={"x": end_x, "y": 260}, force=True)
        page.mouse.up()
        expect(page.locator("#status")).not_to_have_text(before)
        bounds = [float(page.input_value(f"#{key}-{bound}")) for key in ("support", "conf") for bound in ("min", "max")]
        expected = rules.filter(is_in_range("SUPPORT", *bounds[:2]), is_in_range("CONF", *bounds[2:]))
        assert 0 < expected.height < rules.height
        assert max(bounds) <= 100
        assert_selected(page, expected)
        ranges.append(bounds)
    assert ranges[1][1] < ranges[0][1]


def test_segments_checks_and_values_show_when_present(page: Page, directory: Path, open_report: OpenReport) -> None:
    expect(page.locator("#segment")).to_be_hidden()
    page = open_report(directory / "checked.html")
    expect(page.locator("#columns")).to_contain_text(
        re.compile("Segment.*Check lift.*Adjusted lift.*Revenue when checked.*Missed baskets")
    )
    page.locator("#segment").select_option(label="Riverside")
    expect(page.locator(".sentence")).to_have_text([re.compile("^In Riverside, of")] * 9)
    expected = pl.read_parquet(directory / "checked.parquet").filter(SEGMENT="Riverside")
    assert_selected(page, expected)
    assert download_csv(page)["VALUE"].to_list() == pytest.approx(expected["VALUE"].to_list())
    assert fits_viewport(page)


def test_cards_follow_the_ranking_across_segments(directory: Path, open_report: OpenReport) -> None:
    run_script(directory, "rulegen report checked.parquet --sort value --out valued.html")
    page = open_report(directory / "valued.html")
    expect(page.locator("#summary h2")).to_have_text("Rules with the highest revenue when checked")
    notes = page.locator("#summary li .note", has_text="Revenue").all_inner_texts()
    values = [float(note.removeprefix("Revenue when checked: ").replace(",", "")) for note in notes]
    assert len(values) > 3
    assert values == sorted(values, reverse=True)
    expect(page.locator("#terms-segment")).to_be_visible()


def test_title_names_an_ascending_order(page: Page, directory: Path, open_report: OpenReport) -> None:
    expect(page.locator("#summary h2")).to_have_text("Rules with the highest lift")
    run_script(directory, "rulegen report rules.parquet --sort lift:asc --out weak.html")
    expect(open_report(directory / "weak.html").locator("#summary h2")).to_have_text("Rules with the lowest lift")


def test_wide_table_labels_and_defines_every_measure(directory: Path, open_report: OpenReport) -> None:
    script = """
        rulegen show checked.parquet --measures all --out wide.parquet
        rulegen report wide.parquet --out wide.html
    """
    run_script(directory, script)
    page = open_report(directory / "wide.html")
    cells = page.locator("#rows tr").first.locator(".number")
    labels = cells.evaluate_all("cells => cells.map(cell => JSON.parse(getComputedStyle(cell, '::before').content))")
    assert "Odds ratio" in labels
    expect(page.locator("#glossary dt")).to_have_text(labels)
    assert fits_viewport(page)


def test_names_are_escaped(directory: Path, open_report: OpenReport) -> None:
    page = open_report(directory / "special.html")
    labels = ["".join(label.split()) for label in page.locator("#network .node").all_text_contents()]
    for name in SPECIAL_NAMES:
        expect(page.locator("#rows").get_by_text(name, exact=True).first).to_be_visible()
        assert any("".join(name.split()).startswith(label.rstrip("…")) for label in labels)
    page.locator("#scatter .point").first.hover(force=True)
    expect(page.locator("#scatter .tooltip")).to_contain_text("$5 off $10 → <!--<script>")
    actual = download_csv(page)
    assert {json.loads(side)[0] for side in actual["LHS"]} == set(SPECIAL_NAMES)
    assert actual["RULE"].str.starts_with("'=1+1").sum() == len(SPECIAL_NAMES) - 1


def test_empty_report_has_hints(directory: Path, open_report: OpenReport) -> None:
    script = """
        rulegen report rules.parquet --minlift 1000 --out filtered.html
        assoc sales.dmdb --support 1000 --out no_sets.parquet
        rulegen no_sets.parquet --out no_rules.parquet
        rulegen report no_rules.parquet --out none.html
    """
    run_script(directory, script)
    expect(open_report(directory / "filtered.html").get_by_text("looser filters")).to_be_visible()
    expect(open_report(directory / "none.html").get_by_text("assoc --support")).to_be_visible()


def test_item_dialog_shows_both_directions_and_ignores_the_filters(page: Page, rules: pl.DataFrame) -> None:
    page.locator("#search").fill("feta")
    page.keyboard.press("Escape")
    page.get_by_label("Lowest confidence").fill("50")
    page.locator("#rows .item", has_text="olives").first.click()
    expect(page.locator("#item-name")).to_have_text("olives")
    page.locator("#item .item", has_text="cucumber").first.click()
    expect(page.locator("#item-name")).to_have_text("cucumber")
    expect(page.locator("#item .rules").first.locator("li").first).to_contain_text("cucumber →")
    expect(page.locator("#item .rules").last.locator("li").first).to_contain_text("→ cucumber")
    page.locator("#item-rows").click()
    assert_selected(page, rules.filter(contains_item("cucumber")))


def test_search_suggests_names_while_typing(page: Page) -> None:
    page.locator("#search").press_sequentially("beef min")
    expect(page.get_by_role("option")).to_have_text(["minced beef"])
    page.keyboard.press("Enter")
    expect(page.locator("#item-name")).to_have_text("minced beef")


def test_sorting_by_keyboard_is_marked(page: Page, rules: pl.DataFrame) -> None:
    for descending in (True, False):
        page.get_by_role("button", name="Baskets").press("Enter")
        assert_selected(page, rules.sort("COUNT", descending=descending, maintain_order=True))
        expect(page.locator(f"[aria-sort={'descending' if descending else 'ascending'}]")).to_have_text("Baskets")


def test_truncated_page_keeps_each_item_and_the_leaders(
    directory: Path, open_report: OpenReport, rules: pl.DataFrame
) -> None:
    run_script(directory, "rulegen report rules.parquet --top 900 --out few.html")
    page = open_report(directory / "few.html")
    expect(page.locator("#truncated")).to_contain_text(f"only 900 of the {rules.height:,} rules")
    shown = rules.filter(pl.col("RULE").is_in(download_csv(page)["RULE"].implode()))
    for side in ("LHS", "RHS"):
        assert set(shown[side].explode()) == set(rules[side].explode())
    for column in ("COUNT", "CONF", "LIFT"):
        assert sorted(shown[column].top_k(10)) == sorted(rules[column].top_k(10))


def test_findings_show_their_kinds_and_expectations(directory: Path, open_report: OpenReport) -> None:
    page = open_report(directory / "findings.html")
    findings = pl.read_parquet(directory / "findings.parquet")
    expect(page.locator("#summary h2")).to_have_text(["Bought together", "Seldom bought together"])
    for kind in ("complement", "substitute"):
        expect(page.locator("tbody tr", has_text=kind)).to_have_count(findings.filter(KIND=kind).height)
    assert findings["COUNT"].min() == 0
    assert "NaN" not in page.inner_text("body")


def test_analysis_opens_with_findings_customers_and_revenue(directory: Path, open_report: OpenReport) -> None:
    card = open_report(directory / "mined/report.html").locator("#summary li").first
    finding = pl.read_parquet(directory / "mined/findings.parquet").row(0, named=True)
    assert card.locator(".item").all_inner_texts() == finding["LHS"] + finding["RHS"]
    expect(card).to_contain_text(f"{finding['COUNT']} baskets, against {finding['EXPECTED']:.0f} expected")
    expect(card).to_contain_text(f"{finding['USERS']} customers · revenue {finding['REVENUE']:,.0f}")


def test_analysis_without_findings_says_so(tmp_path: Path, open_report: OpenReport) -> None:
    (tmp_path / "few.csv").write_text("order,product\n1,tea\n1,jam\n2,tea\n2,jam\n3,tea\n3,egg\n")
    run_script(tmp_path, "dmdb mine few.csv")
    page = open_report(tmp_path / "few.basketry/report.html")
    expect(page.locator("#summary")).to_contain_text("No association beyond chance")


def test_comparison_shows_what_grew_and_faded(directory: Path, open_report: OpenReport) -> None:
    page = open_report(directory / "changes.html")
    grew, faded = page.locator("#summary section").all()
    expect(page.locator("#about")).to_have_text("A: shops.csv · B: swapped.csv")
    expect(grew).to_contain_text(re.compile(r"^Grew.*(coffee \+ scone|scone \+ coffee)"))
    expect(faded).to_contain_text(re.compile(r"^Faded.*(tea \+ scone|scone \+ tea)"))


@needs_datasets
def test_every_retail_product_has_its_answer(tmp_path: Path, open_report: OpenReport) -> None:
    flags = '--label Description --where "Quantity > 0 AND UnitPrice > 0" --value Quantity*UnitPrice'
    script = f"""
        dmdb {DATASETS}/retail/online_retail.csv.gz --customer InvoiceNo --target StockCode {flags} --out retail.dmdb
        assoc retail.dmdb --support 100
        rulegen --minconf 30
        rulegen check rules.parquet retail.dmdb --out checked.parquet
        rulegen report checked.parquet
    """
    run_script(tmp_path, script)
    assert (tmp_path / "report.html").stat().st_size < 10e6
    rules, page = pl.read_parquet(tmp_path / "checked.parquet"), open_report(tmp_path / "report.html")
    shown = rules.filter(pl.col("RULE").is_in(download_csv(page)["RULE"].implode()))
    assert shown.height < rules.height
    assert set(shown["LHS"].explode()) | set(shown["RHS"].explode()) == set(rules["LHS"].explode()) | set(
        rules["RHS"].explode()
    )
    for column in ("COUNT", "CONF", "LIFT", "ADJ_LIFT", "VALUE"):
        assert sorted(shown[column].top_k(10)) == sorted(rules[column].top_k(10))
    page.locator("#search").fill("bird ornament")
    page.get_by_role("option").first.click()
    expect(page.locator("#item li", has_text="PAINTED METAL PEARS").first).to_contain_text("259 baskets")
    page.keyboard.press("Escape")
    page.locator("#search").fill("red lunch bag")
    for row in page.locator("#rows tr").all():
        assert any({"RED", "LUNCH", "BAG"} <= set(name.split()) for name in row.locator(".item").all_inner_texts())
    assert page.locator("#rows tr").count() == 25
    count_lines = "it => Math.floor(it.offsetHeight / parseFloat(getComputedStyle(it).lineHeight))"
    assert max(link.evaluate(count_lines) for link in page.locator("#rows .item").all()) in (1, 2)
    expect(page.locator("#summary")).to_contain_text("checked only on the baskets that they came from")
