"""`servecast route` in front of `servecast serve`."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import openai
import pytest
from live import Server, wait_until
from route_client import call, chat, finish, healthy, send

MODEL = "Qwen/Qwen3-32B"
ENDED = "dynamo_frontend_requests_total"


@pytest.fixture
def stack(servecast):
    """A router and its two workers. Each runs two requests at a time."""
    engine = ["--model", MODEL, "--hardware", "h200_sxm", "--speedup", 4]
    engine += ["--set", "engine.workers.aggregated.scheduler.max_sequences=2"]
    with ExitStack() as servers:
        workers = [servers.enter_context(Server(servecast, "serve", *engine)) for _ in range(2)]
        route = ["route", "--router", "least_loaded", *(worker.url for worker in workers)]
        yield servers.enter_context(Server(servecast, *route)), workers


def test_the_openai_client_works_through_it(stack):
    router, _ = stack
    with openai.OpenAI(base_url=router.url + "/v1", api_key="none", max_retries=0) as client:
        assert [model.id for model in client.models.list()] == [MODEL]
        request = chat(model=MODEL, max_tokens=5, extra_body={"ignore_eos": True})
        assert client.chat.completions.create(**request).usage.completion_tokens == 5
        assert len(list(client.chat.completions.create(**request, stream=True))) == 5
        with pytest.raises(openai.NotFoundError):
            client.chat.completions.create(**chat(model="other"))


def test_killing_a_worker_fails_only_the_streams_that_had_begun_on_it(stack):
    router, (victim, survivor) = stack

    def stream(worker, tokens):
        body = chat(model=MODEL, stream=True, max_tokens=tokens, ignore_eos=True)
        return send(router, body, {"x-dynamo-worker-instance-id": str(worker)})

    begun = [stream(0, 20_000) for _ in range(2)]
    answers = [connection.getresponse() for connection in begun]
    waiting = [stream(number % 2, 8) for number in range(20)]
    waiting += [send(router, chat(model=MODEL, max_tokens=8, ignore_eos=True)) for _ in range(10)]
    wait_until(lambda: victim.metric("vllm:num_requests_waiting") >= 10)
    victim.process.kill()

    for connection, answer in zip(begun, answers, strict=True):
        *_, error, done, _ = answer.read().decode().split("\n\n")
        assert (json.loads(error[6:])["error"]["code"], done) == (502, "data: [DONE]")
        connection.close()
    for number, answer in enumerate(map(finish, waiting)):
        assert (answer.status, answer.worker) == (200, 1)
        assert answer.text.count('"content"') == (8 if number < 20 else 1)
    assert call(router, chat(model=MODEL, max_tokens=1)).worker == 1
    assert (router.metric(ENDED, status="success"), router.metric(ENDED)) == (31, 33)
    assert router.metric("dynamo_frontend_inflight_requests") == 0
    wait_until(lambda: healthy(router) == [survivor.url])


def test_an_agent_trace_ranks_policies_as_the_simulator_does(servecast):
    script = Path(__file__).resolve().parents[2] / "bench" / "live_ranking.py"
    flags = "--agents 10 --speedup 20 --policies round_robin cache_aware"
    output = subprocess.check_output([sys.executable, script, servecast.path, *flags.split()])
    blind, aware = map(json.loads, output.splitlines())
    for run in ("simulated", "live"):
        assert aware[run]["reuse"] > blind[run]["reuse"] + 0.1
