"""Chooses the compiler and the libraries, and configures a build with them.

conda-forge's give a wheel that runs from glibc 2.28 on, and take no root. The machine's own give one that fits only
machines like it, but need no network.
"""

from __future__ import annotations

import asyncio
import importlib.util
import os
import platform
import re
import shutil
from pathlib import Path

from .commands import SOURCE, CommandFailed, output_of

WORK = SOURCE / "build-wheel"
PREFIX = WORK / "toolchain"
CHANNEL = "conda-forge"
# The conda project's client for Python. Its interface still changes from one minor release to the next.
CLIENT_FROM_PIP = "py-rattler==0.26.*"
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}

WAYS_OUT = """collsight could not be built here. Any one of these will do:
  - Install a wheel that was built elsewhere. `pip wheel` makes one on a machine that reaches conda-forge.
  - Let this machine reach conda-forge, or put micromamba, mamba or conda on PATH and give it your site's mirror.
  - Install CMake, Ninja, a C++20 compiler and the libraries that docs/install.md lists. If they are not under /usr,
    name their folders in CMAKE_PREFIX_PATH."""


def conda_packages() -> list[str]:
    listed = (SOURCE / "environment.yml").read_text().partition("\ndependencies:\n")[2].partition("\n\n")[0]
    conda_platform = CONDA_PLATFORMS.get(platform.machine())
    if conda_platform is None:
        raise CommandFailed(f"there is no compiler for {platform.machine()}")
    return re.findall(r"^  - (.+)$", listed.replace("linux-64", conda_platform), re.MULTILINE)


def conda_program() -> str | None:
    # In a shell these names are often functions, and the variables lead to their programs.
    names = ["micromamba", "mamba", os.environ.get("MAMBA_EXE"), "conda", os.environ.get("CONDA_EXE")]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


async def install_by_rattler(packages: list[str]) -> None:
    import rattler

    try:
        records = await rattler.solve([CHANNEL], packages, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, PREFIX, show_progress=False)
    except Exception as error:  # Its errors have no base class of their own.
        raise CommandFailed(f"py-rattler failed:\n{error}") from None


def install_toolchain() -> None:
    packages = conda_packages()
    # Written last, so that an installation that was cut short is made again.
    receipt = PREFIX / "packages.txt"
    if receipt.is_file() and receipt.read_text().splitlines() == [str(PREFIX), *packages]:
        return
    program = conda_program()
    if program is None and importlib.util.find_spec("rattler") is None:
        raise CommandFailed("there is no micromamba, mamba, conda or py-rattler")
    for stale in PREFIX, WORK / "portable":
        shutil.rmtree(stale, ignore_errors=True)
    print(f"Fetching a compiler and libraries from {CHANNEL}", flush=True)
    if program is None:
        asyncio.run(install_by_rattler(packages))
    else:
        output_of(program, "create", "--yes", "--prefix", PREFIX, "--override-channels", "-c", CHANNEL, *packages)
    receipt.write_text("\n".join([str(PREFIX), *packages]))


def configure_portable() -> Path:
    install_toolchain()
    # A module's or an environment's flags and folders would tie the wheel to this machine.
    for name in list(os.environ):
        if re.fullmatch(r"(C|CXX|CPP|LD)FLAGS|(C|C_INCLUDE_|CPLUS_INCLUDE_|LIBRARY_|LD_LIBRARY_|LD_RUN_)PATH", name):
            del os.environ[name]
    tools = PREFIX / "bin"
    os.environ["PATH"] = f"{tools}:{os.environ['PATH']}"
    compiler = f"{tools}/{platform.machine()}-conda-linux-gnu"
    alone = {"PATH": f"{tools}:{os.defpath}", "CC": f"{compiler}-gcc", "CXX": f"{compiler}-g++"}
    build = WORK / "portable"
    options = [
        f"-DCMAKE_PREFIX_PATH={PREFIX}",
        "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/usr/local;/",
        # The libraries need the C++ runtime that is carried with them, which is newer than the one that GCC links.
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
    ]
    output_of(tools / "cmake", "-S", SOURCE, "-B", build, "--preset", "default", *options, environment=alone)
    return build


def configure_native() -> Path:
    build = WORK / "native"
    try:
        output_of("cmake", "-S", SOURCE, "-B", build, "--preset", "default")
    except CommandFailed:
        # CMake would remember a compiler that the user goes on to replace.
        shutil.rmtree(build, ignore_errors=True)
        raise
    return build


def python_packages() -> list[str]:
    """What pip must install before `configured_build` can succeed."""
    if conda_program() is None:
        try:
            configure_native()
        except CommandFailed:
            return [CLIENT_FROM_PIP]
    return []


def configured_build() -> Path:
    try:
        return configure_portable()
    except CommandFailed as error:
        no_conda = f"With {CHANNEL}'s tools: {error}"
    try:
        build = configure_native()
    except CommandFailed as error:
        raise SystemExit(f"{no_conda}\n\nWith this machine's tools: {error}\n\n{WAYS_OUT}") from None
    print(f"{no_conda}\nBuilding with this machine's tools, for machines like it.", flush=True)
    return build
