"""monitoring/ and `servecast metrics`, against a real Prometheus."""

import contextlib
import csv
import http.server
import json
import math
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.request

import pytest
import yaml
from conftest import ROOT
from live import wait_until
from stack import STAND_INS, complete, promql, require, stack, status

MONITORING = ROOT / "monitoring"
EPOCH = 1_700_000_000
FRONT = "dynamo_frontend_"


def test_promtool_accepts_the_configuration_and_rules():
    require("promtool")
    command = ["promtool", "check", "config", MONITORING / "prometheus.yml"]
    assert "7 rules found" in subprocess.check_output(command, text=True)


def test_compose_listens_on_loopback_and_has_no_password():
    services = yaml.safe_load((MONITORING / "compose.yaml").read_text())["services"]
    assert "--web.listen-address=127.0.0.1:9090" in services["prometheus"]["command"]
    settings = services["grafana"]["environment"]
    assert settings["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
    assert settings["GF_SECURITY_ADMIN_PASSWORD"].startswith("${GRAFANA_ADMIN_PASSWORD:?")
    assert [value for key, value in settings.items() if "ANALYTICS" in key] == ["false"] * 3


def dashboard_queries():
    dashboard = json.loads((MONITORING / "grafana/dashboards/servecast.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    return [target["expr"].replace("$__rate_interval", "1m") for target in targets]


BLOCK = """
import json, sys
import servecast
from stack import complete

router, prometheus = sys.argv[1:]
complete(router, "before the block", 50)
with servecast.metrics(prometheus) as figures:
    hints = [{"x-prefix-id": f"agent {n % 3}", "x-prefix-total-requests": "5"} for n in range(15)]
    usages = [complete(router, f"{h} " * 40, 8, h)[0] for h in hints]
print(json.dumps([figures, usages]))
"""


def test_a_stack_feeds_every_panel_and_a_block_of_python_gets_its_own_metrics(servecast):
    require("prometheus")
    serve = f"'{servecast.path}' serve {' '.join(STAND_INS)} --port {{port}}"
    command = f"exec {serve} --backend $([ {{index}} = 0 ] && echo vllm || echo sglang)"
    flags = ["--gpus", "GPU-a,GPU-b", "--router", "thompson_nat", "--worker-command", command]
    with stack(servecast, *flags) as up:
        assert up.returncode == 0, up.stderr
        urls = {name: part["url"] for name, part in status(servecast).items()}
        prometheus = urls["prometheus"]
        assert promql(prometheus, "up") == [1, 1, 1]
        for worker in ("worker-0", "worker-1"):
            complete(urls[worker], "so that each has a cache efficiency")

        path = f"{servecast.path.parent / 'python'}:{ROOT / 'tests/e2e'}"
        block = [sys.executable, "-c", BLOCK, urls["router"], prometheus]
        figures, usages = json.loads(subprocess.check_output(block, env={"PYTHONPATH": path}))
        seconds = figures["end"] - figures["start"]
        assert figures["requests_per_minute"] * seconds / 60 == pytest.approx(15, rel=1e-3)
        assert figures["token_throughput"] * seconds == pytest.approx(15 * 8, rel=1e-3)
        cached = sum(usage["prompt_tokens_details"]["cached_tokens"] for usage in usages)
        prompt = sum(usage["prompt_tokens"] for usage in usages)
        assert figures["kv_efficiency"] == pytest.approx(cached / prompt)
        assert cached > 0
        assert [name for name, value in figures.items() if value is None] == [
            f"kve_{tier}_blocks_rate" for tier in ("device", "host", "disk")
        ]

        with urllib.request.urlopen(prometheus + "/api/v1/rules") as answer:
            groups = json.load(answer)["data"]["groups"]
        rules = [rule["name"] for group in groups for rule in group["rules"]]
        assert len(rules) == 7
        queries = dashboard_queries() + [f"max_over_time({rule}[1m])" for rule in rules]
        deadline = time.monotonic() + 20
        while queries and time.monotonic() < deadline:
            queries = [q for q in queries if not any(map(math.isfinite, promql(prometheus, q)))]
            time.sleep(0.2)
        assert queries == []


# As Python's client writes SGLang's series for Prometheus, with priority scheduling on.
SGLANG_PAGE = b"""sglang_num_queue_reqs{priority=""} 7
sglang_num_queue_reqs{priority="1"} 7
"""


class SglangPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(SGLANG_PAGE)


@contextlib.contextmanager
def prometheus_in(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command += ["--storage.tsdb.retention.time=100y", f"--web.listen-address={address}"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log) as run,
    ):
        try:
            wait_until(lambda: "ready to receive web requests" in (folder / "log").read_text())
            yield f"http://{address}"
        finally:
            run.kill()


def test_sglangs_series_get_their_colons_back_and_count_once(tmp_path):
    require("prometheus")
    for name in ("prometheus.yml", "rules.yml"):
        shutil.copy(MONITORING / name, tmp_path)
    [query] = [query for query in dashboard_queries() if "num_queue_reqs" in query]
    with http.server.HTTPServer(("127.0.0.1", 0), SglangPage) as worker:
        threading.Thread(target=worker.serve_forever, daemon=True).start()
        (tmp_path / "targets").mkdir()
        targets = [{"targets": [f"127.0.0.1:{worker.server_port}"]}]
        (tmp_path / "targets/worker.json").write_text(json.dumps(targets))
        with prometheus_in(tmp_path) as url:
            wait_until(lambda: promql(url, "up"))
            assert promql(url, query) == [7]
        worker.shutdown()


def history():
    """Ten minutes, scraped every 10 s. Each entry gives a series' value at a time, or None."""
    router, restarted = 'job="router",instance="a"', 'job="worker",instance="restarted"'
    late, odd = 'job="worker",instance="late"', r'job="x",instance="say \"é\\"'
    series = {
        f"up{{{router}}}": lambda t: 1,
        f"{FRONT}output_tokens_total{{{router}}}": lambda t: 10 * t + (5000 if t > 300 else 0),
        f'{FRONT}requests_total{{{router},status="success"}}': lambda t: t,
        f'{FRONT}requests_total{{{router},status="error"}}': lambda t: 50 if t >= 150 else None,
        f"{FRONT}queued_requests{{{router}}}": lambda t: 0,
        f'{FRONT}inflight_requests{{{router},model="a"}}': lambda t: 2,
        f'{FRONT}inflight_requests{{{router},model="b"}}': lambda t: 8 if t >= 150 else 0,
        f"vllm:generation_tokens_total{{{restarted}}}": lambda t: t % 150,
        f"vllm:generation_tokens_total{{{late}}}": lambda t: 10**6 + t if t >= 150 else None,
        f"vllm:generation_tokens_total{{{odd}}}": lambda t: 7 * t,
    }
    for number in (1, 2):
        worker = f'job="worker",instance="{number}"'
        series[f"vllm:prefix_cache_queries_total{{{worker}}}"] = lambda t, n=number: 100 * n * t
        series[f"vllm:prefix_cache_hits_total{{{worker}}}"] = lambda t, n=number: 90 * (2 - n) * t
    # Until 300 s every observation is in the lower bucket, and then in the upper.
    for name, low, high in (("time_to_first_token", 1, 2), ("inter_token_latency", 0.01, 0.02)):
        bucket = f"{FRONT}{name}_seconds_bucket{{{router},le="
        series[f'{bucket}"{low}"}}'] = lambda t: min(t, 300)
        series[f'{bucket}"{high}"}}'] = series[f'{bucket}"+Inf"}}'] = lambda t: t
    # Another stack, where one request in twenty is streamed.
    for name, every in ((FRONT, 20), ("vllm:", 1)):
        for bound in ("1", "+Inf"):
            bucket = f'{name}time_to_first_token_seconds_bucket{{job="agents",le="{bound}"}}'
            series[bucket] = lambda t, n=every: t // n if t >= 500 else None
    # SGLang, in a Prometheus that is not configured as ours.
    for name, labels, at in (
        ("num_running_reqs", "", lambda t: 7),
        ("num_running_reqs", ',priority="1"', lambda t: 5),
        ("prompt_tokens_total", "", lambda t: 4 * t),
        ("cached_tokens_total", "", lambda t: t),
    ):
        series[f'sglang_{name}{{job="sglang"{labels}}}'] = at
    points = [(name, at(t), EPOCH + t) for name, at in series.items() for t in range(0, 601, 10)]
    return "".join(f"{name} {v} {t}\n" for name, v, t in points if v is not None) + "# EOF\n"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    require("prometheus")
    require("promtool")
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "history").write_text(history())
    (folder / "prometheus.yml").write_text("")
    fill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "history", "data"]
    subprocess.run(fill, cwd=folder, check=True, capture_output=True)
    with prometheus_in(folder) as url:
        yield url


@pytest.fixture
def window(servecast, recorded):
    def ask(start, end, *flags):
        times = ["--start", EPOCH + start, "--end", EPOCH + end]
        result = servecast("metrics", recorded, *times, "--format", "json", *flags)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return ask


def test_figures_are_of_the_window_alone_and_summed_over_workers(window):
    figures = window(100, 200)
    assert figures["token_throughput"] == pytest.approx(10)
    assert figures["requests_per_minute"] == pytest.approx((100 + 50) * 60 / 100)
    assert figures["inflight_requests_frontend"] == pytest.approx(2 + 8 / 2, abs=0.02)
    assert figures["kv_efficiency"] == pytest.approx(0.3)
    assert figures["sources"]["kv_efficiency"] == "vllm:prefix_cache_hits_total"
    assert (figures["ttft_p50"], figures["ttft_p95"]) == pytest.approx((0.5, 0.95))
    assert figures["score"] == pytest.approx(0.4 * 0.3 + 0.4 * 0.5 / 0.95 + 0.2)
    assert (figures["queued_requests"], figures["sglang_queue_depth"]) == (0, None)
    assert figures["errors"] == []
    assert window(400, 500)["ttft_p50"] == pytest.approx(1.5)


def test_sglangs_series_are_found_under_underscores(window):
    figures = window(100, 200, "--label", "job=sglang")
    assert (figures["sglang_running_requests"], figures["kv_efficiency"]) == (7, 0.25)


def test_a_window_longer_than_the_data_is_named(window):
    (problem,) = window(-170, 30)["errors"]
    assert "cover only 30." in problem


def test_percentiles_come_from_whoever_saw_most_and_few_samples_are_named(window):
    figures = window(500, 600, "--label", "job=agents")
    assert (figures["sources"]["ttft_p95"][:5], figures["errors"]) == ("vllm:", [])
    (problem,) = window(500, 510, "--label", "job=agents")["errors"]
    assert problem.endswith("TTFT are too few for its percentiles and the score: 10.")


def test_settling_counts_up_to_the_next_scrape(window):
    assert window(295, 305)["token_throughput"] == pytest.approx(100 / 10)
    assert window(295, 305, "--settle")["token_throughput"] == pytest.approx(5200 / 10)


@pytest.mark.parametrize(
    ("instance", "rate"),
    [("restarted", 1), ("late", 0.5), ('say "é\\', 7), ('1"} or up{a="', None)],
)
def test_a_label_chooses_series(window, instance, rate):
    figures = window(100, 200, "--label", f"instance={instance}")
    assert figures["token_throughput"] == (rate and pytest.approx(rate, rel=0.12))
    assert figures["score"] is None
    assert bool(figures["errors"]) == (rate is None)


def test_the_series_are_saved_as_csv(servecast, window, recorded):
    window(200, 450, "--csv", "series.csv", "--step", 100)
    with (servecast.folder / "series.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["token_throughput"]) for row in rows] == pytest.approx([10, 60, 10])
    assert (rows[-1]["time"], rows[-1]["sglang_queue_depth"]) == ("2023-11-14T22:20:50.000Z", "")
    again = servecast("metrics", recorded, "--start", "now-1m", "--csv", "series.csv")
    assert "add --overwrite" in again.stderr


def test_the_table_takes_iso_times(servecast, recorded):
    times = ["--start", "2023-11-14T23:15:00+01:00", "--end", "2023-11-14 22:16:40"]
    assert "90.0 requests a minute" in servecast("metrics", recorded, *times).stdout


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ([], 2, "--start now-10m"),
        (["--start", "yesterday"], 2, "--start takes Unix seconds"),
        (["--start", EPOCH * 1000], 2, "in the future"),
        (["--start", "now-1m", "--end", "now-2m"], 2, "later than --start"),
        (["--start", "now-1d", "--csv", "a.csv", "--step", 1], 2, "more than 10000 rows"),
        (["--start", "now-1m", "--label", "a b=c"], 2, "NAME=VALUE"),
        (["--start", "now-1m", "--csv", "a.csv"], 1, "does not answer as Prometheus does"),
    ],
)
def test_bad_input_is_named(servecast, recorded, flags, code, message):
    result = servecast("metrics", recorded + "/graph", *flags)
    assert (result.returncode, result.stdout) == (code, "")
    assert message in result.stderr
    assert list(servecast.folder.iterdir()) == []
