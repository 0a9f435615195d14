"""Compare every routing policy over five seeds, and print the figures of docs/routing.md.

It needs two public traces: Mooncake's conversation_trace.jsonl, and Weka plays, one to a line.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from run import executable

POLICIES = [
    "round_robin",
    "random",
    "power_of_two",
    "least_loaded",
    "cache_aware",
    "kv_router",
    "thompson_nat",
    "thompson",
]
SEEDS = range(1, 6)
PLAYS = 32
SLOW_WORKER = {"faults": [{"worker": 0, "at_seconds": 0, "slowdown": 3}]}
COLUMNS = {
    "prefix_cache_reused_ratio": ("Reuse", ".3f"),
    "mean_ttft_ms": ("Mean TTFT", ",.0f"),
    "mean_e2e_latency_ms": ("Mean E2E", ",.0f"),
    "p99_e2e_latency_ms": ("p99 E2E", ",.0f"),
}

Document = dict[str, Any]


def engine(model: str, hardware: str, context: int, worker: Document) -> Document:
    """With all that `recommend` would search pinned, so that it tunes only the router."""
    scheduler = {"max_batched_tokens": 8192, "max_sequences": 256}
    return {
        "model": model,
        "hardware": hardware,
        "backend": "vllm",
        "context_length": context,
        "workers": {"aggregated": {"scheduler": scheduler, **worker}},
    }


def layout(tensor: int, moe_expert: int) -> Document:
    sizes = {"tensor": tensor, "pipeline": 1, "attention_data": 1, "moe_tensor": 1}
    return {"parallelism": {"replicas": 8, **sizes, "moe_expert": moe_expert}}


def chat(trace: Path) -> Document:
    worker = {
        **layout(1, 1),
        "timing": {"type": "polynomial"},
        "kv_cache": {"capacity": {"type": "fixed", "blocks": 16384}},
    }
    return {
        "engine": engine("meta-llama/Meta-Llama-3.1-8B", "h100_sxm", 131072, worker),
        "traffic": {
            "source": {"type": "trace", "format": "mooncake", "paths": [str(trace)]},
            "load": {"type": "trace_timestamps"},
            "stop": {"max_virtual_time_seconds": 670},
        },
    }


def agents(trace: Path) -> Document:
    return {
        "engine": engine("Qwen/Qwen3-Coder-480B-A35B-Instruct", "b200_sxm", 2**20, layout(8, 8)),
        "traffic": {
            "source": {"type": "trace", "format": "weka", "paths": [str(trace)]},
            "load": {"type": "trace_timestamps", "agentic_lanes": 16},
        },
    }


class Comparison:
    def __init__(self, command: str, folder: Path) -> None:
        self.command = command
        self.folder = folder

    def run(self, *words: str) -> Any:
        line = [self.command, *words, "--overwrite", "--format", "json"]
        done = subprocess.run(line, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(line)} failed:\n{done.stderr}")
        return json.loads(done.stdout)

    def save(self, document: Document) -> str:
        (self.folder / "run.yaml").write_text(json.dumps(document))
        return "run.yaml"

    def print_row(self, name: str, config: str, *flags: str) -> None:
        seeds = [["--set", f"router.seed={seed}"] for seed in SEEDS]
        runs = [
            self.run("predict", "-c", config, *flags, *seed)
            for seed in ([[]] if name == "`round_robin`" else seeds)
        ]
        cells = [
            format(statistics.mean(run[key] for run in runs), form)
            for key, (_, form) in COLUMNS.items()
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    def tune_kv_router(self, scenario: Document) -> str:
        """The configuration with the lowest mean TTFT, of all in `recommend`'s space."""
        search = {
            "router": {"policy": "kv_router"},
            "optimization": {"target": "ttft", "constraints": {"max_candidate_gpus": 64}},
            "optimizer": {"algorithm": "exhaustive"},
        }
        self.run("recommend", "-c", self.save(scenario | search), "--output-dir", "found")
        return "found/recommendations/0001.yaml"

    def print_table(self, title: str, scenario: Document) -> None:
        titles = [name for name, _ in COLUMNS.values()]
        print(f"\n| {title} | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
        for policy in POLICIES:
            self.print_row(f"`{policy}`", self.save(scenario), "--router", policy)
            if policy == "kv_router":
                self.print_row("`kv_router`, tuned", self.tune_kv_router(scenario))
        for policy in POLICIES[-2:]:
            flags = ["--router", policy, "--set", "router.hints=oracle"]
            self.print_row(f"`{policy}`, oracle hints", self.save(scenario), *flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=executable)
    parser.add_argument("mooncake", type=Path)
    parser.add_argument("weka", type=Path, help=f"of which the first {PLAYS} plays are replayed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, options.weka.open() as corpus:
        plays = Path(folder, "plays.jsonl")
        plays.write_text("".join(itertools.islice(corpus, PLAYS)))
        comparison = Comparison(options.command, Path(folder))
        for name, scenario in ("Chat", chat(options.mooncake.resolve())), ("Agents", agents(plays)):
            comparison.print_table(name, scenario)
            comparison.print_table(f"{name}, a slow worker", scenario | SLOW_WORKER)


if __name__ == "__main__":
    main()
