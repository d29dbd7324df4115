"""baseline-bot: benchmark baselines, kept true from the pull request."""
