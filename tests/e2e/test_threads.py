"""Threads change no result. `make races` runs these under TSan, so they reach all threaded code."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from live import Server
from route_client import chat, finish, send
from tiny_store import write_tiny_store

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one CPU")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
WORKER = "--set engine.workers.aggregated"
MODEL = "--model llama-3.1-8b --hardware h200"
FLEET = f"{MODEL} --replicas 5"
SMALL_CACHE = f"{WORKER}.kv_cache.capacity.type=fixed {WORKER}.kv_cache.capacity.blocks=400"
SLO = "--slo p99_ttft<400ms"
CHATS = """\
traffic:
  source:
    new_input_tokens_per_turn: 200
    output_tokens_per_turn: 8
    session: {turns: 3, inter_turn_delay_ms: 400, shared_prefix_ratio: 0.5, prefix_groups: 3}
  load: {type: poisson, sessions_per_second: 300}
  stop: {sessions: 200}
"""
BY_WALL_CLOCK = ("wall_time_ms", "processed_tokens_per_s", "processed_output_tokens_per_s")

# Workers go to threads if they take turns and dozens of requests arrive before any client reacts.
PREDICTIONS = {
    "lengths": f"{FLEET} --isl 300 --osl 20 --rate 200 --requests 2500",
    "sessions": f"{FLEET} -c chats.yaml --overwrite",
    "trace": f"{FLEET} --trace requests.jsonl",
    "trace of sessions": f"{FLEET} --trace sessions.jsonl --backend sglang",
    "host caches": f"{FLEET} --trace requests.jsonl {SMALL_CACHE} --host-cache 1GiB",
    "remedies": f"{MODEL} --trace requests.jsonl --explain",
}
STUDIES = {
    "compare": f"compare {FLEET} --trace sessions.jsonl --vary backend=vllm,sglang,trtllm"
    " --vary router=round_robin,kv_router,thompson",
    "compare agents": f"compare {MODEL} --trace agents.jsonl --vary replicas=1,2 --vary tp=1,2",
    "capacity": f"capacity {MODEL} --isl 2000 --osl 8 --requests 60 {SLO}",
    "least fleet": f"recommend {MODEL} --isl 4000 --osl 4 --rate 20 --requests 40 {SLO}"
    " --backend vllm,sglang --tp 1,2 --set engine.mode=aggregated",
    "best score": f"recommend {MODEL} --isl 500 --osl 8 --concurrency 8 --requests 32"
    " --target e2e_latency --max-gpus 4 --set optimizer.max_trials=6",
    "calibrate": f"calibrate {MODEL} runs.csv",
}


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    rows = [
        {
            "timestamp": 3 * i,
            "input_length": 1100 + i,
            "output_length": 4 + i % 9,
            "hash_ids": [i % 3, 10 + i % 41, 100 + i],
        }
        for i in range(300)
    ]
    turns = [row | {"session_id": f"s{i % 100}"} for i, row in enumerate(rows)]
    for name, content in [("requests", rows), ("sessions", turns)]:
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, content)))
    (tmp_path / "chats.yaml").write_text(CHATS)
    (tmp_path / "agents.jsonl").symlink_to(EXAMPLES / "coding-agents.jsonl")
    runs = "isl,osl,concurrency,requests,ttft_ms,tpot_ms\n500,4,1,2,31,7\n2000,3,2,2,110,9\n"
    (tmp_path / "runs.csv").write_text(runs)


def result(servecast, command, *flags):
    def without_clock(fields):
        return {key: value for key, value in fields.items() if key not in BY_WALL_CLOCK}

    run = servecast(*command.split(), *flags, "--format=json")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout, object_hook=without_clock)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_prediction_is_the_same_on_one_cpu(servecast, name):
    command = "predict " + PREDICTIONS[name]
    alone = result(servecast, command, "--set=execution.resources.cpu_limit=1")
    assert result(servecast, command) == alone


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_is_the_same_on_one_thread(servecast, name):
    alone = result(servecast, STUDIES[name], "--threads=1")
    assert result(servecast, STUDIES[name], "--threads=4") == alone


def test_threads_that_share_operator_tables_agree_with_one(servecast, tmp_path):
    store = write_tiny_store(servecast.path, tmp_path / "systems")
    command = f"compare {MODEL} --isl 200 --osl 30 --requests 40 --vary concurrency=2,3,5,8,13,21"
    tables = ["--set=engine.estimation_mode=op_level", f"--set=engine.systems_paths=[{store}]"]
    alone = result(servecast, command, *tables, "--threads=1")
    assert result(servecast, command, *tables, "--threads=4") == alone


def test_streams_that_are_sent_on_threads_stay_whole_and_apart(servecast):
    # The first prefill lasts until the others wait, and then each pass writes to all of them.
    timing = "--set=engine.workers.aggregated.timing={type: fixed, prefill_ms: 300, decode_ms: 2}"
    with ExitStack() as servers:
        worker = servers.enter_context(Server(servecast, "serve", *MODEL.split(), timing))
        router = servers.enter_context(Server(servecast, "route", worker.url))
        model = json.loads(finish(send(worker, None, path="/v1/models")).text)["data"][0]["id"]
        body = chat(model=model, stream=True, max_tokens=30, ignore_eos=True)
        for connection in [send(router, body) for _ in range(100)]:
            *events, done, rest = finish(connection).text.split("\n\n")
            chunks = [json.loads(event.removeprefix("data: ")) for event in events]
            assert (len(chunks), done, rest) == (30, "data: [DONE]", "")
            assert len({chunk["id"] for chunk in chunks}) == 1
        for server in (worker, router):
            server.process.terminate()
            assert server.process.wait(timeout=30) == 0, server.log()
