"""Studies on a real Ray cluster of two nodes, both on this machine's loopback."""

import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from ray_cluster import ray_cluster

import servecast

COMMAND = Path(servecast.__file__).parents[2] / "servecast"
DEPLOYMENT = {"model": "Qwen/Qwen3-8B", "hardware": "h100"}
ROWS = [
    {"timestamp": 90 * i, "input_length": 1024, "output_length": 20, "hash_ids": [i % 3, 9 + i]}
    for i in range(30)
]


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(2) as nodes:
        yield nodes


def command(*args, cwd):
    return subprocess.run(
        [COMMAND, *map(str, args)],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def findings(recommendation):
    """All but what depends on the wall clock."""
    for candidate in recommendation["candidates"]:
        for name in ("wall_time_ms", "processed_tokens_per_s", "processed_output_tokens_per_s"):
            candidate["metrics"].pop(name, None)
    assert len(recommendation["candidates"]) > 1
    return {key: recommendation[key] for key in ("candidates", "views", "counts")}


def test_the_command_gives_the_local_answer(cluster, tmp_path):
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    args = ["compare", "--model", "Qwen/Qwen3-8B", "--hardware", "h100", "--trace", "t.jsonl"]
    args += ["--vary", "tp=1,2,3,4", "--format", "json"]
    done = command(*args, "--ray", cluster.address, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout == command(*args, cwd=tmp_path).stdout


def test_a_search_gives_the_local_answer(cluster, tmp_path):
    args = ["recommend", "--model", "Qwen/Qwen3-8B", "--hardware", "h100", "--rate", 20]
    args += ["--osl", 20, "--requests", 40, "--slo", "p99_ttft<100ms"]
    for name, where in (("here", []), ("there", ["--ray", cluster.address])):
        done = command(*args, *where, "--output-dir", name, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    here, there = (
        findings(json.loads((tmp_path / name / "recommendation.json").read_text()))
        for name in ("here", "there")
    )
    assert here == there


def test_files_are_sent_once_and_nodes_need_no_copy(cluster, tmp_path, monkeypatch):
    import ray

    from servecast import _ray

    shape = {"hidden_size": 1024, "intermediate_size": 4096, "vocab_size": 1000}
    shape |= {"num_hidden_layers": 2, "num_attention_heads": 8, "max_position_embeddings": 4096}
    model, trace = tmp_path / "config.json", tmp_path / "t.jsonl"
    model.write_text(json.dumps({"architectures": ["LlamaForCausalLM"], **shape}))
    trace.write_text("\n".join(map(json.dumps, ROWS)))
    study = {"model": model, "hardware": "h100", "trace": trace, "vary": {"replicas": [1, 2, 3]}}
    local = servecast.compare(**study)

    sent = []
    put, pack = ray.put, _ray._core.pack_job
    packed = {}

    def put_and_count(content):
        sent.append(content)
        return put(content)

    def run_without_the_files(self, jobs, run=_ray.Cluster.run):
        packed.update((job, pack(job)) for job in jobs)
        monkeypatch.setattr(_ray._core, "pack_job", packed.get)
        run(self, jobs[:1])
        tmp_path.rename(hidden := tmp_path.with_name("hidden"))
        try:
            return run(self, jobs)
        finally:
            hidden.rename(tmp_path)

    monkeypatch.setattr(ray, "put", put_and_count)
    monkeypatch.setattr(_ray.Cluster, "run", run_without_the_files)
    assert servecast.compare(**study, ray=cluster.address).summary == local.summary
    assert sent == [model.read_bytes(), trace.read_bytes()]


def test_an_address_that_would_start_a_cluster_is_refused(cluster, tmp_path):
    args = ["compare", "--model", "Qwen/Qwen3-8B", "--hardware", "h100", "--vary", "tp=1,2"]
    done = command(*args, "--ray", "local", cwd=tmp_path)
    assert (done.returncode, "the address of a running cluster" in done.stderr) == (1, True)


def test_an_address_at_which_nothing_listens_is_an_error(cluster):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(servecast.Error, match=r"cannot join .* refused"):
            servecast.compare(**DEPLOYMENT, vary={"tp": [1, 2]}, ray=address)


def test_a_job_that_kills_its_worker_fails_alone(cluster, monkeypatch):
    from servecast import _ray

    serve = _ray._serve

    def serve_or_die(study, version, job, *rest):
        if "tensor: 2" in job:
            os._exit(1)
        return serve(study, version, job, *rest)

    monkeypatch.setattr(_ray, "_serve", serve_or_die)
    found = servecast.compare(**DEPLOYMENT, trace=ROWS, vary={"tp": [1, 2]}, ray=cluster.address)
    assert [row["status"] for row in found.rows] == ["simulated", "failed"]
    assert "its Ray worker died" in found.rows[1]["error"]


def test_a_cluster_other_than_the_joined_one_is_refused(cluster):
    from servecast._ray import connect

    with connect(cluster.address), pytest.raises(servecast.Error, match="has joined"):
        servecast.compare(**DEPLOYMENT, vary={"tp": [1, 2]}, ray="127.0.0.1:1")


def test_a_node_that_is_killed_midway_changes_nothing(cluster, tmp_path, monkeypatch):
    """The first job that reaches the second node stays there until the node is killed."""
    from servecast import _ray

    (victim,) = cluster.worker_nodes
    victim_id, marker, serve = victim.node_id, tmp_path / "started", _ray._serve

    def serve_or_hang(*args):
        import ray

        if ray.get_runtime_context().get_node_id() == victim_id:
            marker.touch()
            time.sleep(60)
        while not marker.exists():  # or the first node could do them all
            time.sleep(0.05)
        return serve(*args)

    def kill_once_started():
        deadline = time.monotonic() + 60
        while not marker.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        cluster.remove_node(victim, allow_graceful=False)

    monkeypatch.setattr(_ray, "_serve", serve_or_hang)
    study = {**DEPLOYMENT, "trace": ROWS, "slo": "p99_ttft<50ms"}
    killer = threading.Thread(target=kill_once_started)
    killer.start()
    try:
        remote = servecast.recommend(**study, ray=cluster.address)
    finally:
        killer.join()
    assert findings(remote.summary) == findings(servecast.recommend(**study).summary)
    assert marker.exists()
    assert not cluster.worker_nodes
