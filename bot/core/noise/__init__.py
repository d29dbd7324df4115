"""Learning values and tolerances from a series of runs, for `tolerance: auto`."""
