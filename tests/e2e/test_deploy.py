"""Launch files, and the way back from a server's command line.

Scripts run against stand-ins for the servers, which only record their arguments.
"""

import json
import os
import shlex
import subprocess
import sys

import pytest
import yaml

MODEL = ["--model", "Qwen/Qwen3-32B", "--hardware", "h200"]
SPLIT = ["engine.mode=disaggregated", "engine.workers.prefill={}"]
PROGRAMS = ["vllm", "vllm-router", "python3", "trtllm-serve", "mpirun"]
# The script stops all programs when one ends, so each waits until all have started.
RECORDER = f"""#!{sys.executable} -S
import json, os, sys, time
call = {{"words": [os.path.basename(sys.argv[0]), *sys.argv[1:]]}}
call["gpus"] = os.environ.get("CUDA_VISIBLE_DEVICES")
call["files"] = [open(word).read() for word in sys.argv if word.endswith(".yaml")]
with open("calls", "a") as log:
    log.write(json.dumps(call) + "\\n")
for _ in range(2000):
    if len(open("calls").readlines()) >= int(os.environ["CALLS"]):
        break
    time.sleep(0.01)
"""
HOSTILE = "a b'c\"$(touch pwned)`touch pwned`;$HOME\n#: {x}"


def deploy(servecast, *args):
    done = servecast("deploy", *args)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_script(folder, script, count, *args, env=None):
    """What `script` starts, in order of GPU, with the router last."""
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "calls").write_text("")
    for name in PROGRAMS:
        (folder / "bin" / name).write_text(RECORDER)
        (folder / "bin" / name).chmod(0o755)
    path = f"{folder}/bin:{os.environ['PATH']}"
    env = {"PATH": path, "CALLS": str(count), "TMPDIR": str(folder), **(env or {})}
    subprocess.run(["bash", "-c", script, "launch", *args], cwd=folder, env=env, check=True)
    calls = [json.loads(line) for line in (folder / "calls").read_text().splitlines()]
    assert len(calls) == count
    return sorted(calls, key=lambda call: call["gpus"] or "router")


def after(words, flag):
    return words[words.index(flag) + 1]


def benchmark_line(text):
    (line,) = [line[1:] for line in text.splitlines() if line.startswith("#   aiperf")]
    return line


def comments(text):
    return " ".join(" ".join(x[1:] for x in text.splitlines() if x.startswith("#")).split())


def sets(settings):
    """`W.` is the aggregated worker."""
    return [f"--set={s.replace('W.', 'engine.workers.aggregated.')}" for s in settings]


def resolved(servecast, name, *args):
    done = servecast("predict", *args, "--requests", 4, "--output-dir", name)
    assert done.returncode == 0, done.stderr
    summary = json.loads((servecast.folder / name / "prediction.json").read_text())
    document = yaml.safe_load((servecast.folder / name / "resolved.yaml").read_text())
    return document["engine"], summary["warnings"]


def test_workers_get_their_own_gpus_and_ports_behind_a_router(servecast, tmp_path):
    script = deploy(servecast, *MODEL, "--tp", 2, "--replicas", 2)
    first, second, router = run_script(tmp_path, script, 3)
    assert first["words"][:5] == ["vllm", "serve", "Qwen/Qwen3-32B", "--tensor-parallel-size", "2"]
    assert (first["gpus"], second["gpus"]) == ("0,1", "2,3")
    urls = [f"http://127.0.0.1:{after(call['words'], '--port')}" for call in (first, second)]
    assert router["words"][-2:] == urls
    assert urls[0] != urls[1]
    assert {after(call["words"], "--host") for call in (first, second, router)} == {"127.0.0.1"}


def test_a_worker_of_two_nodes_is_joined_up(servecast, tmp_path):
    script = deploy(servecast, *MODEL, "--tp", 8, "--pp", 2)
    nodes = {"NODE0": "node-a", "NODE1": "node-b"}
    for rank in "01":
        (call,) = run_script(tmp_path, script, 1, rank, env=nodes)
        assert after(call["words"], "--node-rank") == rank
        assert after(call["words"], "--master-addr") == "node-a"
        assert ("--headless" in call["words"]) == (rank == "1")


