"""Stacks of `servecast up`, on loopback ports of their own choice."""

import contextlib
import json
import os
import shutil
import urllib.parse
import urllib.request

import pytest

MODEL = "Qwen/Qwen3-0.6B"
STAND_INS = ["--model", MODEL, "--hardware", "h200"]


def require(program):
    """In CI a missing program is a failure."""
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")


def status(servecast):
    result = servecast("status", "--state-dir", "stack", "--format", "json")
    return {part["name"]: part for part in json.loads(result.stdout)["parts"]}


@contextlib.contextmanager
def stack(servecast, *args, env=None):
    """Gives the finished `up`, which need not have succeeded."""
    port = [] if "--port" in args else ["--port", 0]
    try:
        yield servecast("up", "--state-dir", "stack", *port, *args, env=env)
    finally:
        servecast("down", "--state-dir", "stack", "--timeout", 2)


def complete(url, prompt, tokens=4, headers=None):
    """Streams a completion, and gives its usage and the worker that answered."""
    body = {"model": MODEL, "prompt": prompt, "max_tokens": tokens, "stream": True}
    body["stream_options"] = {"include_usage": True}
    request = urllib.request.Request(
        url + "/v1/completions", json.dumps(body).encode(), headers or {}
    )
    with urllib.request.urlopen(request, timeout=30) as answer:
        events = answer.read().decode().split("data: ")
        return json.loads(events[-2])["usage"], answer.headers["x-servecast-worker"]


def promql(url, query):
    form = urllib.parse.urlencode({"query": query}).encode()
    with urllib.request.urlopen(url + "/api/v1/query", form, timeout=30) as answer:
        return [float(series["value"][1]) for series in json.load(answer)["data"]["result"]]
