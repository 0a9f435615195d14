"""The two ends of bench/live_router.py: a worker that does no work, and a closed-loop client.

Run alone, it is that worker: it prints its port and serves until it is killed.
"""

import contextlib
import re
import select
import socket
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

TOKEN_INTERVAL_S = 0.02
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
MAX_TOKENS = re.compile(rb'"max_(?:completion_)?tokens": *(\d+)')
STREAMS = re.compile(rb'"stream": *true')
ANSWER = (
    b'{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,'
    b'"message":{"role":"assistant","content":"fine, thank you"},"finish_reason":"stop"}],'
    b'"usage":{"prompt_tokens":40,"completion_tokens":4,"total_tokens":44}}'
)
EVENT = (
    b'data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m",'
    b'"choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}]}\n\n'
)
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
)
LAST_CHUNK = b"0\r\n\r\n"


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def whole(status: bytes, body: bytes) -> bytes:
    head = b"HTTP/1.1 %s\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
    return head % (status, len(body)) + body


def is_whole(message: bytes) -> bool:
    end = message.find(b"\r\n\r\n")
    if end < 0:
        return False
    if length := LENGTH.search(message, 0, end):
        return len(message) >= end + 4 + int(length[1])
    return not message.startswith(b"HTTP") or message.endswith(LAST_CHUNK)


class Worker:
    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited
        self.poll = select.epoll()
        self.poll.register(self.listener, select.EPOLLIN)
        self.peers: dict[int, tuple[socket.socket, bytes]] = {}
        self.streams: deque[tuple[float, socket.socket, int]] = deque()  # the next due first

    def serve(self) -> None:
        while True:
            wait_s = max(0, self.streams[0][0] - time.monotonic()) if self.streams else None
            for number, _ in self.poll.poll(wait_s):
                if number in self.peers:
                    self.read(number)
                else:
                    peer, _ = self.listener.accept()
                    self.peers[peer.fileno()] = peer, b""
                    self.poll.register(peer, select.EPOLLIN)
            while self.streams and self.streams[0][0] <= time.monotonic():
                self.emit(*self.streams.popleft()[1:])

    def read(self, number: int) -> None:
        peer, request = self.peers.pop(number)
        data = b""
        with contextlib.suppress(ConnectionError):
            data = peer.recv(1 << 16)
        if not data:
            peer.close()
            return
        request += data
        if is_whole(request):
            self.answer(peer, request)
            request = b""
        self.peers[number] = peer, request

    def answer(self, peer: socket.socket, request: bytes) -> None:
        if request.startswith(b"GET /health "):
            peer.sendall(whole(b"200 OK", b"{}"))
        elif request.startswith(b"POST /v1/chat/completions/render "):
            words = request[request.find(b"\r\n\r\n") :].split()
            ids = b",".join(b"%d" % (hash(word) % 50_000) for word in words)
            peer.sendall(whole(b"200 OK", b'{"token_ids":[%s]}' % ids))
        elif not request.startswith(b"POST /v1/chat/completions "):
            peer.sendall(whole(b"404 Not Found", b"{}"))
        elif STREAMS.search(request) and (count := MAX_TOKENS.search(request)):
            self.emit(peer, int(count[1]), STREAM_HEAD)
        else:
            peer.sendall(whole(b"200 OK", ANSWER))

    def emit(self, peer: socket.socket, left: int, head: bytes = b"") -> None:
        tail = b"" if left > 1 else chunk(b"data: [DONE]\n\n") + LAST_CHUNK
        with contextlib.suppress(OSError):
            peer.sendall(head + chunk(EVENT) + tail)
            if left > 1:
                self.streams.append((time.monotonic() + TOKEN_INTERVAL_S, peer, left - 1))


@dataclass
class Call:
    peer: socket.socket
    started: float
    answer: bytes = b""
    first_event: float | None = None


@dataclass
class Client:
    """Sends each request as soon as one of its connections is free."""

    port: int
    requests: Iterator[bytes]
    #: To the first event of a stream, or to the end of any other answer.
    latencies_s: list[float] = field(default_factory=list)
    events: int = 0
    calls: dict[int, Call] = field(default_factory=dict)

    def run(self, connections: int, ramp_s: float = 0) -> list[float]:
        with select.epoll() as poll:
            started = time.perf_counter()
            openings = deque(started + ramp_s * i / connections for i in range(connections))
            while self.calls or openings:
                while openings and openings[0] <= time.perf_counter():
                    openings.popleft()
                    peer = socket.create_connection(("127.0.0.1", self.port))
                    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    poll.register(peer, select.EPOLLIN)
                    self.send(peer)
                ready = poll.poll(0.001 if openings else 30 if self.calls else 0)
                if self.calls and not ready and not openings:
                    raise RuntimeError("no answer within 30 s")
                for number, _ in ready:
                    self.read(self.calls[number])
        return self.latencies_s

    def send(self, peer: socket.socket) -> None:
        if request := next(self.requests, None):
            self.calls[peer.fileno()] = Call(peer, time.perf_counter())
            peer.sendall(request)
        else:
            self.calls.pop(peer.fileno(), None)
            peer.close()

    def read(self, call: Call) -> None:
        data = call.peer.recv(1 << 16)
        now = time.perf_counter()
        call.answer += data
        if not data or not call.answer.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"a request failed: {call.answer[:300]!r}")
        if call.first_event is None and b"data:" in data:
            call.first_event = now
        if is_whole(call.answer):
            self.latencies_s.append((call.first_event or now) - call.started)
            self.events += call.answer.count(b"data: {")
            self.send(call.peer)


if __name__ == "__main__":
    worker = Worker()
    print(worker.listener.getsockname()[1], flush=True)
    worker.serve()
