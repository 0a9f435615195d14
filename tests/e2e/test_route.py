"""`servecast route` in front of scripted workers."""

import json
import signal
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, closing

import msgpack
import pytest
import zmq
from live import Server, wait_until
from route_client import CHAT, call, chat, finish, healthy, resident_mib, send
from scripted_worker import EVENT, Worker

ENDED = "dynamo_frontend_requests_total"
INFLIGHT = "dynamo_frontend_inflight_requests"
WAITING = "dynamo_frontend_router_queue_pending_requests"
POLICIES = (
    "round_robin random power_of_two least_loaded cache_aware kv_router thompson_nat thompson"
)


@pytest.fixture
def workers():
    pair = [Worker(), Worker()]
    yield pair
    for worker in pair:
        worker.stop()


@pytest.fixture
def route(servecast, workers):
    """Starts a router, by default in front of both workers."""
    with ExitStack() as stack:

        def start(*flags, to=workers, env=None):
            arguments = ["route", *(worker.url for worker in to), "--health-interval", 0.05]
            return stack.enter_context(Server(servecast, *arguments, *flags, env=env))

        yield start


def on(worker):
    return {"x-dynamo-worker-instance-id": str(worker)}


@pytest.mark.parametrize("policy", POLICIES.split())
def test_every_policy_relays_answers_and_streams(route, policy):
    router = route("--router", policy)
    for number in range(6):
        assert json.loads(call(router, chat(f"{number} " * 99)).text)["usage"]["prompt_tokens"] == 9
    assert call(router, chat(stream=True)).text == EVENT.decode() * 3 + "data: [DONE]\n\n"
    assert call(router, chat(), on(1)).worker == 1
    assert router.metric(ENDED, model="m", status="success") == 8
    assert router.metric("dynamo_frontend_output_tokens_total") == 24
    assert router.metric("dynamo_frontend_inter_token_latency_seconds_count") == 2
    assert router.metric("dynamo_component_thompson_kve_cached_tokens_total") == 28
    assert router.metric("thompson_router_decisions_total") == (8 if "thompson" in policy else 0)
    assert router.metric(INFLIGHT) == 0


def test_a_conversation_follows_its_text(route):
    router = route()
    chosen = set()
    for topic in range(12):
        body = chat(f"topic {topic} " * 200)
        first = call(router, body).worker
        for turn in ("assistant", "user", "assistant", "user"):
            body["messages"].append(
                {"role": turn, "content": [{"type": "text", "text": "so " * 50}]}
            )
            assert call(router, body).worker == first
        chosen.add(first)
    assert chosen == {0, 1}


@pytest.mark.parametrize(
    "carrier",
    [
        lambda name: ({}, {"x-dynamo-session-id": name}),
        lambda name: ({}, {"X-Session-Affinity": name}),
        lambda name: ({}, {"x-prefix-id": name, "x-prefix-osl": "nonsense"}),
        lambda name: ({"nvext": {"annotations": [f"prefix_id:{name}"]}}, {}),
        lambda name: ({"nvext": {"agent_hints": {"prefix_id": name}}}, {}),
    ],
)
def test_each_carrier_names_a_session(route, carrier):
    router = route("--router", "round_robin", "--set", "router.session_affinity.ttl_seconds=60")
    carried = [carrier(name) for name in "aabba"]
    assert [call(router, chat(**body), head).worker for body, head in carried] == [0, 0, 1, 1, 0]


def test_the_queue_orders_sheds_and_lets_go(route, workers, tmp_path):
    (tmp_path / "r.yaml").write_text(
        "router:\n  policy: kv_router\n  prefill_busy_threshold_frac: 0\n"
        "  policy_classes: [{name: all, quantum: 99, request_queue_limit_per_worker: 3}]\n"
    )
    router = route("-c", "r.yaml", to=workers[:1])
    busy = send(router, chat("busy", script={"hold": True}))
    wait_until(lambda: workers[0].seen)
    waiting = []
    for text, priority in [("low", 0), ("gone", 500), ("high", 100)]:
        waiting.append(send(router, chat(text, nvext={"agent_hints": {"priority": priority}})))
        wait_until(lambda: router.metric(WAITING) == len(waiting))
    shed = call(router, chat())
    assert (shed.status, shed.headers["retry-after"]) == (529, "1")
    assert call(router, chat(), {"x-dynamo-meta-policy-class": "none"}).status == 400
    waiting.pop(1).close()
    wait_until(lambda: router.metric(WAITING) == 2)
    workers[0].gate.release()
    assert [finish(one).status for one in [busy, *waiting]] == [200] * 3
    sent = [json.loads(raw)["messages"][0]["content"] for _, _, raw in workers[0].seen]
    assert sent == ["busy", "high", "low"]


