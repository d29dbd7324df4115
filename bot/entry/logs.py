"""Logging: one line for each thing that happens, with secrets removed."""

import logging
import re
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_SECRETS = re.compile(
    r"""
    \b(?:gh[pousr]_|github_pat_|eyJ)[\w.-]{8,}                       # tokens and JWTs
    | -----BEGIN[ A-Z]*KEY-----.*?(?:-----END[ A-Z]*KEY-----|\Z)
    | (?<=[?&])(?:sig|signature|token|jwt|password|x-amz-[\w-]+)=[^\s&"']+  # signed links
    | (?<=://)[^\s/@:]+:[^\s/@]+(?=@)                                # passwords in URLs
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def redacted(text: str) -> str:
    return _SECRETS.sub("[redacted]", text)


def _redact(_logger: WrappedLogger, _method: str, line: EventDict) -> EventDict:
    return {key: redacted(value) if isinstance(value, str) else value for key, value in line.items()}


def configure(*, as_json: bool, level: int = logging.INFO) -> None:
    """Sends logs to stderr. Libraries' logs use the same handler, so they are redacted too."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    plain = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _redact,
                structlog.processors.JSONRenderer() if as_json else plain,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("bot").setLevel(level)
    for name in ("github", "dbos"):
        # These install a handler of their own, unless they have one.
        library = logging.getLogger(name)
        library.handlers, library.propagate = [logging.NullHandler()], True
