"""Comparing results with baselines: findings, their verdicts and their excuses.

To follow one cell, read `measurements`, `cells`, `evidence`, `weigh`, `trunk` and `findings`, in that order.
"""
