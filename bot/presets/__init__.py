"""Ready-made configurations, written in the public schema."""

from importlib.resources import files

PRESETS = {
    file.name.removesuffix(".yml"): file.read_text(encoding="utf-8")
    for file in files(__name__).iterdir()
    if file.name.endswith(".yml")
}

# What the command line goes by in a checkout that has no config.
DEFAULT_PRESET = "pytorch"
