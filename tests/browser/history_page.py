"""The history page in a real browser: `make test-page`. The file's name keeps it out of `make test`."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from bot.sandbox import Hub
from tests.support.histories import CONFIG, KERNELS, MODELS, START, chromium, kernels, play, write_page
from tests.support.world import CONFIG_PATH

NAME = "</script><img src=x onerror=alert(1)>"
STATUS = "<a href=//127.0.0.1>x</a>"
DAYS = 12


def suites(day):
    """`attention` steps on day 6, and has no time on day 2. The model with the odd name is flaky."""
    times = {f"steady_{number:02}": 1.0 for number in range(60)}
    times |= {} if day == 2 else {"attention": 2.0 if day < 6 else 3.0}
    status = STATUS if day in (1, 4, 7, 10) else "pass"
    return {"kernels": kernels(times), "models": f"name,accuracy,graph_breaks\n{NAME},{status},0\n"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "history.html"
    with Hub(start=START) as hub:
        files = {CONFIG_PATH: CONFIG, KERNELS: suites(0)["kernels"], MODELS: suites(0)["models"]}
        repo = hub.create_repo("acme/kernels", files)
        play(repo, ((START + timedelta(days=day), suites(day)) for day in range(DAYS)))
        write_page(repo, file)
    return file, repo.runs


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, written):
    """Afterwards, the page must have asked for nothing, and have logged no error."""
    page, address, noticed = browser.new_page(viewport={"width": 800, "height": 900}), written[0].as_uri(), []
    page.on("request", lambda request: request.url == address or noticed.append(request.url))
    page.on("console", lambda message: message.type == "error" and noticed.append(message.text))
    page.on("pageerror", lambda error: noticed.append(error))
    page.on("dialog", lambda dialog: noticed.append(dialog.dismiss()))
    page.goto(address, timeout=120_000)
    expect(page.locator(".scatterlayer .point").first).to_be_attached()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert noticed == []


def test_it_opens_on_the_step_and_a_point_links_to_its_commit_and_run(page, written):
    runs, row = written[1], page.locator("#moved .row")
    expect(row.locator("summary")).to_contain_text(["attention"])
    expect(row.locator(".key")).to_contain_text("committed: 2 ms, lower is better" + "passes: ±5%")
    drawn = row.locator(".chart").evaluate("chart => chart.layout.shapes.map((s) => [s.type, s.y0, s.y1])")
    assert drawn == [["line", 0, 1], ["rect", 1.9, 2.1], ["line", 2, 2]]
    assert row.locator(".steps a").get_attribute("href").endswith(f"{runs[5].head_sha}...{runs[6].head_sha}")

    box = row.locator(".trace").first.locator(".point").nth(2).bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    expect(row.locator("p.point")).to_contain_text("2026-03-05")
    page.mouse.click(box["x"] + 2, box["y"] + 2)
    page.wait_for_timeout(500)
    page.mouse.move(0, 0)

    expect(row.locator("p.point")).to_contain_text("2 ms · 2026-03-05")
    commit, run = (link.get_attribute("href") for link in row.locator("p.point a").all())
    assert commit.endswith(f"/acme/kernels/commit/{runs[3].head_sha}")
    assert run.endswith(f"/actions/runs/{runs[3].id}")
    row.locator(".chart").press("ArrowLeft")
    expect(row.locator("p.point")).to_contain_text("no result · 2026-03-04")


def test_a_strangers_name_and_status_stay_text_in_light_and_dark(page):
    row = page.locator("#flaky .row")
    expect(row.locator(".name b")).to_have_text([NAME])
    row.locator("summary").click()
    expect(row.locator(".ytick")).to_have_text([f"{STATUS[:23]}…", "pass"])
    assert page.locator("main img, .chart a").count() == 0

    page.emulate_media(color_scheme="dark")
    expect(row.locator(".main-svg").first).to_have_css("background-color", "rgb(13, 17, 23)")


def test_search_reaches_every_row_and_is_kept_in_the_address(page):
    expect(page.locator("#all .row")).to_have_count(50)
    page.locator("#all .more").click()
    expect(page.locator("#all .row")).to_have_count(63)

    page.keyboard.press("/")
    page.keyboard.type("H100 steady_59")
    expect(page.locator(".name b")).to_have_text(["steady_59"])
    page.reload(timeout=120_000)
    expect(page.locator(".name b")).to_have_text(["steady_59"])

    page.get_by_role("button", name="Worse").click()
    expect(page.locator(".none")).to_have_text("No row here matches the search.")
    page.get_by_role("searchbox").fill("")
    expect(page.locator(".name b")).to_have_text(["attention"])
