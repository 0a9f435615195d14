"""Measure `servecast serve`: its tokens per CPU second beside live_floor.c, and how late they are.

Both send a token every 20 ms. The figures are medians of the rounds.
"""

import argparse
import contextlib
import re
import resource
import statistics
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from live_load import Client
from live_router import CHUNKS, SHORT_WORDS, STREAMS, chat_requests, cpu_s, resident_mb, running

MANY_STREAMS = 1000
DEPLOYMENT = """
engine:
  model: meta-llama/Meta-Llama-3.1-8B
  hardware: h200_sxm
  workers:
    aggregated:
      scheduler: {max_sequences: 1024}
      timing: {type: fixed, prefill_ms: 0, decode_ms: 20}
"""


@contextlib.contextmanager
def listening(command: list[str]) -> Iterator[tuple[int, int]]:
    """Its process id and its port."""
    with running(command) as server:
        assert server.stdout
        yield server.pid, int(server.stdout.readline().rsplit(b":", 1)[1])


def tokens_per_cpu_s(pid: int, port: int) -> float:
    before = cpu_s(pid)
    Client(port, chat_requests(STREAMS, SHORT_WORDS, CHUNKS)).run(256, 1)
    return STREAMS * CHUNKS / (cpu_s(pid) - before)


def lateness(pid: int, port: int) -> dict[str, float]:
    """By the server's own histogram, as a client in Python falls behind so many streams."""
    Client(port, chat_requests(2 * MANY_STREAMS, SHORT_WORDS, CHUNKS)).run(MANY_STREAMS, 1)
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        lines = re.findall(
            r"^servecast_serve_lateness_seconds_(\S+) (\S+)", page.read().decode(), re.M
        )
    series = {name: float(value) for name, value in lines}
    return {
        "mean ms until a pass's last token is sent": 1000 * series["sum"] / series["count"],
        "% of passes sent within 10 ms": 100 * series['bucket{le="0.01"}'] / series["count"],
        "% of passes sent within 20 ms": 100 * series['bucket{le="0.02"}'] / series["count"],
        "MB resident": resident_mb(pid),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the servecast to measure")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    rounds: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        floor, config = f"{folder}/floor", Path(folder, "deployment.yaml")
        config.write_text(DEPLOYMENT)
        source = Path(__file__).with_name("live_floor.c")
        subprocess.run(["cc", "-O2", "-o", floor, source], check=True)
        serve = [arguments.program, "serve", "-c", str(config), "--served-model-name", "m"]
        serve += ["--port", "0"]
        for _ in range(arguments.rounds):
            with listening([floor]) as server:
                least = tokens_per_cpu_s(*server)
            with listening(serve) as server:
                ours = tokens_per_cpu_s(*server)
            with listening(serve) as server:
                speed = {"tokens per CPU second": ours, "of the floor's": ours / least}
                rounds.append(speed | lateness(*server))
    for figure in rounds[0]:
        print(f"{figure:44}{statistics.median(one[figure] for one in rounds):12,.2f}")


if __name__ == "__main__":
    main()
