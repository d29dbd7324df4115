"""HTTP requests and responses, and GitHub's error responses."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

Json = dict[str, Any]


@dataclass
class Request:
    """A request, and afterwards the record of what became of it."""

    host: str
    method: str
    path: str
    query: dict[str, str]
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    time: datetime
    status: int | None = None  # None while unanswered, and for good if the connection was dropped
    sent: int = 0


@dataclass
class Response:
    status: int
    body: bytes | memoryview = b""
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case
    # How the body travels, for a download that goes wrong.
    says_length: bool = True  # Otherwise closing the connection ends the body.
    lost_bytes: int = 0  # The connection closes this far before the end.
    seconds_per_byte: float = 0.0
    slow_headers: bool = False


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    content_type = {"content-type": "application/json; charset=utf-8"}
    return Response(status, json.dumps(content).encode(), {**content_type, **(headers or {})})


def redirect(url: str) -> Response:
    return Response(302, headers={"location": url})


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        errors: list[Json] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.errors = errors
        self.headers = headers

    def response(self) -> Response:
        content: Json = {
            "message": self.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(self.status),
        }
        if self.errors:
            content["errors"] = self.errors
        return json_response(content, self.status, self.headers)


def validation_failed(resource: str, message: str) -> ApiError:
    return ApiError(422, "Validation Failed", [{"resource": resource, "code": "custom", "message": message}])
