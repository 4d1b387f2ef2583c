"""The licences of the libraries that a wheel carries, taken from the packages that they came from."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from .commands import CommandFailed, output_of

# conda-forge's packages of GCC's libraries hold only the exception to their licence. The linker's has the licence.
GPL_WITH_EXCEPTION = "GPL-3.0-only WITH"
GPL_HOLDER, GPL_FILE = "ld_impl_", "COPYING3"


@dataclass
class Package:
    name: str
    description: str
    licences: list[Path]


def conda_licences(record: dict, prefix: Path) -> list[Path]:
    package = Path(record["extracted_package_dir"])
    if not package.is_dir():
        raise SystemExit(f"collsight: {package} held a licence, and is gone; delete {prefix} and build again")
    unpacked = package / "info/licenses"
    installed = [prefix / name for name in record["files"] if name.startswith("share/licenses/")]
    return [path for path in [*sorted(unpacked.rglob("*")), *installed] if path.is_file()]


def conda_package(library: Path) -> Package | None:
    prefix = library.parent.parent
    records = [json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    for record in records:
        if f"lib/{library.name}" in record["files"]:
            licence = record.get("license", "")
            files = conda_licences(record, prefix)
            if licence.startswith(GPL_WITH_EXCEPTION):
                holders = [other for other in records if other["name"].startswith(GPL_HOLDER)]
                files += [path for other in holders for path in conda_licences(other, prefix) if path.name == GPL_FILE]
            return Package(record["name"], f"{licence}, from the conda package {record['fn']}", files)
    return None


def debian_package(library: Path, owners: str) -> Package | None:
    for line in owners.splitlines():
        owner, _, path = line.partition(": ")
        if Path(path).resolve() == library:
            name = owner.partition(":")[0]
            notice = Path("/usr/share/doc", name, "copyright")
            return Package(name, "the distribution's package", [notice] if notice.is_file() else [])
    return None


def debian_owners(libraries: list[Path]) -> str:
    try:
        # The package may list a file under /lib, which is a link to /usr/lib.
        return output_of("dpkg-query", "--search", *(f"*/{library.name}" for library in libraries))
    except CommandFailed:
        return ""


def copy_licences(libraries: list[Path], folder: Path) -> None:
    """Gives each library's package a folder, and lists in index.txt which library came from which."""
    owners = debian_owners([library.resolve() for library in libraries])
    lines = ["The libraries in libexec/collsight-libraries. Each package names the source that it was built from.", ""]
    folder.mkdir(parents=True)
    for library in libraries:
        file = library.resolve()
        package = conda_package(file) or debian_package(file, owners)
        if package is None:
            lines.append(f"{library.name}: from {file}; add its licence before you pass this wheel on")
            continue
        lines.append(f"{library.name}: {package.name}, {package.description}")
        for licence in package.licences:
            (folder / package.name).mkdir(exist_ok=True)
            shutil.copyfile(licence, folder / package.name / licence.name)
    (folder / "index.txt").write_text("\n".join(lines) + "\n")
