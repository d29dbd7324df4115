"""Measuring again: what needs another measurement, and which jobs start for it."""
