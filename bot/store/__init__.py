"""What the bot remembers, on SQLite or PostgreSQL."""
