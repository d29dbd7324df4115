"""Puts the history, its script and the charting library in one file that makes no request."""

import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from importlib.metadata import distribution
from importlib.resources import files
from string import Template


def page_html(title: str, data: Mapping[str, object]) -> str:
    """The whole page. `data` is what `rows.page_data` gives."""
    html, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    # Only its JavaScript is used, so the package is not imported, and needs none of its own dependencies.
    plotly = distribution("plotly")
    (library,) = (file.read_text() for file in plotly.files or () if file.name == "plotly.min.js")
    return Template(html).substitute(
        policy=_policy(script, library),
        title=escape(title),
        style=style,
        licence=escape(plotly.read_text("licenses/LICENSE.txt") or ""),
        # Without `<`, no name can end the element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        script=script,
        library=library,
    )


def _policy(*scripts: str) -> str:
    """Lets the browser run these scripts and no other, and load nothing."""
    hashes = " ".join(f"'sha256-{b64encode(sha256(each.encode()).digest()).decode()}'" for each in scripts)
    return f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data:"
