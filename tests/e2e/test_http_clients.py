"""HTTP as clients other than OpenAI's send it. `route` has the same server as `serve`."""

import contextlib
import http.client
import json
import socket
import types

import pytest
from live import wait_until
from stand_in import StandIn

BODY = b'{"prompt": "a", "max_tokens": 1}'


@pytest.fixture
def server(servecast):
    with StandIn(servecast) as running:
        yield running


def connect(server):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30))


def ask(client, method, path, body=None):
    client.request(method, path, body)
    answer = client.getresponse()
    answer.body = answer.read()
    return answer


def talk(server, message):
    """All that the server says to `message`, until it closes."""
    with socket.create_connection(("127.0.0.1", server.port), 30) as peer:
        peer.sendall(message)
        with peer.makefile("rb") as answers:
            return answers.read()


def test_head_gets_no_body_and_changes_nothing(server):
    heads = b"HEAD /health HTTP/1.1\r\n\r\nHEAD /flush_cache HTTP/1.1\r\nconnection: close\r\n\r\n"
    health, flush, rest = talk(server, heads).split(b"\r\n\r\n")
    assert (health[:12], flush[:12], rest) == (b"HTTP/1.1 200", b"HTTP/1.1 405", b"")


def test_refusals_say_what_would_do(servecast):
    with StandIn(servecast, None, "--api-key", "key") as server, connect(server) as client:
        assert ask(client, "GET", "/v1/models").headers["www-authenticate"] == "Bearer"
        assert ask(client, "POST", "/health").headers["allow"] == "GET"


def test_a_line_break_after_a_body_is_no_request(server):
    post = b"POST /v1/completions HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (len(BODY), BODY)
    answers = talk(server, post + b"\r\nGET /health HTTP/1.0\r\nexpect: 100-continue\r\n\r\n")
    assert [answer[:3] for answer in answers.split(b"HTTP/1.1 ")[1:]] == [b"200", b"200"]


def test_past_the_limit_of_connections_only_health_and_metrics_answer(servecast):
    def call(*request):
        with connect(server) as client:
            return ask(client, *request)

    with StandIn(servecast, None, "--max-connections", 1) as server:
        with connect(server) as first:
            assert ask(first, "GET", "/v1/models").status == 200
            refused = call("POST", "/v1/completions", BODY)
            assert (refused.status, refused.headers["retry-after"]) == (503, "1")
            assert "limit of 1 connections" in json.loads(refused.body)["error"]["message"]
            health = call("GET", "/health")
            assert (health.status, health.headers["connection"]) == (200, "close")
            assert ask(first, "POST", "/v1/completions", BODY).status == 200
        wait_until(lambda: call("POST", "/v1/completions", BODY).status == 200)


def test_with_few_descriptors_every_client_still_gets_an_answer(servecast):
    limited = servecast.folder / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 64\nexec "{servecast.path}" "$@"\n')
    limited.chmod(0o755)
    command = types.SimpleNamespace(path=limited, folder=servecast.folder)
    with StandIn(command) as server, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(150)]
        for client in clients:
            client.request("GET", "/v1/models")
        statuses = []
        for client in clients:
            with client.getresponse() as answer:
                statuses.append(answer.status)
                answer.read()
        admitted = statuses.count(200)
        assert statuses == [200] * admitted + [503] * (150 - admitted)
        assert 32 <= admitted < 64
