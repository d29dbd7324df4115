"""The webhook server and its background workers."""
