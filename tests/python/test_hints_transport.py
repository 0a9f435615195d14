import asyncio
import http.server
import json
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import httpx2
import openai
import pytest

import servecast

PACKAGE = Path(servecast.__file__).parent
CHAT = {"model": "m", "messages": [{"role": "user", "content": "é"}]}


class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        fails = body.get("user") == "retry" and self.headers["x-stainless-retry-count"] == "0"
        answer = json.dumps({"body": body, "headers": dict(self.headers)}).encode()
        self.send_response(503 if fails else 200)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(answer)


@pytest.fixture(scope="module")
def url():
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def client_of(url, library=httpx2, **options):
    sender = library.Client(transport=servecast.HintsTransport(**options))
    return openai.OpenAI(base_url=url, api_key="none", http_client=sender)


def nvext_sent(client, **more):
    return client.chat.completions.create(**CHAT, **more).body["nvext"]


def prediction(remaining, tokens, gap_ms, sensitivity=None):
    return {
        "remaining_calls": {"mean": remaining},
        "output_tokens": {"p90": tokens},
        "interarrival_ms": {"mean": gap_ms},
        "latency_sensitivity": sensitivity,
    }


@pytest.fixture
def trie(tmp_path):
    search = {"predictions_any_index": prediction(9, 30, 0)}
    by_index = {"1": prediction(1.9, 200.5, 1500, 4), "2": prediction(0, 700, 10)}
    root = {
        "predictions_any_index": prediction(5, 100, 250),
        "children": {
            "workflow": {"children": {"agent": {"predictions_by_call_index": by_index}}},
            "agent": {"children": {"search": search}},
        },
    }
    path = tmp_path / "hints.json"
    path.write_text(json.dumps({"version": "1.0", "root": root}), encoding="utf-8-sig")
    return path


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_fixed_hints_join_the_body_of_either_library(url, library):
    with client_of(url, library, prefix_id="a", total_requests=3, osl="low") as client:
        hints = {"prefix_id": "a", "total_requests": 3, "osl": 128}
        assert client.chat.completions.create(**CHAT).body == CHAT | {
            "nvext": {"agent_hints": hints}
        }
        own = {"nvext": {"agent_hints": {"osl": 7}, "cache_salt": "s"}}
        assert nvext_sent(client, extra_body=own) == {
            "agent_hints": hints | {"osl": 7},
            "cache_salt": "s",
        }
        assert client.post("/embeddings", body={"input": "x"}, cast_to=object)["body"] == {
            "input": "x"
        }


def test_a_trie_predicts_each_call_of_each_agent(url, trie):
    client = client_of(url, trie=trie, iat=99, pin="always")
    with servecast.conversation() as outer:
        assert nvext_sent(client, user="retry") == {
            "agent_hints": {
                "prefix_id": outer,
                "total_requests": 2,
                "reuse_budget": 1,
                "osl": 200,
                "iat": 1500,
                "latency_sensitivity": 4,
            },
            "cache_control": {"type": "ephemeral", "ttl": "2s"},
        }
        with servecast.conversation("search", osl=5) as inner:
            hints = nvext_sent(client)["agent_hints"]
            assert (hints["reuse_budget"], hints["osl"], hints["iat"]) == (9, 5, 99)
            assert hints["prefix_id"] == inner != outer
        last = nvext_sent(client)
        assert (last["agent_hints"]["reuse_budget"], "cache_control" in last) == (0, False)
        assert nvext_sent(client)["agent_hints"]["osl"] == 100
    assert nvext_sent(client) == {"agent_hints": {"osl": 100, "iat": 250}}


def test_the_trie_that_profile_writes_is_read(url, tmp_path):
    trace = Path(__file__).parents[2] / "examples/support-desk.jsonl"
    command = [PACKAGE.parents[1] / "servecast", "profile", trace, "--hints-out", tmp_path / "t"]
    subprocess.run(command, check=True, capture_output=True)
    root = json.loads((tmp_path / "t").read_text())["root"]
    first = root["children"]["workflow"]["children"]["agent"]["predictions_by_call_index"]["1"]
    with servecast.conversation():
        hints = nvext_sent(client_of(url, trie=tmp_path / "t"))["agent_hints"]
    assert hints["osl"] == int(first["output_tokens"]["p90"])


def test_concurrent_tasks_keep_their_own_conversations(url):
    async def agent(client, name):
        with servecast.conversation(prefix_id=name):
            answers = [await client.chat.completions.create(**CHAT) for _ in range(2)]
        return [answer.body["nvext"]["agent_hints"]["prefix_id"] for answer in answers]

    async def both():
        async with httpx2.AsyncClient(transport=servecast.HintsTransport()) as sender:
            client = openai.AsyncOpenAI(base_url=url, api_key="none", http_client=sender)
            return await asyncio.gather(agent(client, "a"), agent(client, "b"))

    assert asyncio.run(both()) == [["a", "a"], ["b", "b"]]


def test_other_carriers(url):
    assert nvext_sent(client_of(url, carrier="dynamo", prefix_id="a", osl=9, priority=2)) == {
        "agent_hints": {"osl": 9, "priority": 2},
        "annotations": ["prefix_id:a", "osl:9"],
    }
    seen = client_of(url, carrier="headers", prefix_id="a\r\nb").chat.completions.create(**CHAT)
    assert (seen.body, seen.headers["x-prefix-id"]) == (CHAT, "a%0D%0Ab")


def test_a_priority_is_not_sent_as_the_toolkits(url):
    assert nvext_sent(client_of(url, prefix_id="a", latency_sensitivity=1, priority=7)) == {
        "agent_hints": {"latency_sensitivity": 1, "priority": 7},
        "annotations": ["prefix_id:a"],
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ols": 5}, "unknown hint ols"),
        ({"osl": 0}, "osl takes a number from 1"),
        ({"iat": float("nan")}, "iat takes"),
        ({"carrier": "headers", "priority": 1}, "no header carries a priority"),
        ({"carrier": "dynamo", "pin": "always"}, "only the carrier nvext"),
        ({"trie": "absent.json"}, "cannot read absent.json"),
        ({"trie": __file__}, "is not a prediction trie"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(servecast.Error, match=message):
        servecast.HintsTransport(**options)


def test_the_package_imports_no_http_library():
    script = "import servecast, sys; print([name for name in sys.modules if 'httpx' in name])"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent) == b"[]\n"


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_it_allows_as_many_connections_as_the_openai_client(url, library, monkeypatch):
    given, real = [], library.HTTPTransport
    monkeypatch.setattr(
        library, "HTTPTransport", lambda limits: given.append(limits) or real(limits=limits)
    )
    client_of(url, library).chat.completions.create(**CHAT)
    assert given[0].max_connections == openai.DEFAULT_CONNECTION_LIMITS.max_connections
