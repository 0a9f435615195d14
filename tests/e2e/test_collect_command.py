import importlib.util
import json

import pyarrow.parquet
import pytest

TINY_MOE = {
    "architectures": ["MixtralForCausalLM"],
    "num_hidden_layers": 2,
    "hidden_size": 256,
    "intermediate_size": 256,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_local_experts": 4,
    "num_experts_per_tok": 2,
    "vocab_size": 512,
    "max_position_embeddings": 4096,
}


@pytest.fixture
def collect(servecast, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(TINY_MOE))
    model = ["--model", "config.json", "--hardware", "h200", "--tp", 2, "--max-tokens", 2]
    return lambda *flags: servecast("collect", *model, "--output-dir", "tree", *flags)


def test_a_dry_run_counts_the_cases_and_writes_nothing(collect, tmp_path):
    done = collect("--dry-run", "--ops", "gemm,moe")
    # Attention's two, the router and the output head; the last has the shape of the first.
    assert done.stdout.split()[-4:] == ["gemm_perf", "6", "moe_perf", "2"]
    assert not (tmp_path / "tree").exists()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_every_operator_runs_on_the_cpu(collect, tmp_path):
    done = collect("--device", "cpu")
    assert done.returncode == 0, done.stdout + done.stderr
    tables = sorted((tmp_path / "tree" / "data" / "cpu").glob("*/torch/*/*.parquet"))
    assert len(tables) == 5
    for table in tables:
        rows = pyarrow.parquet.read_table(table).to_pylist()
        assert all(row["latency"] > 0 and row["kernel_source"] == "torch_eager_cpu" for row in rows)
    assert collect("--device", "cpu").stdout.startswith("Measuring 0 of")
