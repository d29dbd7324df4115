"""Getting a job's results, or the cause of their absence."""
