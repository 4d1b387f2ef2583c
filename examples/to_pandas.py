#!/usr/bin/env python3
"""Reads a recording into pandas, and sums up each rank's collectives.

    python examples/to_pandas.py run

A rank's time in a collective includes its wait for the others, so a late rank has the shortest times.
"""

import io
import subprocess
import sys

import pandas as pd


def read_table(run: str, table: str) -> pd.DataFrame:
    """One of the tables of `collsight export`, such as "trace" or "iterations"."""
    export = subprocess.run(["collsight", "export", "--data", table, "--", run], stdout=subprocess.PIPE)
    if export.returncode != 0:
        raise SystemExit(export.returncode)
    # A communicator's id is in hex, and may look like a number.
    return pd.read_csv(io.BytesIO(export.stdout), dtype={"comm": str})


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit("Usage: to_pandas.py RUN")
    trace = read_table(sys.argv[1], "trace")
    times = trace.groupby(["collective", "size_bytes", "rank"])["duration_us"]
    print(times.agg(calls="size", median_us="median", max_us="max").round().to_string())


if __name__ == "__main__":
    main()
