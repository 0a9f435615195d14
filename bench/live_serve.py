"""Measure `servecast serve` beside live_floor.c: tokens per CPU second, and how late they are.

Both send a token every 20 ms, and live_client.c times each. The figures are medians of the rounds.
"""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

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
router: {policy: round_robin, session_affinity: {ttl_seconds: 300}}
"""

Figures = dict[str, float]


def compile_c(name: str, folder: str) -> str:
    program = f"{folder}/{name}"
    subprocess.run(["cc", "-O2", "-o", program, Path(__file__).with_name(f"{name}.c")], check=True)
    return program


def stream(server: list[str], client: str, streams: int, connections: int, workers: int) -> Figures:
    """Starts the server afresh. A session for each worker tells the client who serves a stream."""
    requests = b"\0".join(chat_requests(streams, SHORT_WORDS, CHUNKS, workers))
    with running(server) as process:
        assert process.stdout
        port = int(process.stdout.readline().rsplit(b":", 1)[1])
        before = cpu_s(process.pid)
        command = [client, str(port), str(connections), str(workers)]
        times = subprocess.run(command, input=requests, stdout=subprocess.PIPE, check=True).stdout
        spent_s, memory = cpu_s(process.pid) - before, resident_mb(process.pid)
    numbers = [float(number) for number in times.split()]
    received, read = sorted(numbers[::2]), sorted(numbers[1::2])
    return {
        "tokens per CPU second": len(received) / spent_s,
        "ms late, p50": received[len(received) // 2],
        "ms late, p99": received[len(received) * 99 // 100],
        "ms late, most": received[-1],
        "ms late when read, p99": read[len(read) * 99 // 100],
        "MB resident": memory,
    }


def print_table(title: str, rounds: dict[str, list[Figures]]) -> None:
    print(f"\n{title:24}" + "".join(f"{name:>20}" for name in rounds))
    for figure in rounds["floor"][0]:
        medians = (statistics.median(one[figure] for one in runs) for runs in rounds.values())
        print(f"{figure:24}" + "".join(f"{median:20,.1f}" for median in medians))
    p99s = ([one["ms late, p99"] for one in runs] for runs in rounds.values())
    print(f"{'range of p99':24}" + "".join(f"{f'{min(p):.1f}-{max(p):.1f}':>20}" for p in p99s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the servecast to measure")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder:
        floor, client = compile_c("live_floor", folder), compile_c("live_client", folder)
        config = Path(folder, "deployment.yaml")
        config.write_text(DEPLOYMENT)
        serve = [arguments.program, "serve", "-c", str(config), "--served-model-name", "m"]
        serve += ["--port", "0", "--replicas"]
        for connections, fleets in ((STREAMS // 2, [1]), (MANY_STREAMS, [8, 1])):
            servers = {"floor": ([floor], 0)}
            servers |= {f"serve, {size} worker(s)": ([*serve, str(size)], size) for size in fleets}
            rounds: dict[str, list[Figures]] = {name: [] for name in servers}
            for _ in range(arguments.rounds):
                for name, (server, workers) in servers.items():
                    figures = stream(server, client, 2 * connections, connections, workers)
                    rounds[name].append(figures)
            print_table(f"{connections:,} streams", rounds)


if __name__ == "__main__":
    main()
