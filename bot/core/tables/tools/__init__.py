"""For each benchmark tool, the steps that turn its own records into one record for each measurement."""
