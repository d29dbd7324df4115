"""Reading result and baseline files, and editing a CSV in place."""
