"""`servecast data import`, `sources`, `audit` and `diff`."""

import hashlib
import json
import shutil
import zipfile

import pytest
import yaml
from operator_tables import SYSTEM, answer, declare_donor, failure, gemms, write_table

SOURCES = ("data", "sources", "--hardware", "h200", "--table", "gemm")


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "systems"
    write_table(root, "gemm_perf", gemms(0.01, [1, 2]))
    return root


def sources(servecast, *flags):
    listed = answer(servecast(*SOURCES, "--format", "json", *flags))
    return [(one["kind"], one["backend"], one["version"], one["keys"]) for one in listed]


def audit(servecast, *arguments):
    process = servecast("data", "audit", *arguments, "--format", "json")
    report = json.loads(process.stdout)
    assert process.returncode == (0 if report["passed"] else 1)
    return report, {(one["check"], one["is_hard"]): one["count"] for one in report["findings"]}


def test_the_first_source_with_a_key_supplies_it(servecast, tree):
    own = gemms(0.01, [1, 2]) + gemms(0.09, [2], kernel="a_later_kernel")
    declare_donor(write_table(tree, "gemm_perf", own, status="partial"), "0.25.0")
    declare_donor(write_table(tree, "gemm_perf", gemms(0.02, [2, 3]), version="0.25.0"), "0.26.0")
    write_table(tree, "gemm_perf", gemms(0.9, [9]), version="0.26.0")
    write_table(tree, "gemm_perf", gemms(0.03, [3, 4]), version="0.24.0rc10")
    write_table(tree, "gemm_perf", gemms(0.04, [4, 5]), version="0.24.0rc5")
    write_table(tree, "gemm_perf", gemms(0.9, [9]), version="dev-abc")
    shared = gemms(0.05, [5, 6]) + gemms(0.9, [9], kernel="its_own")
    write_table(tree, "gemm_perf", shared, backend="sglang", version="0.5.14")
    collected = gemms(0.9, [7]) + gemms(0.06, [7], n=640)  # only a curve that no engine has counts
    write_table(tree, "gemm_perf", collected, backend="torch", version="2.9.0")
    vetoed = write_table(tree, "gemm_perf", gemms(0.9, [9]), version="0.23.0")
    (vetoed / "collection_meta.yaml").rename(vetoed / "INCOMPLETE.txt")
    group = {"op_file": "gemm_perf.parquet", "kernel_source": "linear", "tier": "shared"}
    manifest = {"groups": [{**group, "frameworks": ["sglang", "vllm"]}]}
    (tree / "perf_data_reuse_manifest.yaml").write_text(yaml.safe_dump(manifest))
    (tree / "query_versions.yaml").write_text("defaults: {vllm: {current: 0.24.0, previous: null}}")
    assert "Imported 8 tables" in servecast("data", "import", tree).stdout

    assert sources(servecast) == [
        ("primary", "vllm", "0.24.0", 2),
        ("declared_reuse", "vllm", "0.25.0", 1),
        ("fallback", "vllm", "0.24.0rc10", 1),
        ("fallback", "vllm", "0.24.0rc5", 1),
        ("cross_backend", "sglang", "0.5.14", 1),
        ("collected", "torch", "2.9.0", 1),
    ]
    rows = map(json.loads, servecast(*SOURCES, "--rows").stdout.splitlines())
    assert [row["latency"] for row in rows] == [0.01, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06]
    assert sources(servecast, "--no-reuse") == [("primary", "vllm", "0.24.0", 2)]
    assert sources(servecast, "--backend-version", "next")[0][2] == "0.26.0"
    assert "current (0.24.0)" in failure(servecast(*SOURCES, "--backend-version", "previous"))
    assert "gemm_perf" in failure(servecast(*SOURCES, "--table", "gem"), 2)
    assert SYSTEM in failure(servecast(*SOURCES, "--hardware", "l4"))


