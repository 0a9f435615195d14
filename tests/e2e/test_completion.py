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
