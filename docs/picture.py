"""Draws the README's picture: the demo's report, rendered as GitHub would. Needs Chromium.

python docs/picture.py
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import cmarkgfm
from cmarkgfm.cmark import Options
from rich.console import Console

from bot.entry.cli.demo import open_story, staged

PAGE = """<!doctype html><meta charset="utf-8"><style>
body {{ margin: 12px; font: 14px/1.5 Inter, sans-serif, "Noto Color Emoji"; color: #1f2328; }}
article {{ border: 1px solid #d1d9e0; border-radius: 6px; overflow: hidden; }}
header {{ padding: 8px 16px; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; color: #59636e; }}
header b {{ color: #1f2328; }}
main {{ padding: 16px 16px 4px; }}
h3 {{ margin: 0 0 8px; font-size: 17.5px; font-weight: 600; }}
p, table, details {{ margin: 0 0 12px; }}
table {{ border-collapse: collapse; }}
td, th {{ padding: 6px 13px; border: 1px solid #d1d9e0; }}
tbody tr:nth-child(even) {{ background: #f6f8fa; }}
code {{ padding: 2px 5px; border-radius: 6px; background: #818b981f; font-size: 85%; }}
a {{ color: #0969da; }}
</style><article><header><b>baseline-bot</b> commented</header><main>{}</main></article>"""


def draw(markdown: str, picture: Path, height: int) -> None:
    html = cmarkgfm.github_flavored_markdown_to_html(
        markdown, Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_HARDBREAKS
    )
    with TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        page.write_text(PAGE.format(html), encoding="utf-8")
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--hide-scrollbars"]
        flags += [f"--user-data-dir={folder}", "--force-device-scale-factor=2", f"--window-size=860,{height}"]
        subprocess.run(
            ["chromium", *flags, f"--screenshot={picture}", page.as_uri()], check=True, capture_output=True
        )


if __name__ == "__main__":
    with staged(Console()) as stage:
        report = open_story(stage)[1].comments[0].body
    draw(report, Path(__file__).with_name("report.png").absolute(), 635)
