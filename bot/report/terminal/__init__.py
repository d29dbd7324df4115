"""What `check`, `update` and `calibrate` print."""
