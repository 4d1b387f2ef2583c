"""Runs the trials that are real jobs. Its arguments are their framework and a worker's task file.

The framework is imported once, and each trial's ranks are forked from that.
"""

import importlib
import json
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from progress import Progress
from trial import Part

LAST_STAMP_SECONDS = 0.05


def path_from(text: str | list[int]) -> Path:
    return Path(text if isinstance(text, str) else os.fsdecode(bytes(text)))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_rank(job: Callable[[Part], None], part: Part, recording: Path) -> None:
    threading.Thread(target=part.progress.keep_writing, daemon=True).start()
    os.environ.update(RANK=str(part.rank), WORLD_SIZE=str(part.ranks), LOCAL_RANK="0", COLLSIGHT_DIR=str(recording))
    os.environ.update(NCCL_HOSTID=f"rank{part.rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    try:
        job(part)
    except Exception as error:
        traceback.print_exc()
        if part.progress.state != "finished":
            part.progress.state, part.progress.text = "failed", repr(error)
            part.progress.write()
    # Many jobs end without destroying their communicators.
    time.sleep(LAST_STAMP_SECONDS)


def run_trial(job: Callable[[Part], None], task: dict[str, Any], folder: Path) -> None:
    plan, times, port = task["trial"], path_from(task["times"]), free_port()
    with tempfile.TemporaryDirectory() as scratch:
        ranks = {}
        for rank in range(plan["ranks"]):
            part = Part(plan, rank, Path(scratch), port, times, Progress(folder, rank))
            if (pid := os.fork()) == 0:
                try:
                    run_rank(job, part, path_from(task["recording"]))
                finally:
                    os._exit(0)
            ranks[pid] = part.progress
        while ranks:
            pid, status = os.wait()
            progress, killer = ranks.pop(pid), os.WTERMSIG(status)
            if killer not in (0, signal.SIGALRM) and not times.exists():
                progress.state, progress.text = "died", f"was killed by signal {killer}"
                progress.write(0, killer)


def main() -> None:
    # Otherwise asking whether there is a GPU starts CUDA, which no forked rank could then use.
    os.environ.update(PYTORCH_NVML_BASED_CUDA_CHECK="1", OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    job = importlib.import_module(f"{sys.argv[1]}_job").run
    file = json.loads(Path(sys.argv[2]).read_bytes())
    for task in file["tasks"]:
        run_trial(job, task, path_from(file["progress"]))
        # The next trial's ranks would report over those that failed, before collsight has read why.
        if not path_from(task["times"]).exists():
            return


if __name__ == "__main__":
    main()
