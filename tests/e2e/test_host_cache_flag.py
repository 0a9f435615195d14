"""`--host-cache` sizes the right tier, in every pool that has a use for one."""

import json

import pytest

RUN = ("predict", "--model=Qwen/Qwen3-8B", "--hardware=h200_sxm", "--requests=4")
POOLS = "--set=engine.mode=disaggregated"


@pytest.fixture
def tiers(servecast, tmp_path):
    """The size of each host tier in the resolved configuration, by pool and section."""

    def run(*flags):
        done = servecast(*RUN, "--output-dir=run", "--overwrite", *flags)
        assert done.returncode == 0, done.stderr
        (resolved,) = (tmp_path / "run").glob("*.yaml")
        sizes, path = {}, {}
        for line in resolved.read_text().splitlines():
            key, _, value = line.strip().partition(": ")
            depth = (len(line) - len(line.lstrip())) // 2
            path[depth] = key.rstrip(":")
            if key in ("size", "num_host_blocks"):
                sizes[path[2], path[4]] = value.strip("\"'")
        return sizes

    return run


@pytest.mark.parametrize(
    ("backend", "section"),
    [("vllm", "host_offload"), ("trtllm", "host_offload"), ("sglang", "hicache")],
)
def test_it_takes_the_backends_own_tier(tiers, backend, section):
    assert tiers("--backend", backend, "--host-cache=256GiB") == {("aggregated", section): "256GiB"}


def test_it_reaches_each_pool_that_caches(tiers):
    assert tiers(POOLS, "--host-cache=1TiB") == {
        ("prefill", "host_offload"): "1TiB",
        ("decode", "host_offload"): "1TiB",
    }
    assert tiers(POOLS, "--backend=sglang", "--host-cache=1TiB") == {("prefill", "hicache"): "1TiB"}


def test_it_resizes_the_tier_that_a_file_has(tiers, tmp_path):
    (tmp_path / "run.yaml").write_text(
        "engine: {backend: sglang, workers: {aggregated: {kv_cache: "
        "{host_offload: {num_host_blocks: 100, scope: cluster_shared}}}}}"
    )
    assert tiers("-c", "run.yaml", "--host-cache=8GiB") == {("aggregated", "host_offload"): "8GiB"}


def test_zero_is_none_and_a_size_serves_what_the_gpu_evicted(servecast, tmp_path):
    rows = [
        {"timestamp": 1000 * n, "output_length": 1, "hash_ids": [n % 4] * 4, "input_length": 2048}
        for n in range(8)
    ]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    small = "--set=engine.workers.aggregated.kv_cache.capacity={type: fixed, blocks: 200}"

    def ttft(*flags):
        done = servecast(*RUN[:3], "--trace=t.jsonl", small, "--format=json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["mean_ttft_ms"]

    assert ttft("--host-cache=16GiB") < ttft("--host-cache=0") == ttft()


@pytest.mark.parametrize(("size", "remedy"), [("lots", "such as 256GiB"), ("256", "give a unit")])
def test_a_bad_size_is_blamed_on_the_flag(servecast, size, remedy):
    done = servecast(*RUN, "--host-cache", size)
    assert done.returncode == 2
    assert "--host-cache" in done.stderr
    assert remedy in " ".join(done.stderr.split())
