"""The config file: its keys, how it is loaded, and which baseline a job's name leads to."""
