"""Compares operator times with AISimulate's, whose tables must have been imported.

usage: operators.py SERVECAST AISIMULATE FOLDER

FOLDER keeps the results; AISimulate is run only where its own are missing.
"""

import json
import subprocess
import sys
from pathlib import Path

# Model, GPU, backend, and the tensor, attention-data, MoE-tensor and expert sizes.
CASES = {
    "llama-8b": ("meta-llama/Meta-Llama-3.1-8B", "h100_sxm", "vllm", (1, 1, 1, 1)),
    "llama-70b": ("nvidia/Llama-3.1-70B-Instruct-FP8", "b200_sxm", "trtllm", (4, 1, 1, 1)),
    "qwen3-32b": ("Qwen/Qwen3-32B-FP8", "h200_sxm", "sglang", (2, 1, 1, 1)),
    "qwen3-235b": ("Qwen/Qwen3-235B-A22B-FP8", "h200_sxm", "trtllm", (4, 1, 1, 4)),
    "gpt-oss": ("openai/gpt-oss-120b", "h200_sxm", "vllm", (2, 1, 2, 1)),
    "minimax": ("MiniMaxAI/MiniMax-M2.5", "b200_sxm", "vllm", (1, 4, 1, 4)),
    "r1-trtllm": ("deepseek-ai/DeepSeek-R1", "b200_sxm", "trtllm", (8, 1, 1, 8)),
    "r1-sglang": ("deepseek-ai/DeepSeek-R1", "h200_sxm", "sglang", (8, 1, 8, 1)),
    "glm-5": ("zai-org/GLM-5-FP8", "b200_sxm", "sglang", (8, 1, 8, 1)),
}
SIZES = ("tensor", "attention_data", "moe_tensor", "moe_expert")
TOLERANCE = 0.05


def write_configuration(name: str, path: Path) -> None:
    model, hardware, backend, sizes = CASES[name]
    worker = {
        "parallelism": dict(zip(SIZES, sizes, strict=True)),
        "kv_cache": {"prefix_caching": False},
    }
    engine = {"model": model, "hardware": hardware, "backend": backend}
    requests = 3 * sizes[1]
    traffic = {
        "source": {"type": "synthetic", "input_tokens": 1500, "output_tokens": 11},
        "load": {"type": "concurrency", "concurrency": requests},
        "stop": {"requests": requests},
    }
    path.write_text(
        json.dumps({"engine": {**engine, "workers": {"aggregated": worker}}, "traffic": traffic})
    )


def predict(command: str, configuration: Path, folder: Path, *flags: str) -> None:
    where = ["-c", str(configuration), "--output-dir", str(folder), "--overwrite"]
    arguments = [command, "predict", *where, "--detail", "time", *flags]
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)


def operator_times(folder: Path) -> dict[str, float]:
    phases = json.loads((folder / "prediction.json").read_text())["performance_diagnostics"]
    return {
        one["name"]: one["latency_ms"] for phase in phases["phases"] for one in phase["operations"]
    }


def compare(name: str, ours: dict[str, float], theirs: dict[str, float]) -> None:
    errors = {key: ours[key] / ms - 1 for key, ms in theirs.items() if ms > 0 and key in ours}
    close = [abs(error) for error in errors.values() if abs(error) <= TOLERANCE]
    print(f"{name}: {len(close)} of {len(errors)} within 5%, the worst by {max(close):.1%}")
    for key, error in errors.items():
        if abs(error) > TOLERANCE:
            print(f"  {error:+7.1%}  {key}")
    if missing := [key for key, ms in theirs.items() if ms > 0 and key not in ours]:
        print(f"  only AISimulate has {', '.join(missing)}")


def main(servecast: str, aisimulate: str, results: str) -> None:
    for name in CASES:
        folder = Path(results) / name
        folder.mkdir(parents=True, exist_ok=True)
        configuration = folder / "config.yaml"
        write_configuration(name, configuration)
        if not (folder / "theirs" / "prediction.json").exists():
            predict(aisimulate, configuration, folder / "theirs")
        settings = ("--set", "engine.estimation_mode=op_level", "--set", "engine.rules=aisimulate")
        predict(servecast, configuration, folder / "ours", *settings)
        compare(name, operator_times(folder / "ours"), operator_times(folder / "theirs"))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
