"""Puts the history, its script and the charting library in one file that makes no request."""

import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template


def page_html(title: str, data: Mapping[str, object]) -> str:
    """The whole page. `data` is what `rows.page_data` gives."""
    library, script = _read("uplot/uPlot.iife.min.js"), _read("chart.js") + _read("page.js")
    return Template(_read("page.html")).substitute(
        policy=_policy(script, library),
        title=escape(title),
        style=_read("page.css"),
        licence=escape(_read("uplot/LICENSE")),
        # Without `<`, no name can end the element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        script=script,
        library=library,
    )


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _policy(*scripts: str) -> str:
    """Lets the browser run these scripts and no other, and load nothing."""
    hashes = " ".join(f"'sha256-{b64encode(sha256(each.encode()).digest()).decode()}'" for each in scripts)
    return f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data:"