def test_each_token_is_relayed_as_it_comes_and_a_disconnect_reaches_the_worker(route, workers):
    router = route(to=workers[:1])
    script = {"step": True, "await_close": True}
    with closing(send(router, chat(stream=True, script=script))) as connection:
        answer = connection.getresponse()
        for _ in range(3):
            assert answer.read(len(EVENT)) == EVENT
            workers[0].gate.release()
    assert workers[0].closed.wait(30)
    assert router.metric(ENDED, error_type="cancelled") == 1


@pytest.mark.parametrize(
    ("script", "fields"), [({"status": 503}, {}), ({"tokens": 0, "die": True}, {"stream": True})]
)
def test_it_retries_before_the_first_byte(route, workers, script, fields):
    router = route()
    workers[0].script = script
    answer = call(router, chat(**fields), on(0))
    assert (answer.status, answer.worker) == (200, 1)
    workers[1].script = script
    assert call(router, chat(**fields)).status == script.get("status", 502)
    assert router.metric("servecast_router_retries_total") == 3
    assert router.metric(ENDED) == 2


def test_a_stream_that_has_begun_ends_in_an_error_event(route, workers):
    router = route()
    events = call(router, chat(stream=True, script={"die": True})).text.split("\n\n")
    assert json.loads(events[3].removeprefix("data: "))["error"]["code"] == 502
    assert events[4:] == ["data: [DONE]", ""]
    assert call(router, chat(script={"status": 400})).status == 400
    assert sum(len(worker.seen) for worker in workers) == 2


def test_a_silent_worker_times_out(route):
    assert call(route("--worker-timeout", 0.1), chat(script={"hold": True})).status == 504


def test_workers_fall_ill_and_recover(route, workers):
    router = route()
    workers[0].script = {"hold": True}
    stuck = send(router, chat(), on(0))
    wait_until(lambda: workers[0].seen)
    workers[0].health = 503
    assert finish(stuck).worker == 1
    workers[1].stop()
    assert call(router, chat()).status == 503
    assert call(router, path="/health").status == 503
    workers[0].health, workers[0].script = 200, {}
    wait_until(lambda: healthy(router))
    assert call(router, chat()).worker == 0


def test_the_file_of_workers_is_watched(route, workers, tmp_path):
    listing = tmp_path / "workers.txt"
    listing.write_bytes(f"\ufeff# the fleet\r\n\r\n {workers[0].url}/v1/  # old\r\n".encode())
    router = route("--workers-file", listing, to=[])
    last = send(router, chat(script={"hold": True}))
    wait_until(lambda: workers[0].seen)
    listing.write_text(workers[1].url)
    wait_until(lambda: healthy(router) == [workers[1].url])
    workers[0].gate.release()
    assert finish(last).status == 200
    wait_until(lambda: str(workers[0].server_port) + '"' not in call(router, path="/metrics").text)
    listing.write_text("\nftp://nonsense\n")
    wait_until(lambda: "workers.txt:2: the URL" in router.log())
    assert call(router, chat()).worker == 1


def test_it_reads_the_workers_metrics(route, workers):
    for worker, usage in zip(workers, (0.9, 0.1), strict=True):
        worker.page = (
            f'vllm:kv_cache_usage_perc{{engine="0"}} {usage}\n'
            'vllm:cache_config_info{block_size="32",num_gpu_blocks="50"} 1.0\n'
        )
    by_usage = "router.thompson_nat.infrastructure.router_type=kv_load"
    router = route("--router", "thompson_nat", "--set", by_usage)
    assert {call(router, chat()).worker for _ in range(5)} == {1}
    assert router.metric("dynamo_frontend_model_total_kv_blocks") == 100


