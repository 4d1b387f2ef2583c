"""Running the build's tools."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent


class CommandFailed(SystemExit):
    """If nothing catches it, pip shows its text with no traceback."""


def output_of(*words: str | Path, environment: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise CommandFailed(f"{words[0]}: {error.strerror}") from None
    if done.returncode != 0:
        raise CommandFailed(f"{Path(words[0]).name} failed:\n{done.stderr.strip() or done.stdout.strip()}")
    return done.stdout


def cached(build: Path, name: str) -> str:
    """A variable of a configured build, or "" if it has none by that name."""
    found = re.search(rf"^{name}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""
