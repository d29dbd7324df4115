"""What ends a command with a message instead of a traceback."""


class Problem(Exception):
    """Something that the person at the terminal must fix."""
