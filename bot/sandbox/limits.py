"""Rate limits. Requests are counted, but refused only when a test says so."""

import math
import time
from collections import Counter
from dataclasses import dataclass

from bot.sandbox.auth import Caller
from bot.sandbox.messages import ApiError, Response, json_response

HOURLY = 5000


@dataclass(frozen=True)
class Block:
    until: float
    secondary: bool


class RateLimits:
    def __init__(self) -> None:
        self.blocks: dict[int | None, Block] = {}
        self._used: Counter[tuple[str, int | None, str]] = Counter()
        self._reset = int(time.time()) + 3600

    def spend(self, caller: Caller, resource: str) -> dict[str, str]:
        """Count one request, and return the headers that report the budget."""
        budget = (caller.login, caller.installation, resource)
        self._used[budget] += 1
        used, reset = min(self._used[budget], HOURLY - 1), self._reset
        block = self._block_on(caller)
        if block and not block.secondary:
            used, reset = HOURLY, math.ceil(block.until)
        values = {
            "limit": HOURLY,
            "remaining": HOURLY - used,
            "used": used,
            "reset": reset,
            "resource": resource,
        }
        return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}

    def refusal(self, caller: Caller, resource: str) -> Response | None:
        block = self._block_on(caller)
        if block is None:
            return None
        if block.secondary:
            wait = {"retry-after": str(math.ceil(block.until - time.time()))}
            return ApiError(429, "You have exceeded a secondary rate limit.", headers=wait).response()
        message = f"API rate limit exceeded for installation ID {caller.installation}."
        if resource == "graphql":
            return json_response({"errors": [{"type": "RATE_LIMITED", "message": message}]})
        return ApiError(403, message).response()

    def _block_on(self, caller: Caller) -> Block | None:
        block = self.blocks.get(caller.installation)
        return block if block and block.until > time.time() else None
