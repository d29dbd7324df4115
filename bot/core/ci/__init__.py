"""Runs, jobs and pull requests as values: which jobs count, and what results or gaps they left."""
