"""The report under touch, keyboard, printing and navigation, in Chromium and Firefox."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import Locator, Page, expect

OpenReport = Callable[..., Page]

REPORTS = ["mined/report.html", "report.html", "checked.html", "changes.html", "special.html"]


@pytest.fixture
def page(report_directory: Path, open_report: OpenReport) -> Page:
    return open_report(report_directory / "mined/report.html")


@pytest.fixture
def phone(report_directory: Path, open_report: OpenReport) -> Page:
    return open_report(report_directory / "mined/report.html", is_phone=True)


def assert_uncovered(element: Locator) -> None:
    expect(element).to_be_in_viewport(ratio=0.99)
    assert element.evaluate("""(element) => {
        const { x, y, width, height } = element.getClientRects()[0];
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")


def test_phone_opens_with_several_findings_and_the_search(phone: Page) -> None:
    for element in [phone.locator("#search"), *phone.locator("#summary li").all()[:3]]:
        assert_uncovered(element)
    phone.locator("#terms").scroll_into_view_if_needed()
    assert_uncovered(phone.locator("#search"))


def test_tapping_opens_that_product_with_its_name_in_view(phone: Page) -> None:
    nodes = phone.locator("#network .node").all()
    assert len(nodes) > 8
    for link in [*nodes, phone.locator("#rows .item").last]:
        link.tap()
        expect(phone.locator("#item-name")).to_have_text(link.inner_text())
        assert_uncovered(phone.locator("#item-name"))
        assert_uncovered(phone.locator("#item-close"))
        phone.locator("#item-close").tap()


def test_clicking_the_end_of_a_label_opens_that_product(page: Page) -> None:
    page.locator("#network").scroll_into_view_if_needed()
    for label in page.locator("#network .node span span").all():
        x, y = label.evaluate("it => { const box = it.getClientRects()[0]; return [box.right - 2, box.bottom - 4] }")
        page.mouse.click(x, y)
        expect(page.locator("#item-name")).to_have_text(label.inner_text())
        page.keyboard.press("Escape")


@pytest.mark.parametrize("is_phone", [False, True])
def test_table_page_is_in_view_and_survives_printing_and_rotation(
    report_directory: Path, open_report: OpenReport, is_phone: bool
) -> None:
    page = open_report(report_directory / "report.html", is_phone=is_phone)
    for button in ("#next", "#more"):
        page.locator(button).click()
        assert_uncovered(page.locator("#rows .item").first)
    rows = page.locator("#rows").text_content()
    assert page.pdf().startswith(b"%PDF")
    page.set_viewport_size({"width": 720, "height": 390})
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
    expect(page.locator("#page")).to_contain_text("51 to 75")
    assert page.locator("#rows").text_content() == rows


def test_keyboard_focus_returns_and_stays_in_view(page: Page) -> None:
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.locator("#search")).to_be_focused()
    link = page.locator("#rows .item").nth(20)
    link.press("Enter")
    expect(page.locator("#item-close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    assert_uncovered(link)
    page.get_by_label("Lowest lift").fill("1000")
    page.locator("#reset").press("Enter")
    expect(page.locator("#reset")).to_be_focused()
    assert_uncovered(page.locator("#reset"))


def test_desktop_table_keeps_its_headings_in_view(report_directory: Path, open_report: OpenReport) -> None:
    page = open_report(report_directory / "checked.html")
    page.locator("#more").scroll_into_view_if_needed()
    assert_uncovered(page.locator("[aria-sort]"))


def test_reload_and_back_keep_the_filters_and_theme(page: Page) -> None:
    page.get_by_label("Lowest confidence").fill("40")
    page.get_by_role("button", name="Dark theme").click()
    status = page.locator("#status").inner_text()
    page.locator("#rows .item").first.click()
    for navigate in (page.go_back, page.reload):
        navigate()
        expect(page.locator("#item")).to_be_hidden()
        expect(page.locator("#status")).to_have_text(status)
        expect(page.get_by_label("Lowest confidence")).to_have_value("40")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_theme_follows_the_system_and_print_is_light(page: Page) -> None:
    chart = page.locator("#charts .panel").first
    page.emulate_media(color_scheme="dark")
    expect(chart).to_have_css("background-color", "rgb(26, 33, 43)")
    page.emulate_media(media="print")
    expect(chart).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("#controls")).to_be_hidden()


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize(("is_phone", "theme"), [(False, "light"), (True, "dark")])
def test_page_fits_and_passes_axe(
    report_directory: Path, open_report: OpenReport, name: str, is_phone: bool, theme: str
) -> None:
    page = open_report(report_directory / name, is_phone=is_phone)
    page.emulate_media(color_scheme=theme)
    page.evaluate((Path(os.environ["NODE_PATH"]) / "axe-core/axe.min.js").read_text())
    list_violations = (
        "async () => (await axe.run()).violations.map((it) => [it.id, it.nodes[0].html, it.nodes[0].failureSummary])"
    )
    assert page.evaluate(list_violations) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    page.locator("#summary .item").first.click()
    assert page.evaluate(list_violations) == []


@pytest.fixture
def firefox(report_directory: Path, tmp_path: Path) -> Iterator[Marionette]:
    # Marionette's profile turns off updates and telemetry; the offline mode keeps the rest local.
    preferences = {"network.manage-offline-status": False, "network.dns.disabled": True}
    firefox = Marionette(
        bin="/usr/bin/firefox-esr",
        headless=True,
        port=0,
        prefs=preferences,
        gecko_log=str(tmp_path / "gecko.log"),
        workspace=str(tmp_path),
    )
    firefox.start_session()
    firefox.timeout.implicit = 15
    firefox.navigate((report_directory / "mined/report.html").as_uri())
    yield firefox
    firefox.quit(in_app=False)


def test_firefox_searches_pages_and_reloads(firefox: Marionette) -> None:
    def wait_for_text(selector: str, text: str) -> None:
        Wait(firefox, timeout=15).until(lambda _: text in firefox.find_element(By.CSS_SELECTOR, selector).text)

    wait_for_text("#summary", "olives + feta")
    assert firefox.find_elements(By.CSS_SELECTOR, "#scatter .point")
    firefox.find_element(By.ID, "search").send_keys("beef min", Keys.ENTER)
    wait_for_text("#item-name", "minced beef")
    firefox.find_element(By.ID, "item-close").click()
    node = firefox.find_element(By.CSS_SELECTOR, "#network .node")
    node.click()
    wait_for_text("#item-name", node.text)
    firefox.go_back()
    firefox.find_element(By.ID, "next").click()
    firefox.refresh()
    wait_for_text("#page", "26 to 50")
