"""`--server-command`: a real server's command line becomes the deployment that it starts."""

import shlex

import pytest
from test_deploy import MODEL, SPLIT, comments, deploy, resolved, run_script, sets

ROUND_TRIPS = [
    ["W.parallelism={tensor: 2, pipeline: 2}", "W.kv_cache.host_offload.size=96GiB"],
    [
        "W.scheduler={max_batched_tokens: 4096, max_sequences: 33, async_scheduling: false, "
        "policy: priority, long_prefill_token_threshold: 512, watermark: 0.1, "
        "reserve_full_isl: false}",
        "W.kv_cache={block_size: 32, prefix_caching: false, capacity: {type: fixed, blocks: 3000}}",
        "engine.kvcache_quant_mode=fp8",
        "engine.gemm_quant_mode=fp8",
        "engine.moe_quant_mode=fp8",
    ],
    [
        "engine.model=deepseek-ai/DeepSeek-V3",
        "W.parallelism={tensor: 1, attention_data: 8, moe_expert: 8}",
        "W.kv_cache.host_offload.size=800GiB",
        "engine.speculation={kind: mtp, num_speculative_tokens: 2, acceptance_rates: [0.7, 0.7]}",
    ],
    [
        "engine.backend=sglang",
        "W.parallelism.tensor=2",
        "W.scheduler={policy: lpm, enable_mixed_chunk: true, max_prefill_tokens: 9000, "
        "schedule_conservativeness: 0.5, async_scheduling: false}",
        "W.kv_cache={block_size: 16, eviction_policy: lfu, capacity: {memory_fraction: 0.8}, "
        "hicache: {size: 200GB, write_policy: write_back}}",
    ],
    [
        "engine.backend=sglang",
        "engine.model=deepseek-ai/DeepSeek-V3",
        "W.parallelism={tensor: 2, attention_data: 4, moe_expert: 8}",
        "W.scheduler={policy: priority, max_sequences: 40}",
        "W.kv_cache={block_size: 64, capacity: {type: fixed, blocks: 900}}",
        "W.kv_cache.hicache.size=800GB",
        "engine.speculation={kind: mtp, num_speculative_tokens: 2, acceptance_rates: [0.7, 0.7]}",
    ],
]


@pytest.mark.parametrize("settings", ROUND_TRIPS)
def test_a_written_command_reads_back_as_the_same_engine(servecast, tmp_path, settings):
    flags = [*MODEL, "--context-length", 9000, *sets(settings)]
    engine, _ = resolved(servecast, "written", *flags)
    (call,) = run_script(tmp_path, deploy(servecast, "written"), 1)
    command = shlex.join(call["words"])
    again, warnings = resolved(servecast, "read", "--server-command", command, "--hardware", "h200")
    assert again == engine
    assert "Without effect on timing, of --server-command: --host, --port." in warnings


@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_two_commands_read_back_as_prefill_and_decode_in_either_order(servecast, tmp_path, backend):
    settings = [*SPLIT, "engine.workers.decode.parallelism.tensor=4"]
    engine, _ = resolved(servecast, "written", *MODEL, "--backend", backend, *sets(settings))
    prefill, decode, _ = run_script(tmp_path, deploy(servecast, "written"), 3)
    commands = [f"--server-command={shlex.join(call['words'])}" for call in (decode, prefill)]
    again, _ = resolved(servecast, "read", *commands, "--hardware", "h200")
    for role in ("prefill", "decode"):
        assert again["workers"][role].pop("context_length") == 40960
    assert again == engine


def same_engine(servecast, *commands):
    """The warnings of the first, if all give one engine."""
    flags = ["--hardware", "h200", "--overwrite", "--server-command"]
    results = [resolved(servecast, "read", *flags, command) for command in commands]
    assert [engine for engine, _ in results[1:]] == [results[0][0]] * (len(commands) - 1)
    return " ".join(results[0][1])


def test_a_servers_config_file_is_read_below_its_flags(servecast, tmp_path):
    (tmp_path / "vllm.yaml").write_text(
        "model: Qwen/Qwen3-32B\ntensor_parallel_size: 4\nmax-model-len: 8k\nport: 1\n"
        "enable-prefix-caching: false\nasync-scheduling: false\nenforce-eager: true\n"
        "speculative-config: {method: ngram, num_speculative_tokens: 2}\n"
    )
    flags = "-tp 2 --async-scheduling"
    rest = "--max-model-len 8000 --no-enable-prefix-caching --spec-method ngram --spec-tokens 2"
    warnings = same_engine(
        servecast,
        f"vllm serve Qwen/Qwen3-8B {flags} --config vllm.yaml",
        f"vllm serve Qwen/Qwen3-8B {flags} {rest}",
    )
    assert "Not modelled, of --server-command: --enforce-eager." in warnings


