import json
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from live import Server, wait_until
from stand_in import BLOCK, CONTEXT, MODEL, StandIn, cached, deployment, tokens

USAGE = {"stream": True, "stream_options": {"include_usage": True}}
WEATHER = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "unit": {"enum": ['°"C', "F"]},
        "days": {"type": "array", "minItems": 2, "items": {"$ref": "#/$defs/day"}},
        "note": {"type": "string"},
    },
    "required": ["city", "unit", "days"],
    "$defs": {"day": {"type": "integer", "exclusiveMinimum": 4}},
}
SAMPLE = {"city": "text", "unit": '°"C', "days": [5, 5]}
TOOLS = [
    {"type": "function", "function": {"name": "clock"}},
    {"type": "function", "function": {"name": "weather", "parameters": WEATHER}},
]


@pytest.fixture
def server(servecast):
    with StandIn(servecast) as running:
        yield running


def test_a_stream_has_a_token_in_each_chunk_and_says_what_the_whole_answer_does(server):
    whole = server.chat(max_completion_tokens=5)
    *chunks, last = server.chat(max_tokens=5, **USAGE)
    choices = [chunk.choices[0] for chunk in chunks]
    assert "".join(choice.delta.content for choice in choices) == whole.choices[0].message.content
    assert [choice.delta.role for choice in choices] == ["assistant", None, None, None, None]
    assert [choice.finish_reason for choice in choices] == [None, None, None, None, "length"]
    assert (last.choices, last.usage, whole.usage.completion_tokens) == ([], whole.usage, 5)
    assert (whole.object, last.object) == ("chat.completion", "chat.completion.chunk")
    running = {"include_usage": True, "continuous_usage_stats": True}
    stream = server.complete("a", max_tokens=3, stream=True, stream_options=running)
    assert [chunk.usage.completion_tokens for chunk in stream] == [1, 2, 3, 3]
    [model] = server.client.models.list()
    assert (model.id, model.root, model.max_model_len) == (MODEL, MODEL, CONTEXT)


def test_each_prompt_has_its_choices_and_counts_once(server):
    answer = server.complete([[1, 2, 3], [4, 5]], n=2, extra_body={"stop": None, "novel": 1})
    assert [choice.index for choice in answer.choices] == [0, 1, 2, 3]
    assert len({choice.text for choice in answer.choices}) == 4
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (5, 4 * 16)


def test_an_answer_stops_at_its_natural_length(servecast):
    with StandIn(servecast, None, "--osl", 6) as server:
        for options, expected in [
            ({}, (6, "stop")),
            ({"max_tokens": 4}, (4, "length")),
            ({"max_tokens": 20, "min_tokens": 9}, (9, "stop")),
            ({"max_tokens": 20, "ignore_eos": True}, (20, "length")),
        ]:
            answer = server.chat(extra_body=options)
            assert (answer.usage.completion_tokens, answer.choices[0].finish_reason) == expected


