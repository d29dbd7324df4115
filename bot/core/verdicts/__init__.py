"""Comparing results with baselines: findings, their verdicts and their excuses.

To follow one cell, start at `judge_baseline`. Then read `rules`, `measurements`, `cells`, `evidence`,
`weigh`, `trunk`, `unsure` and `findings`, in that order.
"""
