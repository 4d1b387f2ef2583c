"""Builds collsight, and installs it into a tree that needs nothing of the build."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from .commands import SOURCE, cached, output_of
from .elf import Binary, binaries_in, platform_tag
from .licences import copy_licences

# A unit takes up to 2 GB to compile, and a login node's many cores are shared.
MOST_JOBS = 8

# A wheel cannot hold a symbolic link. The program tells by the name that it was called by what it stands in for.
LINK_SCRIPT = """#!/usr/bin/env bash
exec -a "$0" "$(dirname "$(readlink -f "$0")")/{target}" "$@"
"""


def compile_program(cmake: str, build: Path) -> None:
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or min(len(os.sched_getaffinity(0)), MOST_JOBS)
    target = ["--target", "src/all"] if cached(build, "CMAKE_GENERATOR") == "Ninja" else []
    if subprocess.run([cmake, "--build", str(build), "--parallel", str(jobs), *target]).returncode != 0:
        raise SystemExit("collsight: the build failed; the cause is above")


def forget_build_folders(cmake: str, binary: Binary, folders: list[str]) -> None:
    """pip deletes its folder in /tmp, and anyone could then put a library there."""
    if folders != binary.search_path:
        script = SOURCE / "cmake/SetSearchPath.cmake"
        output_of(cmake, f"-Dfile={binary.path}", f"-Dfolders={':'.join(folders)}", "-P", script)


def replace_links(tree: Path) -> None:
    for link in [path for path in tree.rglob("*") if path.is_symlink()]:
        script = LINK_SCRIPT.format(target=os.readlink(link))
        link.unlink()
        link.write_text(script)
        link.chmod(0o755)


def stage(build: Path, tree: Path) -> str:
    """Gives the tag of the platforms on which the tree runs."""
    cmake = cached(build, "CMAKE_COMMAND")
    compile_program(cmake, build)
    os.environ.pop("DESTDIR", None)
    for component in "Unspecified", "libraries":
        output_of(cmake, "--install", build, "--prefix", tree, "--component", component)
    carried = [Path(name) for name in (build / "carried_libraries.txt").read_text().split(";") if name]
    copy_licences(carried, tree / "share/doc/collsight/licences")
    replace_links(tree)

    binaries = binaries_in(tree, cached(build, "CMAKE_READELF") or "readelf")
    for binary in binaries:
        output_of(cached(build, "CMAKE_STRIP") or "strip", "--strip-unneeded", binary.path)
        forget_build_folders(cmake, binary, [folder for folder in binary.search_path if folder.startswith("$ORIGIN")])
    # `pip install --target` takes lib for its own folder of packages, and drops it.
    shutil.copytree(tree / "lib", tree / "libexec/collsight-spare/lib")
    return platform_tag(binaries)