def test_kv_events_steer_token_ids_and_text(route, workers):
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        port = publisher.bind_to_random_port("tcp://127.0.0.1")
        source = f"{workers[1].url}=tcp://127.0.0.1:{port}"
        router = route("--router", "kv_router", "--kv-events", source, "--kv-block-size", 4)
        assert publisher.poll(30_000)
        numbers = iter(range(99))

        def publish(event):
            before = router.metric("servecast_router_kv_events_total")
            payload = msgpack.packb([0.0, [event], 0])
            publisher.send_multipart([b"", next(numbers).to_bytes(8, "big"), payload])
            wait_until(lambda: router.metric("servecast_router_kv_events_total") > before)

        def cached(body):
            total = "dynamo_component_router_kv_selected_cached_prefix_tokens_total"
            before = router.metric(total)
            answer = call(router, body)
            return router.metric(total) - before, answer.worker

        publish(["BlockStored", [11, 12], None, list(b"abcdefgh"), 4, None])
        publisher.send_multipart([b"junk"])
        publish(["BlockStored", [13], 12, list(b"ijkl"), 4, None])
        assert cached({"prompt": list(b"abcdefghijklmn")}) == (12, 1)
        assert cached(chat("abcdefghXXXX")) == (8, 1)
        assert cached(chat("abcdefgh", cache_salt="mine"))[0] == 0
        publish(["BlockRemoved", [12]])
        assert cached(chat("abcdefghijkl")) == (4, 1)
        publish(["AllBlocksCleared"])
        assert cached(chat("abcdefghijkl"))[0] == 0
        assert router.metric("servecast_router_kv_event_errors_total") == 1


def test_sigterm_drains(route, workers):
    router = route("--drain-timeout", 1, to=workers[:1])
    prompt = send(router, chat(script={"hold": True}))
    endless = send(router, chat(stream=True, script={"await_close": True}))
    wait_until(lambda: len(workers[0].seen) == 2)
    router.process.send_signal(signal.SIGTERM)

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", router.port)) != 0

    wait_until(refuses)
    workers[0].gate.release()
    assert finish(prompt).status == 200
    assert "the router is shutting down" in finish(endless).text
    assert router.process.wait(30) == 0


def test_a_recording_has_no_text_and_predict_replays_it(route, servecast, tmp_path):
    router = route("--record", "seen.jsonl")
    for ending in ("first", "second"):
        body = chat("private " * 1200 + ending * 200, script={"prompt_tokens": 3000})
        call(router, body, {"x-session-id": "private", "x-prefix-osl": "LOW"})
    router.process.terminate()
    assert router.process.wait(30) == 0
    text = (tmp_path / "seen.jsonl").read_text()
    assert "private" not in text + router.log()
    first, second = map(json.loads, text.splitlines())
    assert (first["input_length"], first["output_length"], first["expected_osl"]) == (3000, 3, 128)
    assert first["hash_ids"][:5] == second["hash_ids"][:5]
    assert first["hash_ids"][5] != second["hash_ids"][5]
    assert first["prefix_id"] == second["prefix_id"]
    flags = ["--model", "Qwen/Qwen3-32B", "--hardware", "h200", "--format", "json"]
    summary = json.loads(servecast("predict", *flags, "--trace", "seen.jsonl").stdout)
    assert (summary["completed_requests"], summary["total_input_tokens"]) == (2, 6000)
    again = servecast("route", "127.0.0.1:1", "--port", 0, "--record", "seen.jsonl")
    assert "seen.jsonl exists" in again.stderr
    assert (tmp_path / "seen.jsonl").read_text() == text


def test_the_key_guards_the_api_and_only_the_api_reaches_a_worker(route, workers):
    router = route("--api-key", "outer", "--worker-api-key", "inner", to=workers[:1])
    key = {"Authorization": "Bearer outer"}
    assert call(router, chat(), {"Authorization": "Bearer outes"}).status == 401
    assert call(router, path="/workers").status == 401
    assert call(router, path="/health").status == 200
    for path in [
        "/reset_prefix_cache",
        "/flush_cache",
        "/v1/../flush_cache",
        workers[1].url + CHAT,
    ]:
        assert call(router, chat(), key, path).status == 404
    steering = {"Host": workers[1].url[7:], "x-dynamo-worker-instance-id": workers[1].url}
    body = '{"prompt": "a",  "unknown": [1.50]}'
    assert call(router, body, key | steering | {"X-Request-ID": "7"}).status == 200
    ((_, headers, raw),) = workers[0].seen
    assert (raw.decode(), headers["x-request-id"]) == (body, "7")
    assert headers.get_all("authorization") == ["Bearer inner"]
    assert headers.get_all("host") == [workers[0].url[7:]]
    assert not workers[1].seen
    assert not any(secret in router.log() for secret in ("outer", "inner"))


