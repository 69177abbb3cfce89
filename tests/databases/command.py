"""Runs a subcommand of hepegg that answers JSON lines."""

import json
import subprocess
import sys
from typing import Any


def ask(program: str, dialect: str, words: list[str], lines: list[dict[str, str]]) -> list[Any]:
    """One process answers all the lines."""
    command = [program, *words, f"--dialect={dialect}", f"--input-dialect={dialect}"]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    answers = [json.loads(line) for line in done.stdout.split("\n") if line]
    if len(answers) != len(lines):
        sys.exit(
            f"`{words[0]}` answered {len(answers)} of {len(lines)} lines, with status"
            f" {done.returncode}: {done.stderr[-2000:]}\nThe next was {lines[len(answers)]}"
        )
    return answers
