"""New texts for baselines, from the findings that are to be recorded."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Context, Decimal

from bot.core.config.feeds import Metric
from bot.core.tables.editor import edit_table, header_of, with_column
from bot.core.tables.numbers import decimals_of, plain, truncated
from bot.core.tables.reader import Cells, Key, Table, read_table
from bot.core.verdicts.baselines import Baseline, Cell
from bot.core.verdicts.comparable import describing_cells, describing_columns
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict

# A learnt tolerance is for noise, so rounding must not use any of it up.
AUTO_DIGITS = 4


@dataclass(frozen=True)
class CellUpdate:
    finding: Finding
    value: str  # The actual, in the file's number style.


@dataclass(frozen=True)
class FileUpdate:
    old: str | None
    new: str


@dataclass(frozen=True)
class SideCell:
    """A cell that goes with a finding's value, such as its tolerance. Its column is added if need be."""

    finding: Finding
    title: str
    text: str


def rewrite(
    judgement: Judgement,
    findings: Sequence[Finding],
    removals: Sequence[tuple[str, Key]],
    side_cells: Sequence[SideCell] = (),
) -> tuple[dict[str, FileUpdate], list[CellUpdate]]:
    """The files with these findings' actuals recorded, these rows removed and these side cells set."""
    samples = {
        (path, column): _first_value(judgement.baselines[path], column)
        for path, column in {(finding.baseline, finding.metric) for finding in findings}
    }
    changes = [CellUpdate(f, _spelling(f, f.expected or samples[f.baseline, f.metric])) for f in findings]
    by_path: dict[str, list[CellUpdate]] = defaultdict(list)
    for change in changes:
        by_path[change.finding.baseline].append(change)
    beside: dict[str, list[SideCell]] = defaultdict(list)
    for cell in side_cells:
        beside[cell.finding.baseline].append(cell)
    texts = {}
    for path in sorted({*by_path, *beside, *(path for path, _ in removals)}):
        baseline = judgement.baselines[path]
        table = baseline.table or _empty_table(baseline, by_path[path])
        gone = {key for of_path, key in removals if of_path == path}
        table = _with_columns(_with_new_metrics(table, by_path[path]), beside[path])
        cells = _cells(baseline, table, by_path[path])
        for cell in beside[path]:
            cells.setdefault(cell.finding.key, {})[cell.title.casefold()] = cell.text
        texts[path] = edit_table(table, cells, gone, baseline.style)
    touched = {finding.cell for finding in findings} | {(path, key, "") for path, key in removals}
    return dict(_file_updates(judgement, texts, touched)), changes


def _with_new_metrics(table: Table, changes: Sequence[CellUpdate]) -> Table:
    """The table with columns at its end for each metric that it lacks."""
    lacking = {c.finding.metric: c.finding for c in changes if c.finding.metric not in table.columns}
    for finding in lacking.values():
        metric = _metric_of(finding)
        for title in filter(None, [*_titles_of(metric), metric.settings.unit_column or ""]):
            if title.casefold() not in table.columns:
                table = with_column(table, title, after=next(filter(None, reversed(table.columns))))
    return table


def _with_columns(table: Table, cells: Sequence[SideCell]) -> Table:
    for title, metric in {cell.title: cell.finding.metric for cell in cells}.items():
        if title.casefold() not in table.columns:
            table = with_column(table, title, after=metric)
    return table


def _file_updates(
    judgement: Judgement, texts: dict[str, str], touched: set[tuple[str, Key, str]]
) -> Iterator[tuple[str, FileUpdate]]:
    """The files to write. A platform that uses a common fallback gets its own only if the two must differ."""
    for path, baseline in judgement.baselines.items():
        table = baseline.table
        if table and baseline.falls_back:
            in_common = [(key, column) for common, key, column in touched if common == table.path]
            stays_behind = in_common and _would_break(judgement, baseline, in_common)
            text = texts.get(path, table.text if stays_behind else None)
            if text is not None and text != texts.get(table.path, table.text):
                yield path, FileUpdate(None, _caught_up(baseline, table, text))
        elif path in texts and texts[path] != (table and table.text):
            yield path, FileUpdate(table.text if table else None, texts[path])


def _would_break(judgement: Judgement, baseline: Baseline, cells: Sequence[Cell]) -> bool:
    """Whether changing these cells of the common file would fail this platform. Column "" is a whole row."""
    own = [finding for finding in judgement.findings if finding.baseline == baseline.path]
    content = {(f.key, c) for f in own if f.verdict in (Verdict.PASS, Verdict.XFAIL) for c in (f.metric, "")}
    results = [result for result in judgement.results if result.feed.baseline == baseline.path]
    is_whole = all(r.ended and r.actual.rows and not r.feed.benchmark.partial for r in results)
    known = {*baseline.rows, *(finding.key for finding in own)}
    return any(cell in content or (is_whole and cell[0] not in known) for cell in cells)