def test_trtllm_takes_its_settings_and_its_pools_from_files(servecast, tmp_path):
    settings = [*SPLIT, "engine.workers.decode.scheduler.max_sequences=77"]
    script = deploy(servecast, *MODEL, "--target", "trtllm", *sets(settings))
    prefill, decode, router = run_script(tmp_path, script, 3)
    assert yaml.safe_load(decode["files"][0])["max_batch_size"] == 77
    assert yaml.safe_load(prefill["files"][0])["max_batch_size"] != 77
    pools = yaml.safe_load(router["files"][0])
    assert pools["generation_servers"]["urls"] == [f"127.0.0.1:{after(decode['words'], '--port')}"]


def test_a_workers_host_cache_is_divided_as_each_engine_counts_it(servecast):
    flags = [*MODEL, "--model", "Qwen/Qwen3-30B-A3B", "--tp", 2, "--dp", 4]
    assert "--kv-offloading-size 100 " in deploy(servecast, *flags, "--host-cache", "400GiB")
    script = deploy(servecast, *flags, "--host-cache", "400GB", "--target", "sglang")
    assert "--hicache-size 50 " in script


def test_vllm_is_not_given_a_context_with_which_it_would_not_start(servecast):
    script = deploy(servecast, *MODEL, *sets(["W.kv_cache.capacity={type: fixed, blocks: 900}"]))
    assert "--max-model-len auto " in script


def test_what_no_flag_expresses_is_listed(servecast):
    settings = ["W.kv_cache.eviction_policy=belady", "W.scheduler.scheduler_select_time_ms=2"]
    text = comments(deploy(servecast, *MODEL, *sets(settings)))
    assert "kv_cache.eviction_policy: belady (no option takes this value)" in text
    assert "scheduler_select_time_ms: 2.0 (assumed; it follows from the machines)" in text


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            ["traffic.source={input_tokens: 900, output_tokens: 70, cached_prefix_tokens: 100}"],
            {"--isl": "800", "--osl": "70", "--prefix-prompt-length": "100", "--concurrency": "10"},
        ),
        (
            [
                "traffic.source.input_distribution={type: exponential}",
                "traffic.load={type: gamma, cv: 2, requests_per_second: 3}",
            ],
            {"--isl-stddev": "1024", "--osl-stddev": "0", "--arrival-smoothness": "0.25"},
        ),
        (
            ["traffic.classes=[{name: a, weight: 3}, {name: b, input_tokens: 50}]"],
            {"--sequence-distribution": "1024|0,128|0:75.000000;50|0,128|0:25.000000"},
        ),
        (
            [
                "traffic.source={new_input_tokens_per_turn: 60, session: {turns: 3}}",
                "traffic.load={type: poisson, sessions_per_second: 2}",
                "evaluation.sla={ttft_ms: 900, itl_ms: 25}",
            ],
            {
                "--isl": "60",
                "--conversation-turn-mean": "3",
                "--request-rate": "6",
                "--goodput": "time_to_first_token:900 inter_token_latency:25",
            },
        ),
    ],
)
def test_aiperf_sends_the_simulated_traffic(servecast, settings, expected):
    words = shlex.split(benchmark_line(deploy(servecast, *MODEL, *sets(settings))))
    assert {flag: after(words, flag) for flag in expected} == expected
    flags = [word for word in words if word.startswith("--")]
    assert len(flags) == len(set(flags))


def test_compose_reserves_gpus_and_publishes_only_the_router_on_loopback(servecast):
    flags = [*MODEL, "--tp", 2, "--set", "engine.mode=disaggregated", "--target", "compose"]
    services = yaml.safe_load(deploy(servecast, *flags))["services"]
    (device,) = services["decode-0"]["deploy"]["resources"]["reservations"]["devices"]
    assert device["device_ids"] == ["2", "3"]
    assert {name: s["ports"] for name, s in services.items() if "ports" in s} == {
        "router": ["127.0.0.1:8000:8000"]
    }
    port = after(services["decode-0"]["command"], "--port")
    assert after(services["router"]["command"], "--decode") == f"http://decode-0:{port}"


def test_dynamo_gets_a_component_for_each_pool(servecast):
    settings = [
        *SPLIT,
        "engine.workers.decode.parallelism={replicas: 3, tensor: 8, pipeline: 2}",
    ]
    graph = yaml.safe_load(deploy(servecast, *MODEL, *sets(settings), "--target", "dynamo"))
    frontend, prefill, decode = graph["spec"]["components"]
    assert [c["type"] for c in (frontend, prefill, decode)] == ["frontend", "prefill", "decode"]
    assert (decode["replicas"], decode["multinode"]) == (3, {"nodeCount": 2})
    (main,) = decode["podTemplate"]["spec"]["containers"]
    assert main["resources"]["limits"] == {"nvidia.com/gpu": "8"}
    assert after(main["args"], "--disaggregation-mode") == "decode"


