import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bird.evaluation import evaluate

MARKUP = '"></style><b id="injected">&amp; {{ 7 * 7 }}'

HISTORY = {
    "clusters": [{"region": MARKUP, "share": 0.7}, {"region": "cluster 2", "share": 0.3}],
    "races": [{"region": MARKUP, "winner": MARKUP, "rewards": {MARKUP: [-0.3, -0.1], "gmm": [-0.2], "arf": [None]}}],
    "em_weights": [[0.7, 0.3], [0.6, 0.4]],
    "components": [{"region": MARKUP, "generator": MARKUP, "weight": 1.0}],
    "failures": [MARKUP],
    "seconds": {MARKUP: 0.0},
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page = browser.new_page(offline=True)
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or complaints.append(request.url))
    yield page
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def report(real, fresh):
    tables = (rows.rename(columns={"ward": MARKUP}).replace("east", MARKUP) for rows in (real, fresh))
    return evaluate(*tables, target=MARKUP, model=SimpleNamespace(history_=HISTORY), note=MARKUP)


def fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_file_draws_everything_offline_and_keeps_text_as_text(page, report, tmp_path):
    report.to_html(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#injected, script").count() == 0
    assert page.locator(".note").first.inner_text() == MARKUP
    assert page.locator(".verdict").count() == 3
    assert page.locator(".column:has(svg, .bars)").count() == 7
    for title in ("Synthetic less real", "Map of both", "Distance to the nearest", "Race in", "Weights over"):
        assert page.locator(".card", has_text=title).locator("path").count() >= 2
    assert fits(page, 1280) and fits(page, 380)


def test_a_notebook_shows_the_page_without_taking_its_styles(page, report):
    page.set_content(report._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == "Synthetic data report"
    assert page.locator("style, #injected").count() == 0


def test_a_wide_table_stays_small_and_within_the_window(page):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 3)) @ rng.normal(size=(3, 66))).add_prefix("a_rather_long_ratio_")
    text = evaluate(rows[:100], rows[100:]).to_html()
    page.set_content(text)
    assert page.locator(".column svg").count() == 66
    assert len(text) < 250_000 and fits(page, 1280) and fits(page, 380)


def test_a_model_lends_its_column_types_and_may_have_no_history(real):
    empty = {key: type(value)() for key, value in HISTORY.items()}
    model = SimpleNamespace(history_=empty, columns={"ward": "identifier"}, min_count=9)
    real = real.assign(ward=[f"north-{k % 40}" for k in range(len(real))])  # enough people to report on
    text = evaluate(real[:100], real[100:200], model=model).to_html()
    assert "north" not in text and "fewer than 9 people" in text
