"""Choosing what to write to baselines and flaky lists, and making the new texts."""
