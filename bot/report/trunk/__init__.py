"""What the sweep writes about the default branch."""