def _caught_up(baseline: Baseline, common: Table, text: str) -> str:
    """A new copy of the common file, plus the base's later changes to it. Git would not merge those in."""
    stale = dict(common.rows)
    changes = {
        key: {
            c: cell for c, cell in cells.items() if c in common.columns and cell != stale.get(key, {}).get(c)
        }
        for key, cells in baseline.rows.items()
        if cells != stale.get(key)
    }
    copy = read_table(baseline.path, text.encode(), common.layout)
    return edit_table(copy, changes, stale.keys() - baseline.rows.keys())


def _cells(baseline: Baseline, table: Table, changes: Sequence[CellUpdate]) -> dict[Key, Cells]:
    rows: dict[Key, Cells] = defaultdict(dict)
    margins: dict[str, str] = {}
    for change in changes:
        finding = change.finding
        rows[finding.key][finding.metric] = change.value
        if finding.expected is not None:
            continue
        described = _description(finding, table.columns)
        rows[finding.key] |= {c: cell for c, cell in described.items() if not baseline.cell(finding.key, c)}
        for metric in () if finding.key in baseline.rows else finding.feed.metrics:
            # A new row gets the column's usual tolerance. Under `auto` it stays blank until it is learnt.
            if (column := metric.tolerance_column) and not metric.settings.has_auto:
                if column not in margins:
                    usual = Counter(row[column] for row in baseline.rows.values() if row.get(column))
                    margins[column] = max(usual, key=usual.__getitem__, default="")
                rows[finding.key][column] = margins[column]
    return rows


def _metric_of(finding: Finding) -> Metric:
    return next(each for each in finding.feed.metrics if each.column == finding.metric)


def _description(finding: Finding, columns: Collection[str]) -> Cells:
    return describing_cells(finding.feed, _metric_of(finding), finding.first.cells, columns)


def _describing_titles(findings: Sequence[Finding]) -> list[str]:
    titles = []
    for finding in findings:
        feed, cells = finding.feed, finding.first.cells
        titles += [column for metric in feed.metrics for column in describing_columns(feed, metric, cells)]
    return list(dict.fromkeys(titles))


def _empty_table(baseline: Baseline, changes: Sequence[CellUpdate]) -> Table:
    feeds = [change.finding.feed for change in changes]
    neighbour, newline = baseline.neighbour, baseline.style.newline
    if neighbour and neighbour.header:
        text = neighbour.text[slice(*neighbour.header)] + newline
    elif feeds[0].benchmark.columns:
        text = ""
    else:
        written = {change.finding.metric for change in changes}
        metrics = (m for feed in feeds for m in feed.metrics if m.column in written)
        titles = dict.fromkeys(title for metric in metrics for title in _titles_of(metric))
        key = feeds[0].benchmark.key
        describing = _describing_titles([change.finding for change in changes])
        describing = [title for title in describing if title not in map(str.casefold, key)]
        text = header_of([*key, *titles, *describing]) + newline
    table = read_table(baseline.path, text.encode(), feeds[0].layout)
    return replace(table, delimiter=neighbour.delimiter) if neighbour else table


def _titles_of(metric: Metric) -> list[str]:
    tolerance = metric.settings.has_auto and metric.settings.tolerance_title(metric.title)
    return [metric.title, tolerance] if tolerance else [metric.title]


def _first_value(baseline: Baseline, column: str) -> str | None:
    return next(filter(None, (cells.get(column) for cells in baseline.rows.values())), None)


def _spelling(finding: Finding, model: str | None) -> str:
    """The actual, formatted like the number `model`. It gets more digits if the rounded value would fail."""
    actual = finding.actual or ""
    if finding.rule.is_status:
        return actual
    number = Decimal(actual)
    if digits := finding.rule.digits:
        spellings = [plain(truncated(number, more)) for more in range(digits, 29)]
    elif model and "e" in model.lower():
        places = decimals_of(model.lower().partition("e")[0])
        spellings = [f"{float(number):.{more}{'e' if 'e' in model else 'E'}}" for more in range(places, 17)]
    elif model:
        spellings = [f"{number:.{more}f}" for more in range(decimals_of(model), decimals_of(actual) + 1)]
        spellings = spellings or [f"{number:.{decimals_of(model)}f}"]
    elif finding.rule.is_auto:
        spellings = [plain(Context(prec=AUTO_DIGITS).plus(number))]
    else:
        spellings = [actual if finding.rule.is_measurement else plain(number)]

    def passes(text: str) -> bool:
        if finding.rule.is_auto and not finding.rule.digits:
            return abs(Decimal(text) - number) <= abs(number).scaleb(1 - AUTO_DIGITS)
        return finding.rule.agree([text, actual]) and all(
            each.rule.compare(text, each.value or "") is Verdict.PASS for each in finding.deciding
        )

    return next(filter(passes, spellings), plain(number))