@pytest.mark.parametrize("backend", ["vllm", "sglang", "trtllm"])
def test_a_conversation_hits_its_earlier_prompts_and_answers(servecast, backend):
    with StandIn(servecast, deployment(backend)) as server:
        messages = [{"role": "user", "content": [{"type": "text", "text": "word " * 40}]}]
        first = server.chat(messages=messages, max_tokens=50)
        reply = {"role": "assistant", "content": first.choices[0].message.content}
        second = server.chat(messages=[*messages, reply, *messages], max_tokens=1)
        # The last token that is generated has no KV.
        assert (cached(first), cached(second)) == (0, (first.usage.total_tokens - 1) // 16 * 16)
        assert (
            server.ask("/tokenize", {"messages": messages})[1]["count"] == first.usage.prompt_tokens
        )
        assert server.ask("/reset_prefix_cache", b"")[0] == 200
        assert cached(server.chat(messages=messages, max_tokens=1)) == 0


def test_tokens_turn_back_into_their_text(server):
    text = 'Ünïcode 世界, "quotes"\n\tand  12345 spaces '
    _, answer = server.ask("/tokenize", {"prompt": text, "return_token_strs": True})
    assert "".join(answer["token_strs"]) == text
    assert server.ask("/detokenize", {"tokens": answer["tokens"]}) == (200, {"prompt": text})


def test_a_tool_is_called_only_on_demand_with_arguments_that_fit(server):
    named = {"type": "function", "function": {"name": "weather"}}
    assert server.chat(tools=TOOLS, max_tokens=2).choices[0].message.tool_calls is None
    [choice] = server.chat(tools=TOOLS, tool_choice="required").choices
    [call] = choice.message.tool_calls
    assert (call.function.name, call.function.arguments) == ("clock", "{}")
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    for most in (3, 100):
        stream = server.chat(tools=TOOLS, tool_choice=named, max_tokens=most, stream=True)
        calls = [chunk.choices[0].delta.tool_calls[0] for chunk in stream]
        assert [call.function.name for call in calls[:2]] == ["weather", None]
        assert json.loads("".join(call.function.arguments for call in calls)) == SAMPLE
    for mode, names in (("auto", []), ("required", ["weather"])):
        allowed = {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": [named]}}
        [choice] = server.chat(tools=TOOLS, tool_choice=allowed, max_tokens=2).choices
        assert [call.function.name for call in choice.message.tool_calls or []] == names
    shape = {"type": "json_schema", "json_schema": {"name": "weather", "schema": WEATHER}}
    assert json.loads(server.chat(response_format=shape).choices[0].message.content) == SAMPLE


def test_bad_requests_get_the_protocols_errors(server):
    hello = {"messages": [{"role": "user", "content": "hello"}]}
    endless = {"type": "json_schema", "json_schema": {"schema": {"$ref": "#"}}}
    for path, body, status, words in [
        ("completions", b"{", 400, "not JSON"),
        ("completions", b'{"prompt": "\xff"}', 400, "not JSON"),
        ("completions", b"[" * 100_000, 400, "not JSON"),
        ("completions", [], 400, "an object"),
        ("completions", {}, 400, "prompt must be given"),
        ("completions", {"prompt": ""}, 400, "at least one token"),
        ("completions", {"prompt": [1, -1]}, 400, "token ids"),
        ("completions", {"prompt": "a", "model": "other"}, 404, "does not exist"),
        ("completions", {"prompt": "a", "max_tokens": 0}, 400, "max_tokens"),
        ("completions", {"prompt": "a", "max_tokens": 2, "min_tokens": 3}, 400, "min_tokens"),
        ("completions", {"prompt": "a", "max_tokens": CONTEXT}, 400, "context length"),
        ("completions", {"prompt": "a " * 10**6, "stream": True}, 400, "context length"),
        ("completions", {"prompt": ["a", "b"], "n": 1000}, 400, "choices"),
        ("completions", {"prompt": "a", "stream": "yes"}, 400, "true or false"),
        ("chat/completions", {"messages": []}, 400, "at least one message"),
        ("chat/completions", {"messages": [{"content": "a"}]}, 400, "role"),
        ("chat/completions", {"messages": [{"role": "user", "content": 1}]}, 400, "content"),
        ("chat/completions", hello | {"tool_choice": "required"}, 400, "tools"),
        ("chat/completions", hello | {"response_format": endless}, 400, "endless"),
        ("chat/completions/render", hello, 404, ""),
    ]:
        found, answer = server.ask("/v1/" + path, body)
        assert (found, answer["error"]["code"]) == (status, status), body
        assert words in answer["error"]["message"]
    assert server.complete([1] * (CONTEXT - 1)).usage.completion_tokens == 1


def test_the_key_guards_the_api_and_nothing_is_logged(servecast):
    with StandIn(servecast, None, "--api-key", "key") as server:
        assert server.chat("a secret", max_tokens=1).usage.completion_tokens == 1
        for path in ("/v1/completions", "/tokenize", "/reset_prefix_cache"):
            assert server.ask(path, {"prompt": "a"})[0] == 401
        assert (server.ask("/health")[0], server.log()) == (200, "")


@pytest.mark.parametrize("speedup", [1, 4])
def test_tokens_come_no_sooner_than_predicted_and_are_metered_as_predicted(servecast, speedup):
    with StandIn(servecast, deployment(ms=(120, 40)), "--speedup", speedup) as server:
        sent = time.monotonic()
        times = [time.monotonic() - sent for _ in server.complete("a", max_tokens=4, stream=True)]
        first = server.metric("vllm:time_to_first_token_seconds_sum")
        gaps = server.metric("vllm:inter_token_latency_seconds_sum")
        assert server.metric("servecast_serve_lateness_seconds_count") >= 1
    load = ["--isl", 1, "--osl", 4, "--concurrency", 1, "--requests", 1]
    predicted = json.loads(
        servecast("predict", "-c", "serve.yaml", *load, "--format", "json").stdout
    )
    assert first * speedup == pytest.approx(predicted["mean_ttft_ms"] / 1000)
    assert gaps * speedup == pytest.approx(3 * predicted["mean_itl_ms"] / 1000)
    assert all(seen >= first + index * gaps / 3 for index, seen in enumerate(times))


def test_a_disconnect_frees_the_request(servecast):
    with StandIn(servecast, deployment(ms=(2, 20))) as server:
        with server.complete(tokens(0, 4), max_tokens=4000, n=2, stream=True) as stream:
            next(stream)
            wait_until(lambda: server.metric("vllm:num_requests_running") == 2)
            assert server.metric("vllm:kv_cache_usage_perc") > 0
            assert server.ask("/flush_cache")[0] == 400
        wait_until(lambda: server.metric("vllm:kv_cache_usage_perc") == 0)
        assert server.metric("vllm:request_success_total", finished_reason="abort") == 2


def test_a_client_that_does_not_read_holds_up_nobody_and_loses_nothing(servecast):
    with StandIn(servecast, None, "--speedup", 1000) as server, socket.socket() as slow:
        body = json.dumps({"prompt": "a", "max_tokens": 4000, "n": 3, "stream": True})
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.connect(("127.0.0.1", server.port))
        head = f"POST /v1/completions HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
        slow.sendall((head + body).encode())
        wait_until(lambda: server.metric("vllm:generation_tokens_total") == 12_000)
        assert server.complete("b").usage.completion_tokens == 16
        with slow.makefile() as answer:
            events = answer.read().split("data: ")[1:]
        assert (len(events), events[-1]) == (12_001, "[DONE]\n\n")


def test_metrics_have_the_names_of_the_backend(servecast):
    name = 'a "model"\\'
    with StandIn(servecast, deployment("sglang"), "--served-model-name", name) as server:
        for _ in range(2):
            server.client.completions.create(model=name, prompt=tokens(0, 2), max_tokens=3)
        assert server.metric("sglang:prompt_tokens_total", model_name=r"a \"model\"\\") == 66
        assert server.metric("sglang:cached_tokens_total", cache_source="device") == 32
        assert server.metric("sglang:inter_token_latency_seconds_count") == 4
        assert server.metric("sglang:max_total_num_tokens", engine_type="unified") == 1000 * BLOCK
        assert server.metric("vllm:prompt_tokens_total") == 0
        with urllib.request.urlopen(server.url + "/metrics") as page:
            assert b"\nsglang:num_prefill_bootstrap_queue_reqs{" in page.read()


def test_a_whole_deployment_answers_each_request_once(servecast):
    document = deployment(
        roles=("prefill", "decode"),
        blocks=40,
        worker={"parallelism": {"replicas": 2}},
        router={"policy": "kv_router"},
        engine={"nextn": 2, "nextn_accepted": 1.0},
    )
    with StandIn(servecast, document) as server, ThreadPoolExecutor(8) as clients:

        def count_chunks(index):
            return len(list(server.complete(tokens(index % 3, 6), max_tokens=30, stream=True)))

        assert list(clients.map(count_chunks, range(24))) == [30] * 24
        assert server.metric("vllm:request_success_total") == 24
        assert server.metric("vllm:generation_tokens_total") == 24 * 30
        assert server.metric("vllm:spec_decode_num_accepted_tokens_total") > 0
        with pytest.raises(openai.BadRequestError, match="more KV cache"):
            server.complete(tokens(0, 50), stream=True)


def test_a_session_stays_with_its_worker(servecast):
    router = {"session_affinity": {"ttl_seconds": 300}}
    document = deployment(worker={"parallelism": {"replicas": 2}}, router=router)
    with StandIn(servecast, document) as server:
        for session in "aaab":
            server.complete("a", max_tokens=1, extra_headers={"x-session-affinity": session})
        ended = [server.metric("vllm:request_success_total", engine=rank) for rank in (0, 1)]
        assert ended == [3, 1]


def test_a_lost_worker_fails_its_streams_and_its_health_until_it_is_back(servecast):
    faults = [{"worker": 0, "at_seconds": 1.5, "down_seconds": 1}]
    document = deployment(ms=(2, 20), faults=faults, router={"max_retries": 0})
    with StandIn(servecast, document) as server:
        stream = server.complete(tokens(0, 2), max_tokens=4000, stream=True)
        with pytest.raises(openai.APIError, match="worker was lost"):
            list(stream)
        assert server.ask("/v1/completions", {"prompt": "a"})[0] == server.ask("/health")[0] == 503
        wait_until(lambda: server.ask("/health")[0] == 200)
        assert cached(server.complete(tokens(0, 2), max_tokens=1)) == 0


def test_what_cannot_be_served_is_refused_at_the_start(servecast):
    belady = deployment(worker={"kv_cache": {"eviction_policy": "belady"}})
    for document, flags, words in [
        (belady, [], "belady"),
        (deployment(), ["--speedup", 0], "--speedup"),
        (deployment(), ["--kv-events", "udp://127.0.0.1:1"], "not an endpoint"),
        (deployment(), ["--kv-events-topic", "t"], "need --kv-events"),
    ]:
        (servecast.folder / "bad.yaml").write_text(json.dumps(document))
        run = servecast("serve", "-c", "bad.yaml", "--port", 0, *flags)
        assert (run.returncode, run.stdout) == (2, "")
        assert words in run.stderr


def test_an_online_prediction_takes_the_time_that_it_predicts(servecast):
    (servecast.folder / "run.yaml").write_text(json.dumps(deployment(ms=(50, 10))))
    load = ["--osl", 6, "--concurrency", 1, "--requests", 3, "--format", "json", "--overwrite"]
    started = time.monotonic()
    online = json.loads(servecast("predict", "-c", "run.yaml", *load, "--online").stdout)
    assert time.monotonic() - started >= online["duration_ms"] / 1000 >= 0.3
    offline = json.loads(servecast("predict", "-c", "run.yaml", *load).stdout)
    for key in ("duration_ms", "mean_ttft_ms", "mean_itl_ms"):
        assert online[key] == offline[key]


def names_answered(server, names, key="none"):
    with openai.OpenAI(base_url=server.url + "/v1", api_key=key, max_retries=0) as client:
        for name in names:
            try:
                yield client.completions.create(model=name, prompt="a", max_tokens=1).model
            except openai.APIStatusError as error:
                yield error.status_code


def test_it_takes_the_names_and_key_of_a_servers_command(servecast):
    command = "vllm serve qwen/qwen3-8b --served-model-name prod old --api-key k1"
    flags = ["serve", "--hardware", "h200", "--server-command", command]
    names = ["prod", "old", "qwen/qwen3-8b", "Qwen/Qwen3-8B", "mine"]
    with Server(servecast, *flags) as server:
        assert list(names_answered(server, names, "k1")) == [*["prod"] * 4, 404]
        assert list(names_answered(server, ["prod"], "k2")) == [401]
    with Server(servecast, *flags, "--served-model-name", "mine", "--api-key", "k2") as server:
        assert list(names_answered(server, names, "k2")) == [*[404] * 4, "mine"]


def test_it_says_what_it_does_not_apply(servecast):
    command = "vllm serve qwen/qwen3-8b --api-key $UNSET_KEY"
    flags = ["--server-command", command, "--set", "execution.resources.memory_limit_gb=1"]
    with Server(servecast, "serve", "--hardware", "h200", *flags) as server:
        assert list(names_answered(server, ["qwen/qwen3-8b"])) == ["Qwen/Qwen3-8B"]
        assert "--api-key of --server-command is not applied, as $UNSET_KEY" in server.log()
        assert "execution section limits simulations" in server.log()
