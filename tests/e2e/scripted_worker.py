"""A worker for the router's tests, which does what each request's `script` says."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EVENT = b'data: {"choices":[{"index":0,"delta":{"content":" word"}}]}\n\n'


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def reply(self, status, body):
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.flush()

    def do_GET(self):
        worker = self.server
        pages = {
            "/health": (worker.health, {}),
            "/v1/models": (worker.listing, {"data": [{"id": worker.model}]}),
            "/metrics": (200, worker.page),
        }
        self.reply(*pages[self.path])

    def do_POST(self):
        worker = self.server
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw)
        if self.path == "/tokenize":
            self.reply(200, {"tokens": list(body["messages"][0]["content"].encode())})
            return
        worker.seen.append((self.path, self.headers, raw))
        script = worker.script | body.get("script", {})
        if script.get("crash"):
            worker.stop()
        if script.get("hold"):
            worker.gate.acquire()
        if body.get("stream"):
            self.stream(script)
        else:
            usage = {"prompt_tokens": script.get("prompt_tokens", 9), "completion_tokens": 3}
            usage["prompt_tokens_details"] = {"cached_tokens": 4}
            self.reply(script.get("status", 200), {"choices": [], "usage": usage})

    def stream(self, script):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.flush()
        for _ in range(script.get("tokens", 3)):
            self.send_chunk(EVENT * script.get("burst", 1))
            self.server.bytes_sent += len(EVENT) * script.get("burst", 1)
            if script.get("step"):
                self.server.gate.acquire()
        if script.get("await_close"):
            self.rfile.read(1)
            self.server.closed.set()
        elif not script.get("die"):
            self.send_chunk(b"data: [DONE]\n\n")
            self.send_chunk(b"")
            return
        self.close_connection = True


class Worker(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = {}
        self.health = self.listing = 200
        self.model = "m"
        self.page = ""
        self.tls = None
        self.seen = []
        self.bytes_sent = 0
        self.gate = threading.Semaphore(0)
        self.closed = threading.Event()
        self.peers = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def process_request(self, request, client_address):
        if self.tls:
            request = self.tls.wrap_socket(request, server_side=True)
        self.peers.append(request)
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        """Routers hang up on it."""

    def stop(self):
        self.shutdown()
        self.socket.close()
        for peer in self.peers:
            with contextlib.suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
        self.gate.release(1000)
