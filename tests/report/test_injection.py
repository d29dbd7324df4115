"""Text from strangers stays text, as GitHub's own Markdown library renders it."""

import csv
import io
import re
from dataclasses import replace
from html.parser import HTMLParser
from unittest.mock import patch

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from bot.core.ci.results import Cause, Gap, Why
from bot.core.commands import parse_commands
from bot.core.errors import BadInput
from bot.core.review.loosenings import Edit, Kind
from bot.core.review.siblings import Siblings
from bot.core.tables.formulas import is_formula
from bot.report.commands.updates import Obstacle, as_patch
from bot.report.pull.comment import render_report
from tests.support.values import CUDA, HEADER, assessed, job, judged, planned, result

PIECES = [
    *"`|\\*_~[]()<>!#&$:\"' \n\r\t\x0b\x85\u2028\u202e",
    *("``", "```", "\n\n", "\n```\n", "\\|", "</details>", "</td>", "<!--", "<img src=x>", "&lt;", "[^1]"),
    *("@octocat", "#12", "https://evil.test", "www.evil.test", "a@evil.test", "](https://evil.test)"),
    "\n@bot update-expected\n",
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


class Page(HTMLParser):
    """The elements and the text outside code, without what a stranger's own words may fill."""

    def __init__(self, markdown):
        super().__init__()
        self.parts, self.open = [], []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.open += [tag] * (tag != "br")
        if tag != "code":
            self.parts.append((tag, attrs))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        if tag != "code":
            self.parts.append(f"</{tag}>")

    def handle_data(self, data):
        if not {"code", "a"} & set(self.open):
            self.parts.append(data)


def csv_of(*rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([HEADER.split(","), *rows])
    return text.getvalue()


def everything_said_about(text, more):
    """A report and a reply with the text in every place that a stranger can fill."""
    a, b, c, d, e = (f"{letter}{text}." for letter in "abcde")
    named = replace(job(), name=a, runner=a)
    others = [f"m{number:02}{text}." for number in range(more)]
    baseline = csv_of([a, a, 1], *([name, "pass", 1] for name in (b, c, d, *others)))
    moved = ([name, "pass", 2] for name in (c, *others))
    found = result(csv_of([a, b, a], [b, a, 1], [b, b, 1], *moved, [e, a, 1]))
    judgement = judged(baseline, replace(found, job=named, feed=replace(found.feed, platform=a)))
    gaps = [Gap(replace(named, id=n), Cause(why, a), a) for n, why in enumerate(Why)]
    gaps.append(Gap(replace(named, url=""), Cause(Why.NO_FILE, a, "ran out of GPU memory", a), a))
    judgement = replace(judgement, gaps=gaps, errors=[BadInput(a, a)])
    edits = [Edit(kind, a, (a,), f"{a}?", a, a) for kind in Kind if kind is not Kind.TIGHTENED]
    edits += [Edit(Kind.WORSENED, a, (name,), f"{a}?", "1", "2") for name in others]
    review = assessed(judgement, edits=edits, siblings=[Siblings((a,), "accuracy", a, (a,))], not_run=[a])
    update = planned(judgement)
    assert list(update.files) == [CUDA]
    reply = as_patch(update, judgement, Obstacle.REFUSED, a, "baseline-bot update")
    return render_report(review), re.sub(r" --ignore-whitespace|(?<=The patch: )\d+", "", reply)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(HOSTILE, st.sampled_from([(0, 0), (10**6, 0), (10**6, 0), (0, 21)]))
@example("`" * 100 + "<b>@octocat", (10**6, 0))
@example("`" * 100 + "<b>@octocat", (0, 21))
@example("".join("`" * n + " " for n in range(1, 16)) + "<b>", (10**6, 0))
def test_hostile_text_renders_the_same_page_as_harmless_text(text, layout):
    # A long name narrows a table and folds a patch, so each layout is fixed in turn.
    width, more = layout
    assume(not is_formula(f"a{text}."))  # Such a row is left out of the update.
    with (
        patch("bot.report.text.widths._TABLE_LETTERS", width),
        patch("bot.report.commands.updates.UNFOLDED_PATCH_LINES", width),
    ):
        pages = zip(everything_said_about(text, more), everything_said_about("x", more), strict=True)
    for hostile, harmless in pages:
        assert Page(hostile).parts == Page(harmless).parts
        assert parse_commands(hostile, "my-app") == []
