"""Reads vocabulary.txt, whose heading describes it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Form:
    template: str
    marks: str = ""


def vocabulary(engine: str) -> dict[str, list[Form]]:
    """The engine's forms, by section."""
    sections: dict[str, list[Form]] = defaultdict(list)
    section = ""
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            tags, template = line.split(maxsplit=1)
            if "*" in tags or engine[0] in tags:
                sections[section].append(Form(template, tags.lstrip("*pdsm")))
    return sections
