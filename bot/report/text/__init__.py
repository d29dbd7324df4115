"""Markdown, YAML, numbers and page layout, for every other folder."""
