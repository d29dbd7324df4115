"""Comparing results with baselines: findings, their verdicts and their excuses."""
