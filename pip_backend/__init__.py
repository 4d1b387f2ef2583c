"""What pip calls to build collsight (PEP 517). It needs only Python's own library, so it runs with no package index.

The one setting, `--config-settings build-dir=DIR`, packs a build that is already configured.
"""

from __future__ import annotations

import tarfile
import tempfile
from pathlib import Path

from . import metadata, toolchain
from .commands import SOURCE
from .staging import stage
from .wheel_file import write_wheel

SOURCES_TO_BUILD = (
    "CMakeLists.txt CMakePresets.json LICENSE NOTICE README.md cmake docs environment.yml examples pip_backend "
    "pyproject.toml src"
).split()


def chosen_build(config_settings: dict[str, str] | None) -> Path | None:
    settings = dict(config_settings or {})
    folder = settings.pop("build-dir", None)
    if settings:
        raise SystemExit(f"collsight: unknown setting {', '.join(settings)}; expected build-dir")
    if folder is None:
        return None
    build = SOURCE / folder
    if not (build / "CMakeCache.txt").is_file():
        raise SystemExit(f"collsight: build-dir={folder}: no build is configured in {build}")
    return build


def get_requires_for_build_wheel(config_settings: dict[str, str] | None = None) -> list[str]:
    return [] if chosen_build(config_settings) else toolchain.python_packages()


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: dict[str, str] | None = None) -> str:
    folder = Path(metadata_directory, f"{metadata.release()}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_bytes(metadata.description())
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    build = chosen_build(config_settings) or toolchain.configured_build()
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        platform = stage(build, tree)
        return write_wheel(tree, platform, Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    release = metadata.release()
    path = Path(sdist_directory, f"{release}.tar.gz")
    with tarfile.open(path, "w:gz") as archive, tempfile.NamedTemporaryFile() as description:
        for name in SOURCES_TO_BUILD:
            archive.add(SOURCE / name, f"{release}/{name}", filter=lambda at: None if "__pycache__" in at.name else at)
        Path(description.name).write_bytes(metadata.description())
        archive.add(description.name, f"{release}/PKG-INFO")
    return path.name
