"""Replies to commands, and the messages of the commits that they make."""