def test_a_wheel_imports_and_strict_provenance_refuses_an_unlisted_table(servecast, tree):
    with zipfile.ZipFile(servecast.folder / "peer.whl", "w") as wheel:
        for path in tree.rglob("*"):
            if path.name != "collection_meta.yaml":
                wheel.write(path, f"aisimulate_core/systems/{path.relative_to(tree)}")
    assert servecast("data", "import", "peer.whl").returncode == 0
    assert "not listed" in servecast(*SOURCES).stderr
    assert sources(servecast) == [("primary", "vllm", "0.24.0", 2)]
    assert "gemm_perf.parquet is not listed" in failure(servecast(*SOURCES, "--strict"))


def test_a_failed_import_leaves_the_old_store_and_damage_is_named(servecast, tree):
    servecast("data", "import", tree)
    store = servecast.data / "tables.store"
    whole = store.read_bytes()
    table = write_table(tree, "gemm_perf", gemms(0.02, [1]), version="0.25.0") / "gemm_perf.parquet"
    table.write_bytes(table.read_bytes()[:-20])
    assert str(table) in failure(servecast("data", "import", tree))
    assert list(servecast.data.iterdir()) == [store]
    assert store.read_bytes() == whole

    for offset in [*range(0, 150, 7), len(whole) - 2]:
        store.write_bytes(whole[:offset] + bytes([whole[offset] ^ 16]) + whole[offset + 1 :])
        assert str(store) in failure(servecast(*SOURCES)), offset
    for size in (0, 40, len(whole) - 1):
        store.write_bytes(whole[:size])
        assert "damaged" in failure(servecast(*SOURCES))


def test_a_tree_is_read_again_when_it_changes(servecast, tree):
    assert sources(servecast, "--systems-path", tree)[0][3] == 2
    write_table(tree, "gemm_perf", gemms(0.01, [1, 2, 3]))
    assert sources(servecast, "--systems-path", tree)[0][3] == 3
    assert len(list((servecast.data / "trees").iterdir())) == 1
    write_table(tree, "gemm_perf", gemms(float("nan"), [1]))
    assert "latencies" in failure(servecast(*SOURCES, "--systems-path", tree))


def test_a_sound_tree_passes_and_then_drift_is_found(servecast, tree):
    write_table(tree, "gemm_perf", gemms(0.01, [1, 2], device="GPU of host-17", user="someone"))
    (meta,) = tree.rglob("collection_meta.yaml")
    meta.write_text(meta.read_text().replace(": 1\n", ": '1'\n").replace(": 2\n", ": '2'\n"))
    assert audit(servecast, tree, "--write")[1] == {}
    manifest = (tree / "audit_manifest.json").read_text()
    assert not any(word in manifest for word in (str(tree), "host-17", "someone"))
    assert "Passed: 1 table with 2 rows" in servecast("data", "audit", tree).stdout
    write_table(tree, "gemm_perf", gemms(0.011, [1, 2]))
    assert audit(servecast, tree)[1] == {("drift", True): 1}
    assert audit(servecast, tree, "--write")[1] == {("drift", False): 1}
    assert audit(servecast, tree)[1] == {}


def test_only_a_store_or_a_manifest_is_replaced(servecast, tree):
    notes = servecast.folder / "notes.txt"
    notes.write_text("hello")
    for command in (("import", tree, "--output"), ("audit", tree, "--write", "--manifest")):
        assert "not replaced" in failure(servecast("data", *command, notes), 2)
        for _ in range(2):
            assert servecast("data", *command, command[0]).returncode == 0
    assert notes.read_text() == "hello"


def test_an_import_names_what_it_drops(servecast, tree):
    other = tree.with_name("other")
    write_table(other, "gemm_perf", gemms(0.01, [1]), backend="torch")
    (other / "loop.yaml").write_text("a: &a [*a]")
    servecast("data", "import", tree)
    assert servecast("data", "import", tree, other).stderr == ""
    stderr = servecast("data", "import", other).stderr
    assert f"drops 1 table that the store had, for {SYSTEM}" in stderr