def test_dynamo_gets_the_routers_settings_and_workers_that_publish_events(servecast):
    router = (
        "router={policy: kv_router, prefill_load_scale: 16, session_affinity: {ttl_seconds: 60}}"
    )
    text = deploy(servecast, *MODEL, "--replicas", 2, "--set", router, "--target", "dynamo")
    frontend, worker = (
        component["podTemplate"]["spec"]["containers"][0]["args"]
        for component in yaml.safe_load(text)["spec"]["components"]
    )
    assert after(frontend, "--router-mode") == "kv"
    assert after(frontend, "--router-prefill-load-scale") == "16"
    assert after(frontend, "--router-session-affinity-ttl-secs") == "60"
    assert json.loads(after(worker, "--kv-events-config"))["enable_kv_cache_events"]
    assert "router." not in comments(text)


def test_a_router_that_lacks_the_policy_gets_its_nearest_and_says_so(servecast):
    flags = [*MODEL, "--replicas", 2, "--set"]
    script = deploy(servecast, *flags, "router={policy: cache_aware, cache_threshold: 0.5}")
    assert "--policy cache_aware --cache-threshold 0.5 " in script
    assert "Warnings" not in script
    script = deploy(servecast, *flags, "router={policy: kv_router, prefill_load_scale: 16}")
    assert "lacks the policy kv_router, and gets --policy cache_aware" in comments(script)
    assert "router.prefill_load_scale: 16.0 (" in comments(script)


@pytest.fixture
def hostile(tmp_path):
    """Flags that name a model's folder and a trace, with shell and YAML syntax in their paths."""
    folder = tmp_path / HOSTILE
    folder.mkdir()
    shape = {"hidden_size": 1024, "intermediate_size": 4096, "vocab_size": 1000}
    shape |= {"num_hidden_layers": 2, "num_attention_heads": 8, "max_position_embeddings": 4096}
    (folder / "config.json").write_text(
        json.dumps({"architectures": ["LlamaForCausalLM"], **shape})
    )
    (folder / "t.jsonl").write_text('{"timestamp": 0, "input_length": 9, "output_length": 2}\n')
    return folder, ["--model", folder, "--hardware", "h200", "--trace", folder / "t.jsonl"]


@pytest.mark.parametrize(("target", "replicas"), [("vllm", 1), ("sglang", 2), ("trtllm", 2)])
def test_paths_stay_text_in_a_script(servecast, tmp_path, hostile, target, replicas):
    folder, flags = hostile
    script = deploy(servecast, *flags, "--target", target, "--replicas", replicas)
    calls = run_script(tmp_path, script, 1 if replicas == 1 else 3)
    assert str(folder) in calls[0]["words"]
    (call,) = run_script(tmp_path, benchmark_line(script).replace("aiperf", "vllm", 1), 1)
    assert after(call["words"], "--input-file") == str(folder / "t.jsonl")
    assert not (tmp_path / "pwned").exists()


def test_paths_stay_text_in_yaml(servecast, hostile):
    folder, flags = hostile
    literal = str(folder).replace("$", "$$")  # both would put variables in place of a lone $
    compose = yaml.safe_load(deploy(servecast, *flags, "--target", "compose"))
    assert list(compose) == ["services"]
    assert compose["services"]["aggregated-0"]["command"][2] == literal
    assert compose["services"]["aggregated-0"]["volumes"][1]["source"] == literal
    graph = yaml.safe_load(deploy(servecast, *flags, "--target", "dynamo"))
    (main,) = graph["spec"]["components"][1]["podTemplate"]["spec"]["containers"]
    assert after(main["args"], "--model") == literal


def test_what_no_engine_can_run_is_refused(servecast, pytestconfig):
    done = servecast("deploy", pytestconfig.rootpath / "examples" / "attention-ffn.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot put attention and FFN on separate GPUs" in done.stderr


def test_another_engine_gets_its_own_defaults_and_keeps_what_was_chosen(servecast):
    chosen = "--set=engine.workers.aggregated.scheduler.max_sequences=77"
    resolved(servecast, "saved", *MODEL, "--backend", "sglang", chosen)
    script = " ".join(deploy(servecast, "saved", "--target", "vllm").replace("\\\n", "").split())
    for flag in ("--block-size 16", "--gpu-memory-utilization 0.92", "--max-num-seqs 77"):
        assert flag in script
