"""Values as YAML on one line."""

import json
import re

_NOT_TEXT = ("true", "false", "null")


def scalar(text: str) -> str:
    """The text, in quotes unless it is safe without them."""
    if re.fullmatch(r"[A-Za-z_][\w./-]*|\d+%|0", text, re.ASCII) and text.lower() not in _NOT_TEXT:
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def inline(value: object) -> str:
    """A value, a list or a map in flow style."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{scalar(key)}: {inline(item)}' for key, item in value.items())}}}"
    return scalar(str(value))
