"""A `servecast serve` with round numbers for times, and its clients."""

import json
import urllib.error
import urllib.request

import openai
from live import Server

MODEL = "meta-llama/Meta-Llama-3.1-8B"
BLOCK = 16
CONTEXT = 4096


def deployment(backend="vllm", roles=("aggregated",), blocks=1000, ms=(2, 1), worker=None, **more):
    """`ms` is the time of a prefill and of a decode pass."""
    worker = {
        "timing": {"type": "fixed", "prefill_ms": ms[0], "decode_ms": ms[1]},
        **(worker or {}),
    }
    capacity = {"block_size": BLOCK, "capacity": {"type": "fixed", "blocks": blocks}}
    worker["kv_cache"] = capacity | worker.get("kv_cache", {})
    engine = {
        "model": MODEL,
        "hardware": "h200_sxm",
        "backend": backend,
        "context_length": CONTEXT,
        "mode": "aggregated" if len(roles) == 1 else "disaggregated",
        "workers": dict.fromkeys(roles, worker),
    }
    return {**more, "engine": engine | more.get("engine", {})}


class StandIn(Server):
    def __init__(self, servecast, document=None, *args):
        (servecast.folder / "serve.yaml").write_text(json.dumps(document or deployment()))
        super().__init__(servecast, "serve", "-c", "serve.yaml", *args)
        self.client = openai.OpenAI(base_url=self.url + "/v1", api_key="key", max_retries=0)

    def __exit__(self, *error):
        self.client.close()
        survived = self.process.poll() is None or self.process.returncode == 0
        log = self.log()
        super().__exit__(*error)
        assert survived, log

    def chat(self, text="hello", **options):
        options.setdefault("messages", [{"role": "user", "content": text}])
        return self.client.chat.completions.create(model=MODEL, **options)

    def complete(self, prompt, **options):
        return self.client.completions.create(model=MODEL, prompt=prompt, **options)

    def ask(self, path, body=None):
        """The status and the JSON of the answer. With a `body` it is a POST."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        try:
            with urllib.request.urlopen(self.url + path, data, timeout=30) as answer:
                return answer.status, json.load(answer)
        except urllib.error.HTTPError as error:
            with error:
                return error.code, json.load(error)

    def next_source(self):
        """The endpoints of the next rank's events and of their replay."""
        return self.process.stdout.readline().removeprefix("kv-events ").strip().split(",")


def tokens(first, blocks, more=1):
    return list(range(first, first + blocks * BLOCK + more))


def cached(answer):
    return answer.usage.prompt_tokens_details.cached_tokens
