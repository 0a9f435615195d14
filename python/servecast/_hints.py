"""Adds agent hints to the requests of an OpenAI client."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import itertools
import json
import math
import os
import sys
import threading
import urllib.parse
import uuid
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from servecast._core import Error
from servecast._trie import read_trie

# A client takes any object with a transport's methods, so this imports neither httpx nor httpx2,
# and serves both.
if TYPE_CHECKING:
    from httpx2 import AsyncBaseTransport, BaseTransport, Request, Response

    class _Transport(BaseTransport, AsyncBaseTransport): ...
else:
    _Transport = object

_LEAST = {
    "total_requests": 1,
    "osl": 1,
    "iat": 0,
    "latency_sensitivity": 0,
    "priority": -(2**31),
    "strict_priority": 0,
}
_LEVELS = {
    "osl": {"LOW": 128, "MEDIUM": 512, "HIGH": 2048},
    "iat": {"LOW": 50, "MEDIUM": 250, "HIGH": 750},
}
_HEADERS = {
    "prefix_id": "x-prefix-id",
    "total_requests": "x-prefix-total-requests",
    "osl": "x-prefix-osl",
    "iat": "x-prefix-iat",
    "latency_sensitivity": "x-prefix-latency-sensitivity",
}
# Dynamo answers 400 to any other key of `agent_hints`.
_DYNAMO_HINTS = ("osl", "latency_sensitivity", "priority", "strict_priority")
_LONGEST_PIN_SECONDS = 3600


def _checked_hint(name: str, value: Any) -> Any:
    if name == "prefix_id":
        return str(value)
    if name not in _LEAST:
        raise Error(f"unknown hint {name}; the hints are prefix_id, {', '.join(_LEAST)}")
    if isinstance(value, str):
        value = _LEVELS.get(name, {}).get(value.upper(), value)
    if not isinstance(value, int | float) or not _LEAST[name] <= value < 2**31:
        raise Error(f"{name} takes a number from {_LEAST[name]} to {2**31 - 1}, not {value!r}")
    return float(value) if name == "latency_sensitivity" else int(value)


def _checked(hints: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _checked_hint(name, value) for name, value in hints.items() if value is not None}


@dataclasses.dataclass
class _Conversation:
    path: tuple[str, str]  # its caller's name and its own
    hints: dict[str, Any]
    indices: Iterator[int] = dataclasses.field(default_factory=lambda: itertools.count(1))
    latest_index: int = 1


_current: contextvars.ContextVar[_Conversation | None] = contextvars.ContextVar(
    "servecast_conversation", default=None
)


@contextlib.contextmanager
def conversation(name: str | None = None, **hints: Any) -> Iterator[str]:
    """Mark the calls of the block as one agent's, and give their `prefix_id`. Blocks may nest.

    name: what a prediction trie calls the agent.
    hints: they outrank the transport's and the trie's.
    """
    caller = _current.get()
    path = (caller.path[1], name or "subagent") if caller else ("workflow", name or "agent")
    own = {"prefix_id": uuid.uuid4().hex} | _checked(hints)
    token = _current.set(_Conversation(path, own))
    try:
        yield own["prefix_id"]
    finally:
        _current.reset(token)


def _pin_of(hints: Mapping[str, Any], index: int) -> dict[str, str] | None:
    """For as long as the calls that are to come should take."""
    calls = hints.get("reuse_budget", hints.get("total_requests", 0) - index)
    seconds = min(math.ceil(calls * hints.get("iat", 0) / 1000), _LONGEST_PIN_SECONDS)
    return {"type": "ephemeral", "ttl": f"{seconds}s"} if seconds > 0 else None


def _merged(ours: Any, theirs: Any) -> Any:
    """What the caller wrote into the request stays, and comes first."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return theirs | {key: _merged(value, theirs.get(key)) for key, value in ours.items()}
    if isinstance(ours, list) and isinstance(theirs, list):
        return theirs + ours
    return ours if theirs is None else theirs


def _library_of(request: Request) -> Any:
    return sys.modules[type(request).__module__.partition(".")[0]]


