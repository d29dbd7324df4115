"""Findings and gaps as names, rows, tables and summaries."""
