"""How the router's tests call it."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

CHAT = "/v1/chat/completions"


def chat(text="hello", **fields):
    return {"model": "m", "messages": [{"role": "user", "content": text}], **fields}


def send(server, body, headers=None, path=CHAT):
    """Returns the connection, without waiting for the answer."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=30)
    data = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, data, headers or {})
    return connection


def finish(connection):
    """The answer, with its `text` and the number of its `worker`."""
    with closing(connection):
        answer = connection.getresponse()
        answer.text = answer.read().decode()
    answer.worker = int(answer.headers.get("x-servecast-worker", -1))
    return answer


def call(server, body=None, headers=None, path=CHAT):
    return finish(send(server, body, headers, path))


def healthy(server):
    workers = json.loads(call(server, path="/workers").text)["workers"]
    return [worker["url"] for worker in workers if worker["healthy"]]


def resident_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024
