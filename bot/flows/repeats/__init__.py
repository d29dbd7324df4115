"""Starts jobs: repeats, and runs of past commits."""
