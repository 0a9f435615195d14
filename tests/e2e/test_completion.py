import subprocess

import pytest


def offered(servecast, line):
    """What bash offers for the last word of `line`, which may be empty."""
    script = """
        eval "$("$1" completion bash)"
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _servecast "$1" "${@: -1}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, "bash", servecast.path, *line.split(" ")]
    return subprocess.check_output(command, text=True).split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pre", ["predict"]),
        ("predict --tp 2 --hardw", ["--hardware"]),
        ("predict --format ", ["table", "json"]),
        ("predict --hardware h20", ["h200_sxm"]),
        (
            "predict --set engine.workers.decode.parallelism.ten",
            ["engine.workers.decode.parallelism.tensor"],
        ),
        ("predict --backend sg", ["sglang"]),
        ("predict --hardware h100,h2", ["h100,h200_sxm"]),
        ("predict --model qwen/qwen3-0", ["Qwen/Qwen3-0.6B"]),
        ("predict --set engine.backe", ["engine.backend", "engine.backend_version"]),
        ("predict --set engine.backend=sg", ["engine.backend=sglang"]),
        # As bash splits them.
        ("predict --set engine.backend = sg", ["sglang"]),
        ("predict --set engine.backend =", ["vllm", "sglang", "trtllm"]),
        ("predict --format =", ["table", "json"]),
        ("compare --vary host-c", ["host-cache"]),
        ("compare --vary backend = vllm,sg", ["vllm,sglang"]),
        ("recommend --target min_", ["min_gpus", "min_cost"]),
        ("route --router kv_", ["kv_router"]),
        ("data show h20", ["h200_sxm"]),
        ("predict --trace ", []),
        ("data li", ["list"]),
        ("completion f", ["fish"]),
        ("observe --hel", ["--help"]),
    ],
)
def test_bash_completes_commands_flags_and_values(servecast, line, words):
    assert offered(servecast, line) == words


def test_an_unknown_shell_is_refused(servecast):
    done = servecast("completion", "csh")
    assert (done.returncode, done.stdout) == (2, "")
    assert "bash, zsh and fish" in done.stderr


def test_a_missing_shell_is_asked_for_by_its_names(servecast):
    done = servecast("completion")
    assert (done.returncode, "bash, zsh or fish" in done.stderr) == (2, True)
