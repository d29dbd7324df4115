"""What `init`, `doctor` and `register` write and print."""