def test_bad_requests_get_errors_and_leave_a_stream_alone(route, workers):
    router = route("--max-body-mib", 1, "--client-timeout", 0.5, to=workers[:1])
    bystander = send(router, chat(stream=True, script={"step": True}))
    post = f"POST {CHAT} HTTP/1.1\r\n".encode()
    for request, status in [
        (b"not http\r\n\r\n", 400),
        (post + b"content-length: 2\r\ntransfer-encoding: chunked\r\n\r\n", 400),
        (post + b"content-length: 3\r\nconnection: close\r\n\r\n[1]", 400),
        (post + b"content-length: 9000\r\nconnection: close\r\n\r\n" + b"[" * 9000, 400),
        (post + b"content-length: 99999999999\r\n\r\n", 413),
        (post + b"transfer-encoding: chunked\r\n\r\n200000\r\n" + b"a" * (2 << 20), 413),
        (post + b"x: y\r\n" * 9000, 431),
        (post + b"content-length: 9\r\n\r\n{", 408),
    ]:
        with socket.create_connection(("127.0.0.1", router.port), timeout=30) as peer:
            peer.sendall(request)
            answer = peer.makefile("rb").read()
        assert json.loads(answer.split(b"\r\n\r\n")[1])["error"]["code"] == status
    workers[0].gate.release(3)
    assert finish(bystander).text.count("word") == 3


def test_labels_are_escaped_and_bounded(route):
    router = route()
    call(router, chat(model='a"b\n\\'))
    for number in range(80):
        call(router, chat(model=f"accepted {number}"))
    call(router, chat(model="refused", script={"status": 404}))
    page = call(router, path="/metrics").text
    assert r'model="a\"b\n\\"' in page
    assert "refused" not in page
    assert page.count(INFLIGHT + "{") == 65


def test_memory_is_flat_under_distinct_prompts_and_sessions(route):
    router = route("--router", "kv_router", "--kv-blocks", 5000)
    sizes = []
    for numbers in (range(50), range(50, 250)):
        for number in numbers:
            call(router, chat(f"{number:7} " * 20_000), {"x-session-id": str(number)})
        sizes.append(resident_mib(router))
    assert sizes[1] - sizes[0] < 2  # their hashes alone come to 4 MB


def test_a_client_that_does_not_read_holds_up_its_worker_and_is_dropped(route, workers):
    router = route("--client-timeout", 1, to=workers[:1])
    before = resident_mib(router)
    with closing(send(router, chat(stream=True, script={"tokens": 10_000, "burst": 1000}))):
        wait_until(lambda: router.metric(ENDED, error_type="cancelled") == 1)
    assert workers[0].bytes_sent < 100e6  # of 600 MB
    assert resident_mib(router) - before < 8


def test_a_slow_reader_gets_everything(route):
    connection = send(route(), chat(stream=True, script={"tokens": 20, "burst": 5000}))
    time.sleep(0.3)
    assert finish(connection).text == EVENT.decode() * 100_000 + "data: [DONE]\n\n"


def test_https_workers_must_have_a_trusted_certificate(route, workers, tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{command} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    workers[0].tls = context
    url = workers[0].url.replace("http", "https")
    trusting = {"SSL_CERT_FILE": "cert.pem"}
    assert call(route(url, to=[], env=trusting), chat("a" * 99_999, stream=True)).status == 200
    assert "verify failed" in route(url, to=[]).log()
    assert (
        "verify failed" in route(url.replace("127.0.0.1", "localhost"), to=[], env=trusting).log()
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "name the workers"),
        ("worker", "is not a worker's URL"),
        ("http://me:secret@127.0.0.1:1", "user name or password"),
        ("--workers-file none.txt", "none.txt"),
        ("127.0.0.1:1 --router kv_rooter", "kv_router"),
        ("127.0.0.1:1 --router kv_router --set router.use_kv_events=true", "add --kv-events"),
        ("--router random --kv-events 127.0.0.1:1=tcp://127.0.0.1:1", "would have no effect"),
        ("127.0.0.1:1 --router thompson --set router.hints=oracle", "is for simulation"),
        ("127.0.0.1:1 --router kv_router --set router.prefill_load_model.type=ais", "engine.model"),
    ],
)
def test_bad_options_are_refused(servecast, flags, message):
    result = servecast("route", "--port", 0, *flags.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "secret" not in result.stderr


def test_the_configuration_of_a_prediction_times_prefills(route, tmp_path):
    (tmp_path / "tuned.yaml").write_text(
        "engine: {model: Qwen/Qwen3-32B, hardware: h200_sxm, defaults: backend}\n"
        "router: {policy: kv_router, prefill_load_model: {type: ais}}\n"
    )
    assert call(route("-c", "tuned.yaml"), chat()).status == 200