def test_hard_anomalies_are_counted(servecast, tree):
    rows = gemms(0.01, [1, 2, 2, 2]) + gemms(0.0, [3]) + gemms(None, [4])
    folder = write_table(tree, "gemm_perf", rows, data_sha256="0" * 64)
    meta = folder / "collection_meta.yaml"
    meta.write_text(meta.read_text().replace("rows: 6", "rows: 7"))
    declare_donor(folder, "9.0")
    write_table(tree, "moe_perf", [{"latency": 1.0}])
    (write_table(tree, "gemm_perf", rows[:1], version="0.1") / meta.name).write_text("- [")
    report, found = audit(servecast, tree)
    counts = {"duplicate_keys": 2, "bad_latencies": 2}
    checks = ("null_cells", "hash", "row_count", "donor", "schema", "sidecar", *counts)
    assert found == {(check, True): counts.get(check, 1) for check in checks}
    assert report["duplicate_keys"] == {"gemm_perf": 2}


def test_advisories_do_not_fail_an_audit(servecast, tree):
    spike = gemms(0.01, [1, 3]) + gemms(0.2, [2])
    too_fast = gemms(0.001, [8192], n=8192, k=8192)
    write_table(tree, "gemm_perf", spike + too_fast + gemms(0.3, [1, 2], "fp8_block"))
    report, found = audit(servecast, tree / "data" / SYSTEM)
    assert report["passed"]
    advice = {"spikes": 1, "faster_than_light": 1, "eager_timings": 2}
    assert found == {(check, False): count for check, count in advice.items()}
    messages = {one["check"]: one["message"] for one in report["findings"]}
    assert messages["spikes"].endswith("gemm_dtype=bfloat16 n=512 k=512 m=2")
    assert messages["faster_than_light"].endswith("m=8192 n=8192 k=8192")


def test_a_collectors_ledger_is_counted_and_checked(servecast, tree):
    folder = write_table(tree, "gemm_perf", gemms(0.01, [1]), backend="torch", status="partial")
    statuses = {"a": "done", "b": "failed", "c": "unattempted"}
    plan = {
        "table": "gemm_perf",
        "case_plan_hash": "sha256:" + hashlib.sha256(b"a\nb\nc").hexdigest(),
        "cases": {case: {"status": status} for case, status in statuses.items()},
    }
    ledger = folder / "collection_ledger.json"
    ledger.write_text(json.dumps({"format_version": 1, "plans": [plan]}))
    process = servecast("data", "audit", tree)
    assert process.returncode == 0
    assert "1 done, 1 failed, 1 unattempted" in process.stdout
    del plan["cases"]["b"]
    ledger.write_text(json.dumps({"format_version": 1, "plans": [plan]}))
    assert audit(servecast, tree)[1] == {("ledger", True): 1}


def test_a_diff_shows_rows_and_predictions(servecast, tree):
    shape = {"n": 6144, "k": 4096}  # Llama-3.1-8B's first GEMM
    write_table(tree, "gemm_perf", gemms(1.0, [1, 2, 32, 4096], **shape))
    newer = shutil.copytree(tree, tree.with_name("newer"))
    rows = gemms(1.0, [1, 3], **shape) + gemms(1.5, [32, 4096], **shape)
    write_table(newer, "gemm_perf", rows)
    diff = answer(servecast("data", "diff", tree, newer, "--format", "json"))
    (table,) = diff["tables"]
    figures = [table[name] for name in ("same", "added", "removed", "changed", "median_ratio")]
    assert figures == [1, 1, 1, 2, 1.5]
    assert diff["predictions"]
    assert all(moved["after_ms"] > moved["before_ms"] for moved in diff["predictions"])

    run = ("--model", "llama-3.1-8b", "--hardware", "h200", "--concurrency", 1, "--format", "json")
    ttft, tpot, _ = answer(servecast("data", "diff", tree, newer, *run))["predictions"]
    assert ttft["after_ms"] > ttft["before_ms"]
    assert tpot["after_ms"] == pytest.approx(tpot["before_ms"])
    assert "No row differs" in servecast("data", "diff", tree, tree).stdout