def test_sglangs_config_file_may_name_the_model(servecast, tmp_path):
    (tmp_path / "s.yaml").write_text("model-path: Qwen/Qwen3-8B\ntp: 2\ndisable-radix-cache: no\n")
    commands = ["sglang serve --config s.yaml", "sglang serve --model Qwen/Qwen3-8B --tp 2"]
    assert "--server-command" not in same_engine(servecast, *commands)


def test_a_config_file_of_another_machine_warns(servecast):
    command = "vllm serve Qwen/Qwen3-8B"
    assert "not on this machine" in same_engine(servecast, f"{command} --config gone.yaml", command)


def test_members_of_a_flag_nest_and_take_suffixes(servecast):
    start, flag = "vllm serve Qwen/Qwen3-8B", "--kv-transfer-config"
    dotted = f"{flag}.kv_connector OffloadingConnector"
    dotted += f" {flag}.kv_connector_extra_config.cpu_bytes_to_use 80G"
    same_engine(servecast, f"{start} {dotted}", f"{start} --kv-offloading-size 80")


def test_a_drafter_is_known_as_the_servers_know_it(servecast):
    vllm = "vllm serve Qwen/Qwen3-8B --spec-tokens 2 --spec-model"
    same_engine(servecast, f"{vllm} '[ngram]'", f"{vllm} ngram")
    assert "--speculative-config eagle" in same_engine(servecast, f"{vllm} acme/EAGLE-Qwen3")
    sglang = (
        "sglang serve --model Qwen/Qwen3-8B --speculative-num-draft-tokens 3 --speculative-algo"
    )
    assert "Assumed" in same_engine(servecast, f"{sglang} ngram", f"{sglang} NGRAM")


def test_a_drafters_name_gives_its_kind(servecast):
    command = "vllm serve Qwen/Qwen3-8B --spec-tokens 2 --spec-model acme/Qwen3-8B_Eagle3"
    flags = ["--server-command", command, "--hardware", "h200"]
    flags += ["--set", "engine.speculation.draft_model_path=Qwen/Qwen3-0.6B"]
    assert resolved(servecast, "read", *flags)[0]["speculation"]["kind"] == "eagle3"


def test_sglangs_ssm_format_is_not_that_of_the_convolution(servecast):
    command = "sglang serve --model Qwen/Qwen3.5-27B"
    assert "ssm" not in same_engine(servecast, f"{command} --mamba-ssm-dtype float32", command)


def test_a_config_file_must_map_flags(servecast, tmp_path):
    (tmp_path / "list.yaml").write_text("- --tp 2\n")
    command = "vllm serve Qwen/Qwen3-8B --config list.yaml"
    done = servecast("predict", "--server-command", command, "--hardware", "h200")
    assert (done.returncode, "must map flags to values" in done.stderr) == (2, True)


def test_a_command_as_people_write_it(servecast):
    command = (
        "VLLM_USE_V1=1 /opt/bin/vllm serve Qwen/Qwen3-32B \\\r\n -tp $TP --max_model_len=32K \\\n"
        "  --max-num-seq 12 --api-key hunter2 --enforce-eager\n"
    )
    flags = ["--server-command", command, "--hardware", "h200", "--replicas", 3]
    done = servecast("deploy", *flags, env={"TP": "2"})
    assert "3 workers of 2 x h200_sxm" in done.stdout
    assert "--max-model-len 32768\n" in done.stdout
    assert "--max-num-seqs 12\n" in done.stdout
    assert "timing, of --server-command: --api-key." in comments(done.stdout)
    assert "modelled, of --server-command: VLLM_USE_V1, --enforce-eager." in comments(done.stdout)
    assert "hunter2" not in done.stdout


def test_what_surrounds_a_command_changes_nothing_and_is_not_run(servecast, tmp_path):
    start = "vllm serve Qwen/Qwen3-8B"
    same_engine(
        servecast,
        f"{start} -tp 2",
        'docker run --env "HF_TOKEN=$UNSET_TOKEN" -v $(pwd):/m -v "`touch ran`":/n '
        "vllm/vllm-openai:${UNSET_TAG} --model Qwen/Qwen3-8B -tp ${UNSET_TP:-2}",
        f"{start} --port $UNSET_PORT --api-key=$(cat $(touch ran)) -tp 2",
        f"nohup {start} -tp 2 > ran 2>&1 &",
        f"{start} >>$UNSET_LOG -tp 2 &>ran \\\n &\n",
        f"# it's ours\n{start} -tp 2 2>&1 | tee ran",
        f"{start} --chat-template '> & $(x) #' -tp 2  # was -tp 4",
        f'/bin/bash -lc "exec {start} -tp 2 > ran"',
        f"docker run --entrypoint sh vllm/vllm-openai -c '{start} --port $UNSET_PORT -tp 2'",
        f"{start} --served-model-name a b --cudagraph-capture-sizes 1 2 4 -tp 2",
        "vllm serve -tp 2 Qwen/Qwen3-8B",
    )
    assert not (tmp_path / "ran").exists()


