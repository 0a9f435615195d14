"""Reports as a person uses them: in Chromium, with no network."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

MODEL = ["--model", "Qwen/Qwen3-8B", "--hardware", "h200"]
LOAD = ["--isl", "1000", "--osl", "20", "--rate", "30", "--set", "traffic.stop.requests=150"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
MARKUP = '</script><!--<a href="x">b</a><img src=x onerror=alert(1)>%{x}&amp;@DATA@'

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def open_report(browser, servecast, tmp_path):
    """Runs a command and opens its page. The test fails if that complains or asks for anything."""
    page = browser.new_page(offline=True, viewport={"width": 1366, "height": 768})
    problems = []
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    own = ("file:", "data:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))

    def run(*args, status=0):
        done = servecast(*args, "--output-dir", "out", "--export-html")
        assert done.returncode == status, done.stderr
        page.goto(Path(tmp_path, "out", "report.html").as_uri())
        assert done.stdout.startswith(page.locator("h1").inner_text()[:40])
        return page

    yield run
    page.close()
    assert problems == []


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    panel = page.get_by_role("tabpanel", name=name)
    expect(panel).to_be_visible()
    return panel


def drawn(panel, title):
    chart = panel.locator(".card", has=panel.page.get_by_role("heading", name=title)).first
    chart.scroll_into_view_if_needed()
    expect(chart.locator(".main-svg").first).to_be_visible()
    return chart


def test_a_prediction_has_tabs_and_a_search_and_shows_ids_as_text(open_report, tmp_path):
    rows = [
        {"timestamp": 30 * i, "input_length": 900, "output_length": 9, "session_id": f"chat-{i}"}
        for i in range(40)
    ]
    rows[7] |= {"session_id": MARKUP, "request_id": MARKUP, "metadata": {"tenant": MARKUP}}
    (tmp_path / "trace.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    page = open_report("predict", *MODEL, "--replicas", 2, "--trace", "trace.jsonl")
    expect(page.get_by_role("heading", name="The slowest")).to_be_visible()

    charts = open_tab(page, "Charts")
    expect(drawn(charts, "Time to first token").locator(".scatterlayer .trace")).to_have_count(3)
    expect(drawn(charts, "Running, by worker").locator(".heatmaplayer image")).to_have_count(1)
    page.get_by_role("button", name="light and dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    requests = open_tab(page, "Requests")
    expect(requests.get_by_text("1 to 15 of 40 requests")).to_be_visible()
    requests.get_by_role("searchbox").fill("TENANT onerror")
    expect(requests.locator("tbody tr")).to_have_count(1)
    requests.locator("tbody tr").click()
    expect(requests.locator("aside h3")).to_have_text("Request " + MARKUP)
    assert json.loads(requests.locator("aside pre").inner_text()) == {"tenant": MARKUP}
    requests.get_by_role("button", name="By conversation").click()
    expect(requests.locator(".ytick text")).to_have_text(MARKUP[:3] + "…" + MARKUP[-26:])
    assert page.locator("main img, main a").count() == 0
    requests.get_by_role("searchbox").fill("no such request")
    expect(requests.get_by_text("No request matches.")).to_be_visible()

    figures = open_tab(page, "Figures")
    figures.get_by_role("searchbox").fill("total_output")
    expect(figures.locator("tbody td")).to_have_text(["total_output_tokens", "360"])


def test_a_run_that_served_nothing_still_has_its_page(open_report):
    page = open_report("predict", *MODEL, "--isl", 900_000, "--osl", 5, "--rate", 1, status=1)
    drawn(open_tab(page, "Charts"), "Arrivals and outcomes")
    expect(open_tab(page, "Requests").locator("aside")).to_contain_text("rejected")


def test_a_comparison_overlays_its_runs(open_report):
    page = open_report("compare", *MODEL, *LOAD, "--vary", "replicas=1,2")
    chart = drawn(open_tab(page, "Charts"), "Time to first token")
    expect(chart.locator(".legendtext")).to_have_text(["replicas=1", "replicas=2"])
    requests = open_tab(page, "Requests")
    expect(requests.locator(".ytick")).to_have_count(1)
    requests.get_by_role("combobox").select_option("replicas=2")
    expect(requests.locator(".ytick")).to_have_count(2)


def test_measurements_are_drawn_with_predictions(open_report, tmp_path):
    rows = "isl,osl,concurrency,ttft_ms,tpot_ms\n500,20,2,60,9\n900,20,8,110,11\n"
    (tmp_path / "runs.csv").write_text(rows)
    page = open_report("calibrate", *MODEL, "runs.csv", "-o", "mine.cal")
    expect(page.locator(".legendtext", has_text="Measured").first).to_be_visible()
    expect(page.get_by_text("900 in, 20 out, 8 at a time").first).to_be_visible()

    page = open_report("predict", *MODEL, *LOAD, "--calibration", "mine.cal", "--overwrite")
    page.get_by_role("tab", name="Measured").click()
    expect(page.locator(".legendtext", has_text="This prediction").first).to_be_visible()


def test_a_recommendation_draws_its_candidates(open_report):
    page = open_report("recommend", *MODEL, *LOAD, "--slo", "p99_ttft<1s", "--max-gpus", 2)
    expect(page.locator(".legendtext").last).to_have_text("recommended")
    expect(open_tab(page, "Candidates").locator("tbody tr").first).to_contain_text("rank 1")


def test_a_capacity_draws_its_curve(open_report):
    page = open_report("capacity", *MODEL, *LOAD, "--slo", "p99_ttft<200ms")
    drawn(page.get_by_role("tabpanel"), "p99 TTFT")
