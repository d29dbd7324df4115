"""An update changes the reported cells and nothing else, whatever the file looks like."""

import csv
import io
from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.core.tables.formulas import is_formula
from bot.core.verdicts.rules import WRITABLE
from tests.support.values import CUDA, judged, planned, texts

SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)
COLUMNS = ("name", "accuracy", "graph_breaks", "speedup")

TEXTS = st.text('ab7.,;"#<= \n\té', min_size=1, max_size=5).map(str.strip)
WORDS = TEXTS.filter(lambda text: text and not is_formula(text))  # A formula is never written.
CELLS = st.tuples(
    st.sampled_from(["pass", "fail_accuracy"]) | WORDS.map("fail {}".format),
    st.integers(0, 3).map(str),
    st.integers(1, 300).map(lambda number: f"{number / 100:.2f}"),
)
MODELS = st.dictionaries(st.sampled_from(["NA", "007", "hf_T5", "hf_T5_base"]) | WORDS, CELLS, max_size=5)


@dataclass(frozen=True)
class Form:
    """A way to save a table, written without the editor's help."""

    top: str = ""
    delimiter: str = ","
    padding: str = ""
    newline: str = "\n"
    between: str = ""
    final_newline: bool = True

    def cell(self, text):
        risky = any(char in text for char in f'"\n{self.delimiter}') or text[0] in "#<="
        risky |= " #" in text or "\t#" in text
        return '"' + text.replace('"', '""') + '"' if risky else text

    def text(self, models):
        rows = [COLUMNS, *((name, *cells) for name, cells in models.items())]
        lines = [(self.delimiter + self.padding).join(map(self.cell, row)) for row in rows]
        gap = f"\n{self.between}".replace("\n", self.newline)
        return self.top.replace("\n", self.newline) + gap.join(lines) + self.newline * self.final_newline


FORMS = st.builds(
    Form,
    st.sampled_from(["", "\ufeff", "# note\n", "Title\n\n"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["", " "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\n\n\n", '# a, "b\n', "  \n"]),
    st.booleans(),
)


def actual_of(models):
    text = io.StringIO()
    rows = [COLUMNS, *((name, *cells) for name, cells in models.items())]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def updated(baseline, actual, *models, **options):
    update = planned(judged(baseline, actual), *models, **options)
    return update, texts(update).get(CUDA, baseline)


@SEEDED
@given(FORMS, MODELS.filter(bool), st.data())
def test_an_update_changes_only_the_reported_cells(form, before, data):
    measured = {name: data.draw(st.just(cells) | CELLS) for name, cells in before.items()}
    update, text = updated(form.text(before), actual_of(measured))
    wanted = {name: list(cells) for name, cells in before.items()}
    for change in update.changes:
        name, index = change.finding.model, COLUMNS.index(change.finding.metric) - 1
        wanted[name][index] = measured[name][index]
    assert [cells[:2] for cells in wanted.values()] == [list(cells[:2]) for cells in measured.values()]
    # A cell that was quoted stays quoted.
    assert text.replace('"', "") == form.text(wanted).replace('"', "")
    assert text == form.text(wanted) or '"' in "".join(form.cell(cells[0]) for cells in before.values())


@SEEDED
@given(FORMS, MODELS, MODELS.filter(bool))
def test_judging_again_finds_nothing_that_was_written(form, before, measured):
    actual = actual_of(measured)
    again = judged(updated(form.text(before), actual)[1], actual)
    assert (again.errors, [f for f in again.findings if f.verdict in WRITABLE]) == ([], [])
    assert set(again.baselines[CUDA].rows) == {(name,) for name in before | measured}


@SEEDED
@given(FORMS, MODELS.filter(bool), MODELS)
def test_adding_rows_and_removing_them_gives_back_every_byte(form, before, added):
    original = form.text(before)
    grown = updated(original, actual_of(added | before))[1]
    gone = sorted(added.keys() - before.keys())
    shrunk = updated(grown, actual_of(before), *gone, remove=True)[1]
    assert (len(grown) > len(original), shrunk) == (bool(gone), original)
