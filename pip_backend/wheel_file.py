"""Packs an installation as a wheel, which pip unpacks into the same layout under the environment's folder."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import stat
import zipfile
from pathlib import Path

from . import metadata
from .commands import SOURCE


def write_wheel(tree: Path, platform: str, folder: Path) -> str:
    tag = f"py3-none-{platform}"
    path = folder / f"{metadata.release()}-{tag}.whl"
    about = f"{metadata.release()}.dist-info"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")

    with zipfile.ZipFile(path, "w") as wheel:

        def add(name: str, content: bytes, executable: bool = False) -> None:
            # It has no date, so that the same build gives the same wheel.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows.writerow([name, f"sha256={digest}", len(content)])

        for file in sorted(filter(Path.is_file, tree.rglob("*"))):
            executable = bool(file.stat().st_mode & stat.S_IXUSR)
            add(f"{metadata.release()}.data/data/{file.relative_to(tree)}", file.read_bytes(), executable)
        for name in "LICENSE", "NOTICE":
            add(f"{about}/licenses/{name}", (SOURCE / name).read_bytes())
        add(f"{about}/METADATA", metadata.description())
        kind = f"Wheel-Version: 1.0\nGenerator: collsight\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{about}/WHEEL", kind.encode())
        rows.writerow([f"{about}/RECORD", "", ""])
        add(f"{about}/RECORD", record.getvalue().encode())
    return path.name
