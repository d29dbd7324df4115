"""Setting a project up: what `init` infers, what `doctor` finds, and schemas for editors."""
