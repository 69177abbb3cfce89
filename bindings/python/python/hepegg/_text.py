"""Text that is given as it is, or as a file."""

import os
import re
from pathlib import Path
from typing import NamedTuple, TypeAlias

from .errors import InputError

Text: TypeAlias = str | os.PathLike[str]

_FILE_NAME = re.compile(r"\S+\.(sql|csv|tsv|hep|txt|json|jsonl)", re.IGNORECASE)


class Source(NamedTuple):
    """A text, with the name that errors call it by."""

    name: str
    text: str


def load(text: Text | Source, what: str) -> Source:
    """A string is the text itself, unless it is one word with the extension of a text file."""
    if isinstance(text, Source):
        return text
    if isinstance(text, str) and not _FILE_NAME.fullmatch(text):
        return Source(f"<{what}>", text)
    path = Path(text)
    try:
        return Source(str(path), path.read_bytes().decode())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8", "save it as UTF-8") from None
