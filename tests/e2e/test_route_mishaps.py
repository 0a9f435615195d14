"""`servecast route` among wrong addresses, fatal requests, scarce descriptors and lost clients."""

import json
import os
import resource
import socket
from contextlib import ExitStack, closing

import pytest
from live import Server, wait_until
from route_client import CHAT, call, chat, finish, healthy, send
from scripted_worker import Worker


@pytest.fixture
def workers():
    three = [Worker() for _ in range(3)]
    yield three
    for worker in three:
        worker.stop()


@pytest.fixture
def route(servecast):
    with ExitStack() as stack:

        def start(urls, *flags, interval=0.05):
            arguments = ["route", *urls, "--health-interval", interval, *flags]
            return stack.enter_context(Server(servecast, *arguments))

        yield start


def recorded(router, path):
    router.process.terminate()
    assert router.process.wait(30) == 0
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("retries", [0, 1])
def test_a_fatal_request_reaches_no_more_workers_than_the_retries_allow(route, workers, retries):
    router = route([worker.url for worker in workers], "--retries", retries, interval=60)
    assert call(router, chat(script={"crash": True})).status == 502
    assert sum(bool(worker.seen) for worker in workers) == 1 + retries
    assert call(router, chat()).status == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_lack_of_descriptors_sheds_and_leaves_the_worker_up(route, workers, host):
    router = route([f"http://{host}:{workers[0].server_port}"], interval=60)
    held = send(router, chat(script={"hold": True}))
    wait_until(lambda: workers[0].seen)
    pid = router.process.pid
    taken = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}  # noqa: PTH208
    lowest_free = min(set(range(len(taken) + 1)) - taken)
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (lowest_free + 1, limits[1]))
    shed = call(router, chat())
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert (shed.status, "Too many open files" in shed.text) == (529, True)
    assert len(healthy(router)) == 1
    workers[0].gate.release()
    assert finish(held).status == 200


def test_media_parts_swell_a_prompt_only_so_far(route, workers, tmp_path):
    router = route([workers[0].url], "--record", "seen.jsonl")
    call(router, chat([{"type": "file"}] * 10_000, stream=True))
    (line,) = recorded(router, tmp_path / "seen.jsonl")
    assert 1024 * 256 < line["input_length"] < 1024 * 256 + 10_000 * 6


def test_a_recording_has_each_choice_and_those_who_gave_up(route, workers, tmp_path):
    router = route([workers[0].url], "--record", "seen.jsonl")
    call(router, chat(stream=True, n=2, script={"tokens": 10}))
    for count, fields in enumerate([{}, {"max_tokens": 2}, {"stream": True}], 1):
        with closing(send(router, chat(script={"hold": True}, **fields))):
            wait_until(lambda n=count: len(workers[0].seen) == n + 1)
        wait_until(lambda n=count: router.metric("dynamo_frontend_disconnected_clients") == n)
    lines = recorded(router, tmp_path / "seen.jsonl")
    assert [line["output_length"] for line in lines] == [5, 5, 5, 2, 1]


def test_a_query_reaches_the_worker(route, workers):
    call(route([workers[0].url]), chat(), path=CHAT + "?api-version=1")
    assert workers[0].seen[0][0] == CHAT + "?api-version=1"


def test_a_server_of_something_else_is_no_worker(route, workers):
    workers[0].health = workers[0].listing = workers[1].health = 404
    router = route([worker.url for worker in workers])
    assert healthy(router) == [workers[1].url, workers[2].url]
    assert "neither /health nor /v1/models" in router.log()
    assert "warning" not in router.log()


def test_another_model_and_a_refused_key_are_named_once(route, workers):
    workers[0].model, workers[2].listing = "other", 401
    router = route([worker.url for worker in workers[:2]])
    assert router.log().count("serves other") == 1
    router = route([workers[2].url], "--worker-api-key", "bad")
    call(router, chat(script={"status": 401}))
    assert router.log().count("refuses the key of --worker-api-key") == 1


def test_kv_events_that_never_connect_are_named(route, workers):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        source = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        router = route([], "--router", "kv_router", "--kv-events", f"{workers[0].url}={source}")
        wait_until(lambda: f"are published at {source}" in router.log())
