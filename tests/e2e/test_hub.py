"""Models from outside the catalogue, against a mock of the Hugging Face hub on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 7,
    "hidden_size": 1024,
    "num_attention_heads": 8,
    "intermediate_size": 4096,
    "vocab_size": 32000,
    "max_position_embeddings": 8192,
}
FILES = {
    "/acme/tiny/resolve/main/config.json": CONFIG,
    "/acme/tiny-fp4/resolve/main/config.json": CONFIG,
    "/acme/tiny-fp4/resolve/main/hf_quant_config.json": {"quantization": {"quant_algo": "NVFP4"}},
    "/mirrored/tiny/resolve/main/config.json": CONFIG,
    "/acme/gated/resolve/main/config.json": CONFIG,
}


class Hub(BaseHTTPRequestHandler):
    def answer(self):
        self.server.paths.append(self.path)
        body = json.dumps(FILES.get(self.path, {})).encode()
        status, code = 200, ""
        if "gated" in self.path and self.headers["Authorization"] != "Bearer mock-token":
            status, code = 401, "GatedRepo"
        elif self.path not in FILES:
            status, code = 404, "EntryNotFound" if "/acme/" in self.path else "RepoNotFound"
        self.send_response(status)
        if "/mirrored/" not in self.path:
            self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", f'"{len(body):040x}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def show(servecast, hub, tmp_path):
    env = {
        "HF_HUB_OFFLINE": "0",
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_CACHE": str(tmp_path / "hf" / "hub"),
        "HF_TOKEN": "",
        "no_proxy": "127.0.0.1",
    }
    return lambda name, **more: servecast("data", "show", name, env={**env, **more})


def test_model_is_downloaded_once(show, hub):
    first = show("acme/tiny")
    assert "7 layers" in first.stdout, first.stderr
    hub.paths.clear()
    assert show("acme/tiny").stdout == first.stdout
    assert hub.paths == []


def test_quantization_file_comes_too(show):
    assert "nvfp4" in show("acme/tiny-fp4").stdout


def test_a_mirror_without_error_codes_works(show):
    assert "7 layers" in show("mirrored/tiny").stdout


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_offline_asks_nothing(show, hub, variable):
    result = show("acme/tiny", **{"HF_HUB_OFFLINE": "", variable: "1"})
    assert result.returncode == 1
    assert variable in result.stderr
    assert hub.paths == []


def test_gated_model_needs_the_token(show):
    assert "set HF_TOKEN" in show("acme/gated").stderr
    assert "7 layers" in show("acme/gated", HF_TOKEN="mock-token").stdout


def test_misspelt_id_lists_the_nearest(show):
    result = show("Qwen/Qwen3-23B")
    assert "has no such model" in result.stderr
    assert "Qwen/Qwen3-32B" in result.stderr
