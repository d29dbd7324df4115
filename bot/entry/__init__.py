"""The ways in: the command line, the webhook server and the Actions step."""
