"""Run one agent trace under several policies: in `predict`, and through `route` on stand-ins.

The agents share a few system prompts, and each call adds a tool's output to the last one's prompt.
"""

import argparse
import contextlib
import functools
import json
import random
import statistics
import string
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import Any

Row = dict[str, Any]
MODEL = "Qwen/Qwen3-32B"
ENGINE = ["--model", MODEL, "--hardware", "h200_sxm"]
WORKERS = 4
BLOCK = 64
POLICIES = ["round_robin", "least_loaded", "thompson_nat", "cache_aware", "kv_router", "thompson"]
WITH_EVENTS = ["thompson_nat", "kv_router", "thompson"]


def agent(number: int) -> list[Row]:
    draw = random.Random(number)
    calls = draw.randint(4, 10)
    own = iter(range(10_000 * (number + 1), 10_000 * (number + 2)))
    ids = [100 * (number % 3) + block for block in range(16)]
    rows = []
    for call in range(calls):
        ids = ids + [next(own) for _ in range(draw.randint(4, 12) if call else 64)]
        start = 1200 * (number + draw.random())
        rows.append(
            {
                **({"delay": draw.expovariate(1 / 500)} if call else {"timestamp": start}),
                "session_id": f"agent-{number}",
                "input_length": BLOCK * len(ids),
                "output_length": draw.randint(10, 40),
                "hash_ids": ids,
                "agent_hints": {"prefix_id": f"agent-{number}", "total_requests": calls},
            }
        )
    return rows


@functools.cache
def block_text(hash_id: int) -> str:
    """A word is a token to a stand-in."""
    draw = random.Random(hash_id)
    return "".join(" " + "".join(draw.choices(string.ascii_lowercase, k=3)) for _ in range(BLOCK))


def play(rows: list[Row], port: int, speedup: float) -> list[Row]:
    measured = []
    with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for row in rows:
            time.sleep(row["delay" if "delay" in row else "timestamp"] / 1000 / speedup)
            body = {
                "model": MODEL,
                "prompt": "".join(map(block_text, row["hash_ids"])),
                "max_tokens": row["output_length"],
                "ignore_eos": True,
                "stream": True,
                "stream_options": {"include_usage": True},
                "nvext": {"agent_hints": row["agent_hints"]},
            }
            sent = time.monotonic()
            connection.request("POST", "/v1/completions", json.dumps(body))
            answer = connection.getresponse()  # the router sends the head with the first token
            ttft_ms = 1000 * speedup * (time.monotonic() - sent)
            if answer.status != 200:
                raise RuntimeError(f"a request failed: {answer.read()!r}")
            usage = json.loads(answer.read().split(b"data: ")[-2])["usage"]
            cached = usage["prompt_tokens_details"]["cached_tokens"]
            measured.append({"ttft_ms": ttft_ms, "cached": cached, "all": usage["prompt_tokens"]})
    return measured


@contextlib.contextmanager
def serving(*command: str, lines: int = 1) -> Iterator[list[str]]:
    """Gives the last word of the first lines that it prints."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [*command, "--port", "0"], stdout=subprocess.PIPE, stderr=quiet
    ) as server:
        try:
            assert server.stdout
            yield [server.stdout.readline().decode().split()[-1] for _ in range(lines)]
        finally:
            server.kill()


def live(arguments: argparse.Namespace, policy: str, agents: list[list[Row]]) -> Row:
    serve = [arguments.program, "serve", *ENGINE, "--speedup", str(arguments.speedup)]
    follows = arguments.kv_events and policy in WITH_EVENTS
    if follows:
        serve += ["--kv-events", "tcp://127.0.0.1:0,tcp://127.0.0.1:0"]
    route = [arguments.program, "route", "--router", policy]
    with contextlib.ExitStack() as stack:
        for _ in range(WORKERS):
            words = stack.enter_context(serving(*serve, lines=2 if follows else 1))
            route += ["--kv-events", "=".join(words)] if follows else words
        port = int(stack.enter_context(serving(*route))[0].rsplit(":", 1)[1])
        with ThreadPoolExecutor(len(agents)) as threads:
            plays = threads.map(lambda rows: play(rows, port, arguments.speedup), agents)
            calls = [call for measured in plays for call in measured]
    return {
        "reuse": sum(call["cached"] for call in calls) / sum(call["all"] for call in calls),
        "mean_ttft_ms": statistics.mean(call["ttft_ms"] for call in calls),
    }


def simulated(arguments: argparse.Namespace, policy: str, agents: list[list[Row]]) -> Row:
    settings = [f"traffic.source.block_size={BLOCK}"]
    if not arguments.kv_events and policy in WITH_EVENTS:
        settings += ["router.use_kv_events=false", "router.approximate_cache_policy=lru"]
    command = [arguments.program, "predict", *ENGINE, "--replicas", str(WORKERS)]
    command += ["--router", policy, "--format", "json", *(f"--set={one}" for one in settings)]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as trace:
        trace.writelines(json.dumps(row) + "\n" for rows in agents for row in rows)
        trace.flush()
        summary = json.loads(subprocess.check_output([*command, "--trace", trace.name]))
    return {"reuse": summary["prefix_cache_reused_ratio"], "mean_ttft_ms": summary["mean_ttft_ms"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the servecast to run")
    parser.add_argument("--policies", nargs="+", default=POLICIES)
    parser.add_argument("--agents", type=int, default=40)
    parser.add_argument("--speedup", type=float, default=1)
    parser.add_argument("--kv-events", action="store_true", help="for the policies that use them")
    arguments = parser.parse_args()
    agents = [agent(number) for number in range(arguments.agents)]
    for policy in arguments.policies:
        runs = {run.__name__: run(arguments, policy, agents) for run in (simulated, live)}
        print(json.dumps({"policy": policy, **runs}), flush=True)


if __name__ == "__main__":
    main()
