"""A stateful stand-in for GitHub, served over HTTP on loopback so that real client code runs against it."""

from bot.sandbox.actions import Artifact, Job, Run, zip_of
from bot.sandbox.hub import Hub
from bot.sandbox.messages import Request
from bot.sandbox.repo import Comment, Issue, Pull, Repo
from bot.sandbox.webhooks import Delivery

__all__ = [
    "Artifact",
    "Comment",
    "Delivery",
    "Hub",
    "Issue",
    "Job",
    "Pull",
    "Repo",
    "Request",
    "Run",
    "zip_of",
]
