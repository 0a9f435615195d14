"""Finds the commands and the Python in pages, examples and help texts."""

import re
import shlex


def whole_commands(lines):
    """Joins the lines that a backslash or an open quote continues, and drops comments."""
    command = ""
    for line in lines:
        command += line + "\n"
        try:
            words = shlex.split(command, comments=True)
        except ValueError:
            continue
        if not line.endswith("\\"):
            if words:
                yield re.sub(r"\s+# .*$", "", command.strip()).replace("\\\n", "")
            command = ""


def commands_of_page(text):
    commands = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "sh":
            commands += whole_commands(block.splitlines())
        elif language == "console":
            typed = re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.MULTILINE)
            commands += whole_commands("\n".join(typed).splitlines())
        else:
            assert not re.search(r"^(\$ )?servecast \w", block, re.MULTILINE), "mark it as sh"
    return commands


def python_of_page(text):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def commands_of_example(text):
    return re.findall(r"^#   (\S.*)", text, re.MULTILINE)


def commands_of_help(text):
    examples = re.search(r"^Example.*:\n((?:  .*\n?)+)", text, re.MULTILINE)
    return list(whole_commands(examples[1].splitlines())) if examples else []
