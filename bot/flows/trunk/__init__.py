"""Trunk's stored history, and the nightly sweep over it."""
