import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.error
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest
from live import wait_until
from route_client import call, chat
from stack import MODEL, STAND_INS, complete, stack, status

ALONE = "--no-monitoring"


def runs(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def serve_command(servecast):
    return f"'{servecast.path}' serve {' '.join(STAND_INS)} --port {{port}}"


def test_a_stack_serves_survives_a_loss_and_stops(servecast):
    with stack(servecast, ALONE, *STAND_INS, "--gpus", "0-3", "--tp", 2) as up:
        assert up.returncode == 0, up.stderr
        url = up.stdout.splitlines()[0]
        parts = status(servecast)
        assert {name: (part["state"], part["gpus"]) for name, part in parts.items()} == {
            "router": ("ready", None),
            "worker-0": ("ready", "0,1"),
            "worker-1": ("ready", "2,3"),
        }
        assert parts["router"]["url"] == url
        assert servecast("status", "--state-dir", "stack").returncode == 0

        again = servecast("up", "--state-dir", "stack", "--port", 0, ALONE, *STAND_INS)
        assert "servecast down" in again.stderr
        assert status(servecast) == parts

        os.kill(parts["worker-0"]["pid"], signal.SIGKILL)
        wait_until(lambda: status(servecast)["worker-0"]["state"] == "ended")
        for number in range(4):
            assert complete(url, f"prompt {number}")[1] in parts["worker-1"]["url"]
        assert servecast("status", "--state-dir", "stack").returncode == 1

        assert servecast("down", "--state-dir", "stack").stdout == "Stopped.\n"
        assert not any(runs(part["pid"]) for part in parts.values())
        assert servecast("down", "--state-dir", "stack").stdout == "Nothing was running.\n"
        assert "no stack is up" in servecast("status", "--state-dir", "stack").stderr


def test_the_router_follows_the_events_of_every_rank_behind_a_key(servecast):
    flags = ["--replicas", 2, "--dp", 2, "--router", "kv_router", "--kv-block-size", 32]
    with stack(servecast, ALONE, *STAND_INS, *flags, "--api-key", "secret") as up:
        assert up.returncode == 0, up.stderr
        parts = status(servecast)
        url, key = parts["router"]["url"], {"authorization": "Bearer secret"}
        assert len(parts["worker-1"]["kv_events"]) == 2
        assert b"secret" not in Path(f"/proc/{parts['router']['pid']}/cmdline").read_bytes()
        with pytest.raises(urllib.error.HTTPError, match="401"):
            complete(url, "hello")
        prompt = list(range(1, 120))
        wait_until(
            lambda: complete(url, prompt, 1, key)[0]["prompt_tokens_details"]["cached_tokens"] == 96
        )
        assert "tcp://" in (servecast.folder / "stack/workers.txt").read_text()


def test_a_fault_befalls_the_worker_that_it_names(servecast):
    fault = "faults=[{worker: 1, at_seconds: 1.5, down_seconds: 600}]"
    with stack(servecast, ALONE, *STAND_INS, "--gpus", "0,1", "--set", fault, "--ready-timeout", 5):
        wait_until(lambda: status(servecast)["worker-1"]["state"] == "unready")
        assert status(servecast)["worker-0"]["state"] == "ready"


def test_a_stack_records_under_a_name_of_its_own(servecast):
    with stack(servecast, ALONE, *STAND_INS, "--served-model-name", "m", "--record", "a.jsonl"):
        port = int(status(servecast)["router"]["url"].rpartition(":")[2])
        assert call(SimpleNamespace(port=port), chat(max_tokens=3)).status == 200
    assert json.loads((servecast.folder / "a.jsonl").read_text())["output_length"] == 3


def test_the_limit_of_connections_is_the_routers(servecast):
    with stack(servecast, ALONE, *STAND_INS, "--max-connections", 1):
        router = SimpleNamespace(port=int(status(servecast)["router"]["url"].rpartition(":")[2]))

        def is_refused_beside_another():
            with socket.create_connection(("127.0.0.1", router.port)):
                return call(router, path="/workers").status == 503

        wait_until(is_refused_beside_another)
        wait_until(lambda: call(router, path="/workers").status == 200)


def test_a_deployment_of_two_pools_is_one_worker(servecast):
    engine = {"model": MODEL, "hardware": "h200", "mode": "disaggregated"}
    engine["workers"] = {"prefill": {}, "decode": {}}
    (servecast.folder / "pd.yaml").write_text(json.dumps({"engine": engine}))
    with stack(servecast, ALONE, "-c", "pd.yaml") as up:
        assert list(status(servecast)) == ["router", "worker-0"], up.stderr
        assert complete(up.stdout.splitlines()[0], "hello")[0]["completion_tokens"] == 4


def test_a_command_gets_its_gpus_and_one_that_fails_is_left_out(servecast):
    command = (
        "echo $CUDA_VISIBLE_DEVICES {tp} {model} '{\"a\":{index}}' > seen-{index}; "
        "[ {index} = 0 ] && echo out of memory && exit 3; " + serve_command(servecast)
    )
    flags = ["--replicas", 2, "--tp", 2, "--model", "a; b $HOME", "--worker-command", command]
    gpus = {"CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b,GPU-c,GPU-d,GPU-e"}
    with stack(servecast, ALONE, *flags, env=gpus) as up:
        assert up.returncode == 0, up.stderr
        assert "worker-0 has ended" in up.stderr
        assert "out of memory" in up.stderr
        assert (servecast.folder / "seen-1").read_text() == 'GPU-c,GPU-d 2 a; b $HOME {"a":1}\n'
        assert complete(up.stdout.splitlines()[0], "hello")[0]["completion_tokens"] == 4


def test_down_ends_what_a_worker_has_left_even_if_it_ignores_sigterm(servecast):
    command = "(trap '' TERM; exec sleep 120) & echo $! > child; exec " + serve_command(servecast)
    with stack(servecast, ALONE, "--worker-command", command):
        child = int((servecast.folder / "child").read_text())
        leader = status(servecast)["worker-0"]["pid"]
        os.kill(leader, signal.SIGKILL)
        wait_until(lambda: not runs(leader))
        assert runs(child)
        assert servecast("down", "--state-dir", "stack", "--timeout", 0.1).returncode == 0
        assert not runs(child)


def test_down_spares_a_process_that_has_taken_over_an_id(servecast):
    with subprocess.Popen(["sleep", "120"], start_new_session=True) as other:
        part = {"kind": "worker", "name": "worker-0", "url": "http://127.0.0.1:1", "gpus": ""}
        part |= {"kv_events": [], "pid": other.pid, "birth": "another boot/17"}
        record = json.dumps({"format_version": 1, "parts": [part]})
        (servecast.folder / "stack.json").write_text(record)
        result = servecast("down", "--state-dir", ".")
        was_spared = other.poll() is None
        other.kill()
    assert (result.stdout, was_spared) == ("Nothing was running.\n", True)


def test_nothing_is_left_when_no_worker_becomes_ready(servecast):
    command = "echo $$ > pid; exec sleep 120 {port}"
    with stack(servecast, ALONE, "--worker-command", command, "--ready-timeout", 1) as up:
        assert (up.returncode, up.stdout) == (1, "")
        assert "no worker became ready" in up.stderr
        assert status(servecast) == {}
        assert not runs(int((servecast.folder / "pid").read_text()))


def test_an_interrupt_stops_what_has_started(servecast):
    flags = ["--state-dir", "stack", "--port", "0", ALONE, "--worker-command", "sleep 120 {port}"]
    with subprocess.Popen([servecast.path, "up", *flags], cwd=servecast.folder) as up:
        try:
            wait_until(lambda: "worker-0" in status(servecast))
            parts = status(servecast)
            assert "another command" in servecast("down", "--state-dir", "stack").stderr
        finally:
            up.send_signal(signal.SIGINT)
    assert up.returncode == 130
    assert not any(runs(part["pid"]) for part in parts.values())


def test_a_port_in_use_is_refused_before_anything_starts(servecast):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with stack(servecast, ALONE, *STAND_INS, "--worker-port", port) as up:
            assert f"port {port}" in up.stderr
            assert "--worker-port" in up.stderr
    with stack(servecast, ALONE, *STAND_INS, "--port", port, "--worker-port", port) as up:
        assert f"--port and --worker-port both need port {port}" in up.stderr
    assert not list((servecast.folder / "stack").glob("*.log"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*STAND_INS, "--gpus", "0-2", "--tp", 2], "--gpus names 3, but each worker takes 2"),
        ([*STAND_INS, "--gpus", "0", "--tp", 2], "--gpus names 1, but each worker takes 2"),
        ([*STAND_INS, "--gpus", "0,1,0"], "GPU 0 twice"),
        ([*STAND_INS, "--gpus", "0;1"], "such as 0-7"),
        ([*STAND_INS, "--gpus", "0-3", "--replicas", 2], "2 replicas of 1 GPUs need 2"),
        ([*STAND_INS, "--replicas", 300], "at most 256"),
        ([*STAND_INS, "--tp", 0], "--tp"),
        (["--worker-command", "true"], "needs {port}"),
        (["--worker-command", "true {port} {prot}"], "unknown {prot}"),
        (["--worker-command", "true {port} {model}"], "add --model"),
        (["--worker-command", "true {port}", "--osl", 5], "--osl describes stand-ins"),
        (["--worker-command", "true {port}", "--model", "."], "config.json"),
    ],
)
def test_bad_flags_start_nothing(servecast, flags, message):
    with stack(servecast, ALONE, *flags) as up:
        assert up.returncode == 2
        assert message in up.stderr
    assert not list(servecast.folder.glob("stack/*.log"))


