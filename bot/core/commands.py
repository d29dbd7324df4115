"""The commands that a comment can give: one table for the parser, the permission check and the help."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.core.spelling import nearest

MAX_COMMANDS_PER_COMMENT = 5
MAX_TEXT_CHARACTERS = 1_000
# For people without write access.
COMMANDS_PER_MINUTE = 5
# Without a limit, a run that never gets a runner would keep a command waiting for weeks.
LONGEST_WAIT_DAYS = 3


class Takes(Enum):
    """What follows an option that has a value."""

    WORD = auto()
    WORD_EACH_TIME = auto()  # The option may be repeated.
    WORDS = auto()  # All of them, up to the next option.
    TEXT = auto()  # A sentence: in quotes, or else up to the next option.


@dataclass(frozen=True)
class Option:
    name: str
    summary: str
    value: str = ""  # The placeholder, if it takes a value.
    read_only: bool = False  # With it, the command writes nothing.
    needs_arguments: bool = False
    takes: Takes = Takes.WORD
    not_with: str = ""  # Another option.


@dataclass(frozen=True)
class Command:
    """One command that the bot knows. It takes from `least` to `most` arguments."""

    name: str
    summary: str
    writes: bool  # No default: a new command must say whether it needs write access.
    argument: str = ""
    least: int = 0
    most: int = 0
    options: tuple[Option, ...] = ()
    commits: bool = False

    @property
    def usage(self) -> str:
        """The command as the help shows it, such as `flaky MODEL…`."""
        argument = self.argument + ("…" if self.most > 1 else "")
        return f"{self.name} {argument if self.least or not argument else f'[{argument}]'}".strip()


_PLATFORM = Option("platform", "only on this platform", "P")
_MANY = 500

COMMANDS = {
    command.name: command
    for command in (
        Command(
            "update-expected",
            "Commit the changes that this pull request caused, or only those of the named models.",
            writes=True,
            commits=True,
            argument="MODEL",
            most=_MANY,
            options=(
                Option("except", "leave out these models", "MODEL…", takes=Takes.WORDS),
                Option("metric", "only this metric", "M", takes=Takes.WORD_EACH_TIME, not_with="remove"),
                _PLATFORM,
                Option("reason", "say why, in the commit message", "TEXT", takes=Takes.TEXT),
                Option(
                    "all", "also record changes that trunk shares; on the health issue, all that it lists"
                ),
                Option("now", "do not wait for jobs that are still running"),
                Option(
                    "remove", "delete the rows of named models that no longer report", needs_arguments=True
                ),
                Option("dry-run", "reply with the patch and commit nothing (open to anyone)", read_only=True),
            ),
        ),
        Command(
            "undo",
            "Take back the bot's last commit on this pull request, except for cells edited since.",
            writes=True,
            commits=True,
        ),
        Command(
            "flaky",
            "List models as flaky where they have findings now.",
            writes=True,
            commits=True,
            argument="MODEL",
            least=1,
            most=_MANY,
            options=(_PLATFORM, Option("issue", "link the issue that tracks the flake", "URL")),
        ),
        Command(
            "unflaky",
            "Take models off the flaky list.",
            writes=True,
            commits=True,
            argument="MODEL",
            least=1,
            most=_MANY,
            options=(_PLATFORM,),
        ),
        Command("rerun", "Run again the jobs that left gaps or findings.", writes=True),
        Command(
            "run", "Start a workflow that the config names.", writes=True, argument="NAME", least=1, most=1
        ),
        Command(
            "skip",
            "Go without a workflow that was cancelled, for this commit. Measured failures still block.",
            writes=True,
            argument="WORKFLOW",
            least=1,
            most=1,
        ),
        Command(
            "explain",
            "Show the rule behind a model's verdict, and its history.",
            writes=False,
            argument="MODEL",
            least=1,
            most=1,
        ),
        Command(
            "bisect",
            "On the health issue: run past commits until the one behind a model's regression is found.",
            writes=True,
            argument="MODEL",
            least=1,
            most=1,
        ),
        Command("sweep", "Sweep the default branch now. It works on any issue or pull request.", writes=True),
        Command("refresh", "Rebuild the report.", writes=False),
        Command("help", "List these commands.", writes=False),
    )
}


@dataclass(frozen=True)
class ParsedCommand:
    command: Command
    arguments: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Options with several values.

    @property
    def writes(self) -> bool:
        """Whether its author needs write access. A read-only option, such as `--dry-run`, needs none."""
        read_only = any(option.read_only and option.name in self.options for option in self.command.options)
        return self.command.writes and not read_only


@dataclass(frozen=True)
class Mistake:
    """A line meant for the bot that it cannot act on."""

    problem: Literal[
        "command", "option", "value", "twice", "arguments", "unnamed", "too_many", "clash", "long"
    ]
    word: str = ""
    suggestion: str | None = None
    command: Command | None = None


def parse_commands(body: str, slug: str) -> list[ParsedCommand | Mistake]:
    """The commands in a comment, or what is wrong with each. `slug` is the bot's name on GitHub."""
    address = re.compile(
        rf"(?:@bot|@{re.escape(slug)}(?:\[bot\])?|/bot)(?:[,:]?\s+|[,:]?$)|/(?=update-expected(?![\w-]))",
        re.IGNORECASE,
    )
    lines = [line[match.end() :] for line in _plain_lines(body) if (match := address.match(line))]
    if len(set(lines)) > MAX_COMMANDS_PER_COMMENT:
        return [Mistake("too_many")]
    return [_parse_line(line) for line in dict.fromkeys(lines)]


