"""The package's name, version and description. They are not in pyproject.toml, which Python reads only from 3.11 on."""

import re

from .commands import SOURCE


def version() -> str:
    return re.findall(r"project\(collsight VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[0]


def release() -> str:
    return f"collsight-{version()}"


def description() -> bytes:
    head = f"""Metadata-Version: 2.1
Name: collsight
Version: {version()}
Summary: Measures, records, explains and tunes NCCL collectives
License: Apache-2.0
Classifier: Operating System :: POSIX :: Linux
Provides-Extra: stacks
Requires-Dist: py-spy; extra == "stacks"
Description-Content-Type: text/markdown

"""
    return head.encode() + (SOURCE / "README.md").read_bytes()