def test_a_folder_of_other_files_is_left_alone(servecast):
    (servecast.folder / "stack").mkdir()
    (servecast.folder / "stack/workers.txt").write_text("mine")
    with stack(servecast, ALONE, *STAND_INS) as up:
        assert "holds other files" in up.stderr
    assert [path.read_text() for path in (servecast.folder / "stack").iterdir()] == ["mine"]


FAKE_MONITOR = f"""#!{sys.executable}
import http.server, json, os, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        form = self.rfile.read(int(self.headers["content-length"])).decode()
        end = float(form.split("&end=")[1].split("&")[0])
        self.do_GET()
        result = [dict(values=[[end, "2"]])]
        self.wfile.write(json.dumps(dict(status="success", data=dict(result=result))).encode())

settings = [item for item in os.environ.items() if item[0].startswith(("GF_", "SERVECAST_"))]
print(json.dumps(dict(settings)), flush=True)
port = os.environ.get("GF_SERVER_HTTP_PORT") or sys.argv[-1].split(":")[1]
http.server.HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
"""


def test_grafana_gets_a_password_and_monitoring_can_outlive_a_stack(servecast):
    for name in ("prometheus", "grafana"):
        (servecast.folder / name).write_text(FAKE_MONITOR)
        (servecast.folder / name).chmod(0o755)
    env = {"PATH": str(servecast.folder)}
    with stack(servecast, *STAND_INS, env=env) as up:
        first = status(servecast)
        settings = json.loads(Path(first["grafana"]["log"]).read_text().splitlines()[0])
        password = servecast.folder / "stack/grafana-password"
        assert settings["GF_SECURITY_ADMIN_PASSWORD"] == password.read_text().strip()
        assert (password.stat().st_size, password.stat().st_mode & 0o777) == (33, 0o600)
        assert settings["GF_SECURITY_ADMIN_PASSWORD"] not in up.stdout + up.stderr
        assert settings["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
        assert [value for key, value in settings.items() if "ANALYTICS" in key] == ["false"] * 3
        assert settings["SERVECAST_PROMETHEUS_URL"] == first["prometheus"]["url"]
        assert Path(settings["GF_PATHS_PROVISIONING"], "datasources/prometheus.yml").exists()
        assert Path(settings["SERVECAST_DASHBOARDS"], "servecast.json").exists()

        servecast("down", "--state-dir", "stack", "--keep-monitoring")
        assert list(status(servecast)) == ["prometheus", "grafana"]
        servecast("up", "--state-dir", "stack", "--port", 0, *STAND_INS, env=env)
        second = status(servecast)
        assert second["prometheus"] == first["prometheus"]
        targets = (servecast.folder / "stack/monitoring/targets/stack.json").read_text()
        assert second["router"]["url"].removeprefix("http://") in targets

        (servecast.folder / "stack/prometheus-data").mkdir()
        servecast("down", "--state-dir", "stack", "--clear-metrics")
        assert not (servecast.folder / "stack/prometheus-data").exists()
        assert not runs(first["grafana"]["pid"])


def test_the_router_takes_the_key_of_a_servers_command(servecast):
    command = "vllm serve Qwen/Qwen3-8B --served-model-name prod --api-key k1"
    with stack(servecast, ALONE, "--hardware", "h200", "--server-command", command) as up:
        assert up.returncode == 0, up.stderr
        url = up.stdout.splitlines()[0] + "/v1"
        with openai.OpenAI(base_url=url, api_key="k1", max_retries=0) as client:
            messages = [{"role": "user", "content": "a"}]
            answer = client.chat.completions.create(model="prod", messages=messages, max_tokens=1)
            assert answer.model == "prod"
            with pytest.raises(openai.AuthenticationError):
                client.with_options(api_key="k2").models.list()