@cache
def _markdown() -> MarkdownIt:
    # Emphasis and links stay off: a model may be called `__init__`.
    blocks = ["blockquote", "code", "fence", "html_block", "list", "heading", "hr"]
    return MarkdownIt("zero", {"html": True}).enable([*blocks, "backticks", "html_inline", "newline"])


def _plain_lines(body: str) -> Iterator[str]:
    """Lines of plain paragraphs, which leaves out quotes, code, bullets and hidden HTML."""
    if not re.search(r"(?:^|[\r\n])[^\S\r\n]*+[@/]", body):
        return
    # Markdown would read the lines below `<img>` or `</details>` as HTML, and hide a command there.
    body = re.sub(r"(?mi)^(?=<img\b|</details>)", ".", body)
    quotes, bullet_line = 0, None
    for opening, inline in pairwise(_markdown().parse(body)):
        if opening.tag == "blockquote":
            quotes += opening.nesting
        elif opening.type == "list_item_open":
            bullet_line = opening.map and opening.map[0]
        elif opening.type == "paragraph_open" and not quotes:
            text = "".join(map(_as_typed, inline.children or ()))
            # Markdown counts a line straight below a list as part of its last item.
            after_bullet = opening.map is not None and opening.map[0] == bullet_line
            lines = map(str.strip, text.split("\n")[after_bullet:])
            yield from (line.replace("\0", " ").rstrip() for line in lines if not line.startswith("\0"))


def _as_typed(token: Token) -> str:
    """The token's text. HTML tags stay, since `gemm<half>` is a name. Comments and `<br>` become NUL."""
    if token.type == "html_inline":
        return "\0" if re.match(r"(?i)<!--|<br\s*/?>", token.content) else " ".join(token.content.split())
    if token.type == "code_inline":
        return f"`{token.content}`"
    return "\n" if token.type in ("softbreak", "hardbreak") else token.content


def _parse_line(line: str) -> ParsedCommand | Mistake:
    name, *words = _words(line) or ["help"]
    name = name.lower().rstrip(".!")
    if name not in COMMANDS:
        return Mistake(
            "command", name, nearest("-".join([name, *words[:1]]), COMMANDS, 0.9) or nearest(name, COMMANDS)
        )
    command = COMMANDS[name]
    known = {f"--{option.name}": option for option in command.options}
    arguments: list[str] = []
    options: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    names = arguments  # Where a plain word goes.
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            names.append(word)
            continue
        flag, equals, value = word.partition("=")
        option = known.get(flag.lower())
        if option is None:
            return Mistake("option", flag, nearest(flag, known), command)
        value = value if equals or not option.value else next(rest, "")
        if bool(value) != bool(option.value) or value.startswith("--"):
            return Mistake("value", f"--{option.name}", option.value, command)
        if option.takes in (Takes.WORDS, Takes.WORD_EACH_TIME):
            lists.setdefault(option.name, []).append(value)
        elif options.setdefault(option.name, value) != value:
            return Mistake("twice", f"--{option.name}")
        names = lists[option.name] if option.takes is Takes.WORDS else arguments
    distinct = {name: tuple(dict.fromkeys(values)) for name, values in lists.items()}
    parsed = ParsedCommand(command, tuple(dict.fromkeys(arguments)), options, distinct)
    return _mistake_in(parsed) or parsed


def _mistake_in(parsed: ParsedCommand) -> Mistake | None:
    command, given = parsed.command, {*parsed.options, *parsed.lists}
    for option in (option for option in command.options if option.name in given):
        if option.needs_arguments and not parsed.arguments:
            return Mistake("unnamed", f"--{option.name}")
        if option.not_with in given:
            return Mistake("clash", f"--{option.name}", f"--{option.not_with}")
        if option.takes is Takes.TEXT and len(parsed.options[option.name]) > MAX_TEXT_CHARACTERS:
            return Mistake("long", f"--{option.name}")
    fits = command.least <= len(parsed.arguments) <= command.most
    return None if fits else Mistake("arguments", command=command)


def _words(line: str) -> list[str]:
    """Split at spaces and commas, except in quotes. Phones turn `--` into a dash, and quotes curly."""
    # A comma in brackets is part of a name, as in `add_size(2,2)`.
    word = r"(?:\([^\s()]*+\)|\[[^\s\[\]]*+\]|<[^\s<>]*+>|[^\s,])++"
    dashes = "(?:--|[—–]-?)"
    with_text = "|".join(o.name for c in COMMANDS.values() for o in c.options if o.takes is Takes.TEXT)
    in_quotes = r"""["“][^"“”]*+["”](?!\S)|['‘][^'‘’]*+['’](?!\S)"""
    to_next_option = rf"(?:(?!{dashes}\w)\S++\s*+)++"
    text = rf"{dashes}((?i:{with_text}))(?:=\s*+|\s++)(?:({in_quotes})|({to_next_option}))"
    return [
        f"--{option}={(quoted_text[1:-1] or bare_text).strip()}"
        if option
        else code or quoted or re.sub(f"^{dashes}", "--", bare)
        for option, quoted_text, bare_text, code, quoted, bare in re.findall(
            rf'{text}|`([^`]++)`|["“]([^"“”]++)["”]|({word})', line
        )
    ]
