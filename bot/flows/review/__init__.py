"""Reviews a pull request's results, and publishes its comment and its check."""
