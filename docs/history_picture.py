"""Draws the README's picture of the history page, from made-up runs. Needs Chromium and Playwright.

python -m docs.history_picture
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from bot.sandbox import Hub
from tests.support.histories import START, chromium, made_up, write_page

if __name__ == "__main__":
    with Hub(start=START) as hub, TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder, "history.html")
        write_page(made_up(hub), file)
        page = browser.new_page(viewport={"width": 860, "height": 860}, device_scale_factor=2)
        page.goto(file.as_uri())
        page.wait_for_selector(".chart .committed")
        below = page.locator("#all").bounding_box()["y"]
        clip = {"x": 0, "y": 0, "width": 860, "height": below}
        page.screenshot(path=Path(__file__).with_name("history.png"), full_page=True, clip=clip)