class HintsTransport(_Transport):
    """An httpx or httpx2 transport, sync or async, that adds hints to requests for completions.

    transport: what sends them; by default the library's own.
    trie: a prediction trie's file. What it predicts outranks `hints`, but for a sensitivity.
    carrier: `nvext`; `dynamo`, for the keys that Dynamo takes; or `headers`.
    pin: also ask that the prompt stay cached for the calls to come: on every call, or the first.
    hints: `prefix_id`, `total_requests`, `osl`, `iat`, `latency_sensitivity`, `priority` and
    `strict_priority`.
    """

    def __init__(
        self,
        transport: Any = None,
        *,
        trie: str | os.PathLike[str] | None = None,
        carrier: Literal["nvext", "dynamo", "headers"] = "nvext",
        pin: Literal["always", "first_only"] | None = None,
        **hints: Any,
    ) -> None:
        if carrier not in ("nvext", "dynamo", "headers"):
            raise Error(f"carrier takes nvext, dynamo or headers, not {carrier!r}")
        if pin not in (None, "always", "first_only"):
            raise Error(f"pin takes always or first_only, not {pin!r}")
        if pin and carrier != "nvext":
            raise Error("only the carrier nvext can pin")
        self._inner = transport
        self._trie = None if trie is None else read_trie(trie)
        self._carrier = carrier
        self._pin = pin
        self._fixed = _checked(hints)
        self._check_carried(self._fixed)
        self._outside = _Conversation(("workflow", "agent"), {})
        self._lock = threading.Lock()

    def _check_carried(self, hints: Mapping[str, Any]) -> None:
        if self._carrier == "headers" and hints.keys() & {"priority", "strict_priority"}:
            raise Error("no header carries a priority; use latency_sensitivity, or another carrier")

    def _call_index(self, scope: _Conversation, request: Request) -> int | None:
        """From 1, or None for a call of no conversation."""
        if scope is self._outside and "prefix_id" not in self._fixed:
            return None
        if request.headers.get("x-stainless-retry-count", "0") == "0":  # the openai client's
            scope.latest_index = next(scope.indices)
        return scope.latest_index

    def _hints_for(self, scope: _Conversation, index: int | None) -> dict[str, Any]:
        hints = dict(self._fixed)
        if self._trie and (known := self._trie.find(scope.path, index)):
            if index and "total_requests" not in scope.hints:
                hints["reuse_budget"] = known.remaining_calls
                hints["total_requests"] = index + known.remaining_calls
            predicted = {"osl": known.output_tokens, "iat": known.interarrival_ms}
            hints |= {name: value for name, value in predicted.items() if value > 0}
            if known.latency_sensitivity is not None:
                hints.setdefault("latency_sensitivity", float(known.latency_sensitivity))
        self._check_carried(scope.hints)
        return hints | scope.hints

    def _nvext(self, hints: dict[str, Any], index: int) -> dict[str, Any]:
        if self._carrier == "dynamo":
            return {
                "agent_hints": {name: hints[name] for name in _DYNAMO_HINTS if name in hints},
                "annotations": [f"{name}:{hints[name]}" for name in _HEADERS if name in hints],
            }
        # With all three, a router takes the priority for the toolkit's, which counts down.
        if hints.keys() >= {"prefix_id", "latency_sensitivity", "priority"}:
            nvext: dict[str, Any] = {"annotations": [f"prefix_id:{hints.pop('prefix_id')}"]}
        else:
            nvext = {}
        pins = self._pin == "always" or (self._pin == "first_only" and index == 1)
        if pins and (pin := _pin_of(hints, index)):
            nvext["cache_control"] = pin
        return nvext | {"agent_hints": hints}

    def _with_hints(self, request: Request) -> Request:
        try:
            body = json.loads(request.content)
        except ValueError:
            return request
        if not isinstance(body, dict):
            return request
        scope = _current.get() or self._outside
        with self._lock:
            index = self._call_index(scope, request)
        hints = self._hints_for(scope, index)
        headers, content = request.headers.copy(), request.content
        if self._carrier == "headers":
            for name in _HEADERS.keys() & hints.keys():
                headers.setdefault(_HEADERS[name], urllib.parse.quote(str(hints[name])))
        elif hints:
            content = json.dumps(_merged({"nvext": self._nvext(hints, index or 1)}, body)).encode()
            for framing in ("content-length", "transfer-encoding"):
                headers.pop(framing, None)
        return type(request)(
            "POST", request.url, headers=headers, content=content, extensions=request.extensions
        )

    def _sender(self, request: Request, kind: str) -> Any:
        with self._lock:
            if self._inner is None:
                library = _library_of(request)
                # The pool of OpenAI's client. The library's own would hold back all but 100 calls.
                limits = library.Limits(max_connections=1000, max_keepalive_connections=100)
                self._inner = getattr(library, kind)(limits=limits)
            return self._inner

    @staticmethod
    def _takes_hints(request: Request) -> bool:
        return request.method == "POST" and request.url.path.endswith("/completions")

    def handle_request(self, request: Request) -> Response:
        if self._takes_hints(request):
            request.read()
            request = self._with_hints(request)
        response: Response = self._sender(request, "HTTPTransport").handle_request(request)
        return response

    async def handle_async_request(self, request: Request) -> Response:
        if self._takes_hints(request):
            await request.aread()
            request = self._with_hints(request)
        sender = self._sender(request, "AsyncHTTPTransport")
        response: Response = await sender.handle_async_request(request)
        return response

    def close(self) -> None:
        if self._inner is not None:
            self._inner.close()

    async def aclose(self) -> None:
        if self._inner is not None:
            await self._inner.aclose()

    def __enter__(self) -> HintsTransport:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> HintsTransport:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
