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
# A canvas keeps no text, so each one notes what is written on it.
NOTE_TEXT = """
const write = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, ...where) {
  (this.canvas.written ??= []).push(text);
  write.call(this, text, ...where);
};
"""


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
    page.add_init_script(NOTE_TEXT)
    page.goto(address, timeout=120_000)
    expect(page.locator(".chart .committed").first).to_be_attached()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert noticed == []


def spot(row, index, value):
    """Where in the window the chart's axes put this run and value."""
    box = row.locator(".u-over").bounding_box()
    script = "({plot}, [index, value]) => [plot.valToPos(index, 'x'), plot.valToPos(value, 'y')]"
    x, y = row.locator(".chart").evaluate(script, [index, value])
    return box["x"] + x, box["y"] + y


def colour_at(row, index, value):
    script = """({plot}, [index, value]) => {
      const [x, y] = [plot.valToPos(index, 'x', true), plot.valToPos(value, 'y', true)];
      return '#' + [...plot.ctx.getImageData(x, y, 1, 1).data.slice(0, 3)]
        .map((part) => part.toString(16).padStart(2, '0')).join('');
    }"""
    return row.locator(".chart").evaluate(script, [index, value])


def written_on(row):
    """The labels that the chart has drawn since the last call, once the browser has shown them."""
    row.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return list(dict.fromkeys(row.locator("canvas").evaluate("canvas => canvas.written.splice(0)")))


def test_it_opens_on_the_step_and_a_point_links_to_its_commit_and_run(page, written):
    runs, row = written[1], page.locator("#moved .row")
    expect(row.locator("summary")).to_contain_text(["attention"])
    expect(row.locator(".key")).to_contain_text("committed: 2 ms, lower is better" + "passes: ±5%")
    band, committed, step = (
        row.locator(f".chart .{c}").bounding_box() for c in ("band", "committed", "step")
    )
    drawn = [band["y"] + band["height"], band["y"], committed["y"], step["x"]]
    wanted = [*(spot(row, 0, value)[1] for value in (1.9, 2.1, 2)), spot(row, 5.5, 2)[0]]
    assert drawn == pytest.approx(wanted, abs=1)
    expect(row.locator(".labels")).to_have_text("+50.0%")
    assert [colour_at(row, 3, 2), colour_at(row, 8, 3)] == ["#0969da", "#cf222e"]
    assert row.locator(".steps a").get_attribute("href").endswith(f"{runs[5].head_sha}...{runs[6].head_sha}")

    page.mouse.move(*spot(row, 3, 2))
    expect(row.locator("p.point")).to_contain_text("2026-03-05")
    page.mouse.click(*spot(row, 3, 2))
    page.mouse.move(0, 0)

    expect(row.locator("p.point")).to_contain_text("2 ms · 2026-03-05")
    commit, run = (link.get_attribute("href") for link in row.locator("p.point a").all())
    assert commit.endswith(f"/acme/kernels/commit/{runs[3].head_sha}")
    assert run.endswith(f"/actions/runs/{runs[3].id}")
    row.locator(".chart").press("ArrowLeft")
    expect(row.locator("p.point")).to_contain_text("no result · 2026-03-04")


def test_a_drag_zooms_a_double_click_goes_back_and_the_chart_follows_the_window(page):
    row = page.locator("#moved .row")
    whole = written_on(row)
    page.mouse.move(*spot(row, 7, 2.5))
    page.mouse.down()
    page.mouse.move(*spot(row, 9, 2.5), steps=3)
    page.mouse.up()
    page.mouse.move(0, 0)

    assert [text for text in written_on(row) if "2026" in text] == ["2026-03-09", "2026-03-10", "2026-03-11"]
    expect(row.locator(".chart .step")).to_have_count(0)
    expect(row.locator("p.point")).to_contain_text("2026-03-13")
    row.locator(".u-over").dblclick()
    assert written_on(row) == whole

    page.set_viewport_size({"width": 400, "height": 900})
    written_on(row)
    assert (
        row.locator("canvas").bounding_box()["width"] == row.locator(".chart").bounding_box()["width"] < 400
    )


def test_a_strangers_name_and_status_stay_text_in_light_and_dark(page):
    row = page.locator("#flaky .row")
    expect(row.locator(".name b")).to_have_text([NAME])
    row.locator("summary").click()
    expect(row.locator("canvas")).to_be_visible()
    assert [text for text in written_on(row) if "2026" not in text] == [f"{STATUS[:23]}…", "pass"]
    assert page.locator("main img, .chart a").count() == 0

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")
    assert "pass" in written_on(row)
    assert [colour_at(row, 3, 1), colour_at(row, 4, 0)] == ["#4493f8", "#ff7b72"]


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
