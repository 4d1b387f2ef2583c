"""What programs and libraries need of the machine that runs them."""

from __future__ import annotations

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from .commands import output_of

# That of the sysroot in environment.yml. A wheel is not tagged for an older one, where nothing has been tried.
OLDEST_GLIBC_MINOR = 28
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|util)\.so\.\d")
# Only a user who has Open MPI starts its worker, which must then load that user's library.
OPTIONAL = {("collsight-mpi-worker", "libmpi.so.40")}


@dataclass
class Binary:
    path: Path
    libraries: list[str]
    glibc_versions: list[str]
    """Such as "2.17" or "PRIVATE"."""
    search_path: list[str]


def binaries_in(tree: Path, readelf: str) -> list[Binary]:
    binaries = []
    for path in sorted(tree.rglob("*")):
        if path.is_symlink() or not path.is_file():
            continue
        with path.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                continue
        shown = output_of(readelf, "--wide", "--dynamic", "-V", path, environment={**os.environ, "LC_ALL": "C"})
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", shown)
        versions = re.findall(r"Name: GLIBC_(\S+)", shown.partition("Version needs section")[2])
        paths = re.findall(r"\(R(?:UN)?PATH\).*?\[(.*)\]", shown)
        binaries.append(Binary(path, libraries, versions, paths[0].split(":") if paths else []))
    return binaries


def platform_tag(binaries: list[Binary]) -> str:
    """manylinux if all that they need is glibc and each other; otherwise the tag that promises nothing."""
    carried = {binary.path.name for binary in binaries}
    self_contained = all(
        name in carried or GLIBC.fullmatch(name) or (binary.path.name, name) in OPTIONAL
        for binary in binaries
        for name in binary.libraries
    )
    versions = [version for binary in binaries for version in binary.glibc_versions]
    if not self_contained or not all(version.startswith("2.") for version in versions):
        return f"linux_{platform.machine()}"
    minor = max([OLDEST_GLIBC_MINOR, *(int(version.split(".")[1]) for version in versions)])
    return f"manylinux_2_{minor}_{platform.machine()}"
