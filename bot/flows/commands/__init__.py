"""What each command does. `answer` reads a comment, checks who may do what, and replies once."""
