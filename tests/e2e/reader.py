"""Someone who types the commands of the docs: their files, their servers and their shell."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

from conftest import ROOT
from operator_tables import SYSTEM, gemms, write_table

DEPLOYMENT = {
    "engine": {
        "model": "Qwen/Qwen3-32B",
        "hardware": "h200_sxm",
        "defaults": "backend",
        "workers": {"aggregated": {"parallelism": {"tensor": 2}}},
    },
    "traffic": {
        "source": {"input_tokens": 1000, "output_tokens": 100},
        "load": {"concurrency": 8},
        "stop": {"requests": 100},
    },
}
# The docs speak of the reader's own files. These examples play them.
OWN_FILES = {
    "aggregated.yaml": ["a.yaml"],
    "benchmark-runs.csv": ["runs.csv", "artifacts/runs.csv"],
    "chat.yaml": ["out/recommendations/0001.yaml"],
    "coding-agents.jsonl": ["plays/1.jsonl"],
    "host-offload.yaml": ["agent.yaml"],
    "prefill-decode.yaml": ["b.yaml"],
    "recommend/goodput.yaml": ["search.yaml"],
    "support-desk.jsonl": ["chat.jsonl", "monday.csv", "tuesday.csv"],
}
SAVED_RUNS = ["monday-run", "tuesday-run", "saved-run", "their-run"]

ADDRESS = r"(?:\w+://)?\b(127\.0\.0\.1|localhost|gpu\d):(\d+)"


def write_tables(root):
    """Made-up operator times that cover Qwen3-32B at TP 2."""
    shapes = [(5120, 5120), (5120, 4096), (25600, 5120), (5120, 12800), (75968, 5120)]
    write_table(root, "gemm_perf", [row for n, k in shapes for row in gemms(0.3, [1, 8], n=n, k=k)])
    heads = {"num_heads": 32, "num_key_value_heads": 4, "head_dim": 128, "kernel_source": "fa3"}
    heads |= {"attn_dtype": "bfloat16", "kv_cache_dtype": "bfloat16", "latency": 0.1}
    cases = [{**heads, "batch_size": size} for size in (1, 2)]
    write_table(root, "context_attention_perf", [{**case, "isl": 1024} for case in cases])
    steps = [{**case, "isl": 1, "step": 1023} for case in cases]
    write_table(root, "generation_attention_perf", steps)
    reduce = {"num_gpus": 2, "kernel_source": "custom_graph", "latency": 0.02}
    sizes = [{**reduce, "message_size": size} for size in (128, 2**24)]
    write_table(root, "custom_allreduce_perf", sizes)
    shutil.copytree(root / "data" / SYSTEM, root / "data" / "b200_sxm")


def write_own_files(servecast):
    folder = servecast.folder
    shutil.copytree(ROOT / "examples", folder / "examples")
    for example, names in OWN_FILES.items():
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "examples" / example, folder / name)
    for name in ("deployment.yaml", "mine.yaml", "serving.yaml"):
        (folder / name).write_text(json.dumps(DEPLOYMENT))
    (folder / "tuned.yaml").write_text("router: {policy: thompson}")
    for name in SAVED_RUNS:
        servecast("predict", "-c", "mine.yaml", "--output-dir", name).check_returncode()
    servecast("profile", "chat.jsonl", "--hints-out", "hints.json").check_returncode()
    write_tables(folder / "systems")
    for age in ("old", "new"):
        shutil.copytree(folder / "systems", folder / age / "systems")
    Path(shutil.make_archive(folder / "tables", "zip", folder, "systems")).rename(
        folder / "aisimulate-0.whl"
    )


def at_own_servers(text, parts):
    """Replaces each address by that of its counterpart among the `parts` of a test's stack."""
    workers = [part for name, part in parts.items() if name.startswith("worker")]
    publishers = {}

    def counterpart(match):
        host, port = match[1], int(match[2])
        if port == 9090:
            return parts["prometheus"]["url"]
        if 8000 <= port <= 9000:
            return workers[host == "gpu2"]["url"]
        worker = publishers.setdefault(match[0], workers[len(publishers) % len(workers)])
        return worker["kv_events"][0]

    return re.sub(f"{ADDRESS}(?:,{ADDRESS})?", counterpart, text)


class Shell:
    def __init__(self, servecast):
        self.folder = servecast.folder
        programs = [servecast.path.parent, Path(sys.executable).parent, os.environ["PATH"]]
        self.variables = {
            "PATH": os.pathsep.join(map(str, programs)),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "HF_HUB_OFFLINE": "1",
            "SERVECAST_DATA": str(servecast.data),
            "XDG_STATE_HOME": str(self.folder / ".state"),
        }

    @contextlib.contextmanager
    def start(self, command):
        with subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, command):
        with self.start(command) as process:
            output, errors = process.communicate(timeout=120)
        assert process.returncode == 0, f"{command}\n{errors}"
        return output

    def serve(self, command):
        """Runs a server until it has answered one request."""
        with self.start(f"exec {command}") as process:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), f"{command}\n{process.stderr.read()}"
            body = json.dumps({"prompt": "Hello", "max_tokens": 1}).encode()
            with urllib.request.urlopen(url + "/v1/completions", body, timeout=30) as answer:
                assert json.load(answer)["usage"]["completion_tokens"] == 1
            process.terminate()
            process.communicate(timeout=60)
