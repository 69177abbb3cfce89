#!/usr/bin/env python3
"""Runs Cargo with a profile of hepegg at work, which guides the compiler.

    benches/guided.py install --path .
    benches/guided.py bench --bench calcite

It needs `rustup component add llvm-tools`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
WORKLOAD = REPOSITORY / "benches/workload"
TARGET = REPOSITORY / "target/guided"
PROFILE = TARGET / "hepegg.profdata"
PROGRAMS = ["standard", "calcite-standard", "shardingsphere", "pinot"]
# Enough that starting the process is a small part of the profile.
REPEATS = 50


def cargo(arguments: list[str], flag: str, target: Path) -> int:
    settings = {"CARGO_ENCODED_RUSTFLAGS": flag, "CARGO_TARGET_DIR": str(target)}
    return subprocess.call(["cargo", *arguments], env=os.environ | settings)


def training_lines() -> str:
    schema = (WORKLOAD / "schema.sql").read_text()
    lines = [
        {"name": path.stem, "schema": schema, "plan": path.read_text(), "program": f"include {it}"}
        for path in sorted(WORKLOAD.glob("queries/*.sql"))
        for it in PROGRAMS
    ]
    return "".join(json.dumps(line) + "\n" for line in lines) * REPEATS


def record_profile(command: Path, merger: Path) -> None:
    counts = TARGET / "counts"
    shutil.rmtree(counts, ignore_errors=True)
    # Threads would lose one another's counts.
    settings = {"LLVM_PROFILE_FILE": str(counts / "%m.profraw"), "RAYON_NUM_THREADS": "1"}
    subprocess.run(
        [command, "batch", "-"],
        input=training_lines().encode(),
        stdout=subprocess.DEVNULL,
        env=os.environ | settings,
        check=True,
    )
    subprocess.run([merger, "merge", "--output", PROFILE, counts], check=True)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    libraries = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip()
    merger = shutil.which("llvm-profdata", path=Path(libraries).parent / "bin")
    if merger is None:
        sys.exit("error: llvm-profdata is missing; run: rustup component add llvm-tools")
    counting = TARGET / "counting"
    build = ["build", "--release", "--manifest-path", str(REPOSITORY / "Cargo.toml")]
    if status := cargo(build, f"-Cprofile-generate={counting / 'build-counts'}", counting):
        return status
    command = counting / "release/hepegg"
    if not PROFILE.exists() or PROFILE.stat().st_mtime < command.stat().st_mtime:
        record_profile(command, Path(merger))
    return cargo(sys.argv[1:], f"-Cprofile-use={PROFILE}", TARGET)


if __name__ == "__main__":
    sys.exit(main())
