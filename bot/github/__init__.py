"""GitHub and the result buckets, as values in and out. No rules live here."""
