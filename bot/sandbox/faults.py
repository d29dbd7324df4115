"""Failures and interruptions that a test arranges around requests."""

import random
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar
from urllib.parse import unquote_plus, urlencode

from bot.sandbox.messages import ApiError, Request, Response

Effect = TypeVar("Effect")
Callback = Callable[[], object]
Damage = Callable[[Response], Response]
# What a cut body's Content-Length says: the whole length, the length that is sent, or nothing.
Length = Literal["whole", "sent", "none"]


def cut(lost_bytes: int, length: Length) -> Damage:
    if length == "sent":
        return lambda response: replace(response, body=response.body[:-lost_bytes])
    return lambda response: replace(response, lost_bytes=lost_bytes, says_length=length == "whole")


def stall(seconds_per_byte: float, in_headers: bool = False) -> Damage:
    return lambda response: replace(response, seconds_per_byte=seconds_per_byte, slow_headers=in_headers)


@dataclass(frozen=True)
class Fault:
    error: ApiError | None  # None drops the connection
    after: bool = False


@dataclass
class Rule(Generic[Effect]):
    method: str
    path_regex: str
    body_contains: str | bytes | None
    effect: Effect
    times: int | None = 1

    def matches(self, request: Request) -> bool:
        if self.times == 0 or self.method.upper() != request.method:
            return False
        needle = self.body_contains or b""
        if (needle.encode() if isinstance(needle, str) else needle) not in request.body:
            return False
        # The bare path is tried too, so that `$` can mark its end.
        targets = (request.path, f"{request.path}?{unquote_plus(urlencode(request.query))}")
        return any(re.search(self.path_regex, target) for target in targets)

    def spend(self) -> Effect:
        if self.times is not None:
            self.times -= 1
        return self.effect


class Faults:
    def __init__(self, lock: AbstractContextManager[object]) -> None:
        self._lock = lock
        self.failures: list[Rule[Fault]] = []
        self.before: list[Rule[Callback]] = []
        self.after: list[Rule[Callback]] = []
        self.damages: list[Rule[Damage]] = []
        self.chaos_rate = self.damage_rate = 0.0
        self.damaged_by_chance = 0
        self.dice = random.Random()

    def around(self, request: Request, handle: Callable[[Request], Response]) -> Response | None:
        """Answer a request by way of whatever was arranged for it."""
        self._call_back(self.before, request)
        fault = self._fault_for(request)
        if fault is None or fault.after:
            response = handle(request)
            self._call_back(self.after, request)
            if fault is None:
                return response
        return fault.error.response() if fault.error else None

    def damaged(self, request: Request, response: Response) -> Response:
        """A download as it arrives."""
        if response.status not in (200, 206):
            return response
        with self._lock:
            for rule in self.damages:
                if rule.matches(request):
                    return rule.spend()(response)
            if self.damage_rate and self.dice.random() < self.damage_rate:
                self.damaged_by_chance += 1
                lost = self.dice.randint(1, 40)
                kinds = [cut(lost, "whole"), cut(lost, "none"), stall(3_600), stall(3_600, in_headers=True)]
                # Only a range says how long it should be, apart from its Content-Length.
                return self.dice.choice(kinds + [cut(lost, "sent")] * (response.status == 206))(response)
        return response

    def _call_back(self, rules: list[Rule[Callback]], request: Request) -> None:
        with self._lock:
            callbacks = [rule.spend() for rule in rules if rule.matches(request)]
        for callback in callbacks:
            callback()

    def _fault_for(self, request: Request) -> Fault | None:
        with self._lock:
            for rule in self.failures:
                if rule.matches(request):
                    return rule.spend()
            if self.dice.random() < self.chaos_rate:
                writes = request.method not in ("GET", "HEAD")
                return Fault(ApiError(502, "Server Error"), after=writes and self.dice.random() < 0.5)
        return None
