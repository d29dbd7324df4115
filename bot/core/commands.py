"""The commands that a comment can give: one table for the parser, the permission check and the help."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.core.spelling import nearest

MAX_COMMANDS_PER_COMMENT = 5


@dataclass(frozen=True)
class Option:
    name: str
    summary: str
    value: str = ""  # The placeholder, if it takes a value.
    read_only: bool = False  # With it, the command writes nothing.
    needs_arguments: bool = False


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
                _PLATFORM,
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
            "explain",
            "Show the rule behind a model's verdict, and its history.",
            writes=False,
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

    @property
    def writes(self) -> bool:
        """Whether its author needs write access. A read-only option, such as `--dry-run`, needs none."""
        read_only = any(option.read_only and option.name in self.options for option in self.command.options)
        return self.command.writes and not read_only


@dataclass(frozen=True)
class Mistake:
    """A line meant for the bot that it cannot act on."""

    problem: Literal["command", "option", "value", "twice", "arguments", "unnamed", "too_many"]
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
    arguments = []
    options: dict[str, str] = {}
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            arguments.append(word)
            continue
        flag, equals, value = word.partition("=")
        option = known.get(flag.lower())
        if option is None:
            return Mistake("option", flag, nearest(flag, known), command)
        value = value if equals or not option.value else next(rest, "")
        if bool(value) != bool(option.value) or value.startswith("--"):
            return Mistake("value", f"--{option.name}", option.value, command)
        if options.setdefault(option.name, value) != value:
            return Mistake("twice", f"--{option.name}")
    for option in command.options:
        if option.needs_arguments and option.name in options and not arguments:
            return Mistake("unnamed", f"--{option.name}")
    if not command.least <= len(arguments) <= command.most:
        return Mistake("arguments", command=command)
    return ParsedCommand(command, tuple(dict.fromkeys(arguments)), options)


def _words(line: str) -> list[str]:
    """Split at spaces and commas, except in quotes. Phones turn `--` into a dash, and quotes curly."""
    # A comma in brackets is part of a name, as in `add_size(2,2)`.
    word = r"(?:\([^\s()]*+\)|\[[^\s\[\]]*+\]|<[^\s<>]*+>|[^\s,])++"
    words = re.findall(rf'`([^`]++)`|["“]([^"“”]++)["”]|({word})', line)
    return [code or quoted or re.sub("^[—–]-?", "--", bare) for code, quoted, bare in words]
