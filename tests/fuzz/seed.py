#!/usr/bin/env python3
"""Fills the corpora with the project's own cases. Pass the command's path if need be."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
ROOT = FUZZ.parent.parent
COMMAND = sys.argv[1] if len(sys.argv) > 1 else "hepegg"
STATISTICS = ["table,rows\nt,5\n", 'table;column;distinct;nulls\n"t";a;2;0\n']


def read(pattern: str) -> list[str]:
    return [path.read_text() for path in sorted(ROOT.glob(pattern))]


def sections(name: str) -> list[str]:
    files = read("tests/**/*.case") + read("tests/formats/*.txt")
    section = re.compile(rf"^-- {name}\n(.*?)(?=^-- \w+$|^===? [a-z]|\Z)", re.M | re.S)
    return [found for text in files for found in section.findall(text)]


def as_json(plans: list[str]) -> list[str]:
    [schema] = read("tests/schemas/shop.sql")
    cases = [json.dumps({"schema": schema, "plan": plan, "program": ""}) for plan in plans]
    batch = [COMMAND, "batch", "-", "--to", "json"]
    ran = subprocess.run(batch, input="\n".join(cases), capture_output=True, text=True, check=False)
    return [json.loads(line).get("plan", "{") for line in ran.stdout.splitlines()]


def write(target: str, seeds: list[str]) -> None:
    folder = FUZZ / ".package" / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / hashlib.sha1(seed.encode()).hexdigest()).write_text(seed)


plans = sections("plan") + sections("before") + sections("after")
write("plan_text", plans)
write("plan_json", as_json(plans) + [plan for plan in plans if plan.startswith("{")])

rule_files = read("rulesets/*/*.hep") + read("tests/*.hep")
paragraphs = [paragraph for text in rule_files for paragraph in text.split("\n\n")]
defined = re.compile(r"rewrite (\w+)")
runs = ["\nrule ".join([text, *defined.findall(text)]) for text in paragraphs]
write("program", sections("program") + runs)

schemas = read("tests/schemas/*.sql") + read("tests/sql/*.sql") + sections("schema")
tables = [table for text in schemas for table in text.split(";\n\n")]
write("schema", tables + [f"CREATE TABLE t (a INT)\f{text}" for text in STATISTICS])
write("query", sections("query") + read("tests/sql/mistakes.txt")[0].splitlines()[::3])
