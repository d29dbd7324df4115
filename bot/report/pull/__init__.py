"""The report and the check on a pull request or a merge group."""