def test_a_switch_may_be_given_false(servecast):
    start = "vllm serve Qwen/Qwen3-8B"
    off = ["--no-enable-prefix-caching", "--enable-prefix-caching=False"]
    same_engine(servecast, *(f"{start} {flag}" for flag in off))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "takes `vllm serve ...`"),
        ("trtllm-serve Qwen/Qwen3-8B", "takes `vllm serve ...`"),
        ("vllm serve", "names no model"),
        ("vllm serve $(touch pwned)", "another command"),
        ("vllm serve $NOT_SET_ANYWHERE", "not set"),
        ("vllm serve Qwen/Qwen3-8B; touch pwned", "must be one command"),
        ("vllm serve Qwen/Qwen3-8B & touch pwned", "what & joins"),
        ("cd /srv && vllm serve Qwen/Qwen3-8B", "what && joins"),
        ("vllm serve <model> -tp 2", "<placeholder>"),
        ("vllm serve 'Qwen/Qwen3-8B", "' that is not closed"),
        ("vllm serve Qwen/Qwen3-8B -tp $(nproc", "not closed"),
        ("vllm serve Qwen/Qwen3-8B\n-tp 2", "end each broken line"),
        ('["vllm", "serve", "Qwen/Qwen3-8B"]', "a list of arguments"),
        ("vllm serve Qwen/Qwen3-8B \u2014tensor-parallel-size 2", "typographic dash"),
        ("vllm serve Qwen/Qwen3-8B --enforce-eager \u2013-tp 2", "typographic dash"),
        ("vllm serve Qwen/Qwen3-8B --seed 1\u00a0-tp\u00a02", "non-breaking space"),
        ("vllm serve Qwen/Qwen3-8B --seed 1 \\ -tp 2", "\\ before -tp"),
        ("vllm serve Qwen/Qwen3-8B tensor-parallel-size 2", "lacks its dashes"),
        ("vllm serve Qwen/Qwen3-8B --seed 1 max_num_seqs=2", "mean --max-num-seqs?"),
        ("vllm serve Qwen/Qwen3-8B --port 1 tp 2", "tp is neither"),
        ("vllm serve Qwen/Qwen3-8B -tp 2 4", "4 is neither"),
        ("vllm serve Qwen/Qwen3-8B --async-scheduling tp", "tp is neither"),
        ("vllm serve Qwen/Qwen3-8B $UNSET_FLAGS", "uses $UNSET_FLAGS"),
        ('vllm serve Qwen/Qwen3-8B --seed 1 "$@"', "uses $@"),
        ("vllm serve Qwen/Qwen3-8B --max-model-len ${UNSET_K}000", "uses $UNSET_K"),
        ("vllm serve Qwen/Qwen3-8B -sc.method $UNSET_KIND", "uses $UNSET_KIND"),
        ("vllm serve Qwen/Qwen3-8B -tp `touch pwned`", "another command"),
        ("vllm serve Qwen/Qwen3-8B -tp", "needs a value"),
        ("vllm serve Qwen/Qwen3-8B -tp two", "takes an integer"),
        ("vllm serve Qwen/Qwen3-8B --speculative-config '[1]'", "takes a JSON object"),
        ("sglang serve --model-path a/b --disaggregation-mode decode", "give the other half"),
        ("sglang serve --model-path a/b --tp 4 --dp 3 --enable-dp-attention", "does not divide"),
    ],
)
def test_a_bad_command_is_refused_and_nothing_runs(servecast, tmp_path, command, message):
    done = servecast("predict", "--server-command", command, "--hardware", "h200")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("vllm serve /models/absent", "add --model"),
        ("vllm serve Qwen/Qwen3-8B -tp ${UNSET_TP}", "uses $UNSET_TP"),
        ("vllm serve Qwen/Qwen3-8B --enforce-eager $UNSET_FLAGS", "$UNSET_FLAGS (its value is"),
        ("vllm serve Qwen/Qwen3-8B --tensor-paralel-size 2", "mean --tensor-parallel-size?"),
    ],
)
def test_a_slip_in_a_command_is_named(servecast, command, said):
    done = servecast("predict", "--hardware=h200", "--requests=2", "--server-command", command)
    assert said in " ".join((done.stdout + done.stderr).split())
