"""Lists what users can rely on. Each function yields a place and a name that is public there."""

import csv
import inspect
import json
import re
import urllib.error
import urllib.request

from live import Server, wait_until


def commands(servecast, path=()):
    text = servecast(*path, "--help").stdout
    place = " ".join(("servecast", *path))
    for spellings in re.findall(r"^(?:  | {10})(-[\w-]+(?:, +-[\w-]+)*)", text, re.MULTILINE):
        yield from ((place, flag) for flag in re.split(", +", spellings))
    listing = text.partition("SUBCOMMANDS:")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        yield from commands(servecast, (*path, name))


def keys(servecast):
    schema = json.loads(servecast("schema", "--format", "json").stdout)

    def walk(node, place):
        for name, key in node.get("items", node).get("properties", {}).items():
            yield place, name
            yield from ((f"{place}.{name}", word) for word in key.get("enum", []) if word)
            yield from walk(key, f"{place}.{name}")

    yield from walk(schema, "yaml")
    yield from walk(schema["$defs"]["worker"], "yaml.engine.workers.ROLE")


MODEL = "--model Qwen/Qwen3-8B --hardware h200"
LOAD = "--isl 600 --osl 8 --rate 40 --requests 20"
GOAL = "--slo p99_ttft<200ms --gpu-price 3"
CAPTURES = "--capture-per-request --capture-kv-events --capture-telemetry --detail all"
PLANNER = "--set planner={policy: enabled, target: latency, load_adjustment_interval_seconds: 1}"
# Among them, they have each optional part of the results.
RUNS = [
    f"predict {MODEL} {LOAD} {GOAL} {CAPTURES} --replicas 2 --router kv_router --host-cache 8GB"
    " --explain --set traffic.classes=[{name: a, weight: 1}]",
    f"predict {MODEL} --trace chat.jsonl {CAPTURES} --set engine.mode=disaggregated {PLANNER}"
    " --set faults=[{worker: 0, role: decode, down_seconds: 1}]",
    f"predict {MODEL} --trace agent.jsonl {CAPTURES}",
    f"predict --model Qwen/Qwen3-VL-8B-Instruct --hardware h200 {LOAD} {CAPTURES}"
    " --set traffic.source.images={height: 224, width: 224}"
    " --set engine.workers.encoder.replicas=1",
    f"compare {MODEL} {LOAD} {GOAL} --vary replicas=1,2",
    f"capacity {MODEL} {LOAD} {GOAL}",
    f"recommend {MODEL} {LOAD} {GOAL} --max-gpus 1",
    f"calibrate {MODEL} runs.csv",
]
TURN = {"session_id": "s", "input_length": 512, "output_length": 8, "hash_ids": [1]}
AGENT_HEADER = {"schema": "dynamo.agentic_mooncake", "version": 2, "block_size": 512}
AGENT_HEADER |= {"hash_id_scope": "local", "source": {"format": "test", "digest": "none"}}
AGENT_CALL = TURN | {"request_id": "r", "play_id": "p", "model": "m", "not_before_ms": 0}
ROWS = {
    "chat.jsonl": [TURN | {"timestamp": 0}, TURN | {"timestamp": 3000}],
    "agent.jsonl": [AGENT_HEADER, AGENT_CALL | {"dependencies": []}],
}
# What these hold is listed elsewhere: keys of the configuration, or the summary again.
REPEATS = re.compile(
    r"\.(config|configuration|differences|prediction_config|search_space|workload|per_request"
    r"|summary\.metrics)$"
)


def fields_of(value, place):
    if isinstance(value, list):
        for item in value:
            yield from fields_of(item, place)
    elif isinstance(value, dict):
        for name, member in value.items():
            yield place, name
            if not REPEATS.search(f"{place}.{name}"):
                yield from fields_of(member, f"{place}.{name}")


def fields_in(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".csv":
        return [(path.name, column) for column in next(csv.reader(text.splitlines()))]
    rows = [text] if path.suffix == ".json" else text.splitlines()
    return fields_of([json.loads(row) for row in rows], path.name)


def outputs(servecast):
    def run(line, *more):
        done = servecast(*re.findall(r"(?:[^ {]|\{.*?\})+", line), *more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name, rows in ROWS.items():
        (servecast.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    (servecast.folder / "runs.csv").write_text("isl,osl,concurrency,ttft_ms,tpot_ms\n50,4,1,20,6\n")
    for number, line in enumerate(RUNS):
        run(line, "--output-dir", number)
        for path in (servecast.folder / str(number)).iterdir():
            yield f"files of {line.split()[0]}", path.name
            if path.suffix in (".json", ".jsonl", ".csv"):
                yield from fields_in(path)
    profile = run("profile chat.jsonl --model Qwen/Qwen3-8B --format json")
    yield from fields_of(json.loads(profile), "profile")


ROUTES = """GET:/health GET:/metrics GET:/v1/models GET:/workers GET:/flush_cache POST:/flush_cache
POST:/reset_prefix_cache POST:/tokenize POST:/detokenize POST:/v1/completions
POST:/v1/chat/completions POST:/v1/embeddings"""
BODY = {"prompt": "hi", "messages": [{"role": "user", "content": "hi"}], "max_tokens": 2}


def ask(server, route):
    method, path = route.split(":")
    body = json.dumps(BODY).encode() if method == "POST" else None
    try:
        with urllib.request.urlopen(server.url + path, body, timeout=30) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def served_by(server, name):
    for route in ROUTES.split():
        status, _ = ask(server, route)
        # A 404 may be the worker's. A path that is the router's own refuses other methods.
        is_relayed = status == 404 and ask(server, route.replace("POST", "GET"))[0] == 405
        if status not in (404, 405) or is_relayed:
            yield f"routes of {name}", route
    for metric in re.findall(r"^# TYPE (\S+)", ask(server, "GET:/metrics")[1], re.MULTILINE):
        yield f"metrics of {name}", metric


def servers(servecast):
    for backend in ("vllm", "sglang"):
        with Server(servecast, "serve", *MODEL.split(), "--backend", backend) as worker:
            yield from served_by(worker, f"serve --backend {backend}")
    for policy in ("kv_router", "thompson"):
        with (
            Server(servecast, "serve", *MODEL.split()) as worker,
            Server(servecast, "route", "--router", policy, worker.url) as router,
        ):
            wait_until(lambda: ask(router, "GET:/health")[0] == 200)
            yield from served_by(router, "route")


def parameters_of(function, place):
    """One that may be given by position is listed with it: `0:config`."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        is_positional = parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        name = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        name += "" if parameter.default is parameter.empty else "="
        yield place, f"{position}:{name}" if is_positional else name


def python(_):
    import servecast

    for name in (*servecast.__all__, "__version__"):
        yield "python servecast", name
        thing = getattr(servecast, name)
        if inspect.isfunction(thing) or name == "HintsTransport":
            yield from parameters_of(thing, f"python servecast.{name}()")
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            members = (member for member in dir(thing) if not member.startswith("_"))
            yield from ((f"python servecast.{name}", member) for member in members)
