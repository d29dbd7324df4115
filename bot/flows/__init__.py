"""The bot's tasks. Each reads from GitHub, lets `core` decide, and writes the outcome."""
