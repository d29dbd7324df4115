"""Reading and editing the flaky lists."""
