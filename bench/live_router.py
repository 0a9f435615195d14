"""Measure `servecast route` beside vllm-router and sglang-router, all with `cache_aware`.

Each round starts each router afresh in front of two workers that do no work. The figures are
medians of the rounds. PEERS is a virtual environment with both of the others installed.
"""

import argparse
import contextlib
import ctypes
import json
import random
import socket
import statistics
import string
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import live_load
from live_load import Client

SHORT_WORDS, LONG_WORDS = 40, 3200
STREAMS, CHUNKS = 512, 128


def chat_requests(count: int, words: int, chunks: int = 0, sessions: int = 0) -> Iterator[bytes]:
    """Three quarters of each prompt are one of 32 prefixes. With `chunks` they ask for streams.

    They belong to any `sessions` in turn.
    """
    draw = random.Random(count + words)
    vocabulary = ["".join(draw.choices(string.ascii_lowercase, k=4)) for _ in range(20_000)]
    prefixes = [draw.choices(vocabulary, k=words * 3 // 4) for _ in range(32)]
    requests = []
    for index in range(count):
        session = f"x-session-id: {index % sessions}\r\n" if sessions else ""
        prompt = " ".join(draw.choice(prefixes) + draw.choices(vocabulary, k=words // 4))
        messages = [{"role": "user", "content": prompt}]
        body = {"model": "m", "messages": messages, "stream": chunks > 0, "max_tokens": chunks or 4}
        text = json.dumps(body)
        requests.append(
            f"POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\n{session}"
            f"content-type: application/json\r\ncontent-length: {len(text)}\r\n\r\n{text}".encode()
        )
    return iter(requests)


def cpu_s(pid: int) -> float:
    """User and system time of all its threads."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def await_router(port: int) -> None:
    deadline = time.monotonic() + 60
    while True:
        try:
            Client(port, chat_requests(1, SHORT_WORDS)).run(1)
            return
        except (OSError, RuntimeError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def measure(pid: int, port: int, worker_port: int) -> dict[str, float]:
    def cpu_us(requests: Iterator[bytes], connections: int, ramp_s: float = 0) -> float:
        """For each chunk that arrived, or without streams for each request."""
        client = Client(port, requests)
        before = cpu_s(pid)
        answers = len(client.run(connections, ramp_s))
        return 1e6 * (cpu_s(pid) - before) / (client.events or answers)

    def added_us(count: int, chunks: int) -> float:
        routed, direct = (
            statistics.median(Client(to, chat_requests(count, SHORT_WORDS, chunks)).run(1))
            for to in (port, worker_port)
        )
        return 1e6 * (routed - direct)

    await_router(port)
    cpu_us(chat_requests(1000, SHORT_WORDS), 16)
    return {
        "CPU us, short request": cpu_us(chat_requests(10_000, SHORT_WORDS), 16),
        "added us, median": added_us(2000, 0),
        "added us, first token": added_us(20, 3),
        "CPU us, chunk": cpu_us(chat_requests(STREAMS, SHORT_WORDS, CHUNKS), 256, 1),
        "MB after streaming": resident_mb(pid),
        "CPU us, 16 KB prompt": cpu_us(chat_requests(3000, LONG_WORDS), 16),
    }


def commands(program: str, peers: Path | None, urls: list[str]) -> dict[str, list[str]]:
    found = {"servecast": [program, "route", *urls, "--router", "cache_aware"]}
    if peers:
        flags = ["--host", "127.0.0.1", "--prometheus-host", "127.0.0.1", "--policy", "cache_aware"]
        flags += ["--prometheus-port", str(free_port()), "--worker-urls", *urls, "--log-level"]
        found["vllm-router"] = [str(peers / "bin/vllm-router"), *flags, "warning"]
        sglang = [str(peers / "bin/python"), "-m", "sglang_router.launch_router"]
        found["sglang-router"] = [*sglang, *flags, "warn"]
    return found


def print_table(rounds: dict[str, list[dict[str, float]]]) -> None:
    print(f"{'':24}" + "".join(f"{name:>15}" for name in rounds) + f"{'of the better':>15}")
    for figure in rounds["servecast"][0]:
        medians = [statistics.median(one[figure] for one in runs) for runs in rounds.values()]
        ratio = f"{medians[0] / min(medians[1:]):15.2f}" if medians[1:] else ""
        print(f"{figure:24}" + "".join(f"{median:15.1f}" for median in medians) + ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the servecast to measure")
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    worker = [sys.executable, live_load.__file__]
    rounds: dict[str, list[dict[str, float]]] = {}
    with running(worker) as first, running(worker) as second:
        ports = [int(one.stdout.readline()) for one in (first, second) if one.stdout]
        urls = [f"http://127.0.0.1:{port}" for port in ports]
        for _ in range(arguments.rounds):
            for name, command in commands(arguments.program, arguments.peers, urls).items():
                port = free_port()
                with running([*command, "--port", str(port)]) as router:
                    rounds.setdefault(name, []).append(measure(router.pid, port, ports[0]))
    print_table(rounds)


if __name__ == "__main__":
    main()
