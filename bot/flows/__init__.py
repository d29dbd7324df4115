"""Short stories that read GitHub, ask the rules, and write the outcome."""
