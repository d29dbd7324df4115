"""The REST API, one module for each kind of resource. Importing a module registers its routes."""

from bot.sandbox.rest import actions, apps, checks, commits, git_data, issues, pulls, repos  # noqa: F401
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.router import serve

__all__ = ["Call", "serve"]
