"""The rules, as pure functions of values: no network, files, clock or environment."""
