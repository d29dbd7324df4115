"""What `init` and `doctor` read from GitHub."""
