"""The nightly sweep's rules: each cell's history on trunk, what to propose and what to report."""
