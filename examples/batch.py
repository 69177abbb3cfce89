"""Optimizes queries through one open `hepegg batch` process. Pass the command's path if need be."""

import json
import subprocess
import sys

SCHEMA = "CREATE TABLE t (a INTEGER NOT NULL, b INTEGER)"
command = [sys.argv[1] if len(sys.argv) > 1 else "hepegg", "batch", "-", "--to", "sql"]

with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as hepegg:
    assert hepegg.stdin and hepegg.stdout
    for bound in (1, 2):
        query = f"SELECT a FROM (SELECT * FROM t WHERE a > {bound}) WHERE b IS NULL"
        print(json.dumps({"name": bound, "schema": SCHEMA, "plan": query}), file=hepegg.stdin)
        hepegg.stdin.flush()
        answer = json.loads(hepegg.stdout.readline())
        print(answer.get("plan") or answer["error"])
