"""From a pull request to its comment and its check."""
