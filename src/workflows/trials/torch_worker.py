"""The PyTorch side of `collsight trials`. Its argument is a worker's task file, with only trials.

Every rank is in two communicators, as in a job that is both tensor and data parallel: its pair, and the ranks
with the same place in the other pairs. PyTorch is imported once, and each trial's ranks are forked from that.
"""

import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import torch
import torch.distributed as dist

WARM_UP = 3
HANG_SECONDS = 1.5
MISMATCH_SECONDS = 0.3
COMPUTE_JITTER = 0.01
PROGRESS_SECONDS = 0.2


class Progress:
    """Keeps a rank's progress file, as the other workers' ProgressLog does."""

    def __init__(self, folder: Path, rank: int) -> None:
        self.file = folder / f"{rank}.progress"
        self.state, self.calls, self.text = "connecting", 0, "connecting"

    def write(self, *ending: int) -> None:
        fields = time.time_ns() // 1000, self.state, os.uname().nodename, os.getpid(), self.calls, 0, self.text, *ending
        with self.file.open("a") as file:
            file.write("\t".join(map(str, fields)) + "\n")

    def keep_writing(self) -> None:
        while True:
            self.write()
            time.sleep(PROGRESS_SECONDS)


def path_from(text: "str | list[int]") -> Path:
    return Path(text if isinstance(text, str) else os.fsdecode(bytes(text)))


def join_groups(rank: int, ranks: int, store: Path) -> list[dist.ProcessGroup]:
    dist.init_process_group("nccl", init_method=store.as_uri(), rank=rank, world_size=ranks)
    pairs = [dist.new_group([first, first + 1]) for first in range(0, ranks, 2)]
    across = [dist.new_group(list(range(first, ranks, 2))) for first in range(2)]
    return [pairs[rank // 2], across[rank % 2]]


def break_down(trial: dict, at_fault: bool, data: torch.Tensor, groups: list[dist.ProcessGroup]) -> None:
    """Enqueues the last iteration, which may never end, and leaves the job as a time-out would."""
    signal.setitimer(signal.ITIMER_REAL, HANG_SECONDS if trial["cause"] == "hang" else MISMATCH_SECONDS)
    variant = trial["variant"] if at_fault else ""
    if variant == "function":
        dist.broadcast(data, group_src=0, group=groups[0])
    elif variant in ("count", "type"):
        dist.all_reduce(data[: len(data) // 2] if variant == "count" else data.view(torch.int32), group=groups[0])
    elif variant != "skip":
        for group in groups:
            dist.all_reduce(data, group=group)
    signal.pause()


def run_rank(task: dict, rank: int, progress: Progress, store: Path) -> None:
    trial, recording = task["trial"], path_from(task["recording"])
    threading.Thread(target=progress.keep_writing, daemon=True).start()
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(trial["ranks"]), COLLSIGHT_DIR=str(recording))
    os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(0)
    groups = join_groups(rank, trial["ranks"], store)
    data = torch.zeros(trial["size_bytes"] // 4, device="cuda")
    stops = trial["cause"] in ("hang", "mismatch")
    random.seed(trial["number"] * trial["ranks"] + rank)

    times: list[float] = []
    for iteration in range(trial["onset"] if stops else trial["iterations"]):
        began = time.perf_counter()
        pause = trial["compute_us"] / 1e6 * random.uniform(1 - COMPUTE_JITTER, 1 + COMPUTE_JITTER)
        if rank == trial["rank"] and iteration >= trial["onset"]:
            pause += trial["slowdown"] * sum(times[WARM_UP : trial["onset"]]) / (trial["onset"] - WARM_UP)
        time.sleep(pause)
        for group in groups:
            data.mul_(0.5)
            progress.calls += 1
            dist.all_reduce(data, group=group)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
        progress.state, progress.text = "running", f"trial {trial['number']}"
    if rank == 0:
        path_from(task["times"]).write_text("".join(f"{each * 1e6:.1f}\n" for each in times))
    progress.state = "finished"
    progress.write()
    if stops:
        break_down(trial, rank == trial["rank"], data, groups)
    # Many jobs end without destroying their communicators. This lets the proxy threads see the last kernel end.
    time.sleep(0.05)


def run_trial(task: dict, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ranks = {}
        for rank in range(task["trial"]["ranks"]):
            progress = Progress(folder, rank)
            if (pid := os.fork()) == 0:
                try:
                    run_rank(task, rank, progress, Path(scratch) / "store")
                except Exception as error:
                    traceback.print_exc()
                    if progress.state != "finished":
                        progress.state, progress.text = "failed", repr(error)
                        progress.write()
                os._exit(0)
            ranks[pid] = progress
        while ranks:
            pid, status = os.wait()
            progress, killer = ranks.pop(pid), os.WTERMSIG(status)
            if killer not in (0, signal.SIGALRM) and not path_from(task["times"]).exists():
                progress.state, progress.text = "died", f"was killed by signal {killer}"
                progress.write(0, killer)


def main() -> None:
    file = json.loads(Path(sys.argv[1]).read_bytes())
    for task in file["tasks"]:
        run_trial(task, path_from(file["progress"]))
        # The next trial's ranks would report over those that failed, before collsight has read why.
        if not path_from(task["times"]).exists():
            return


if __name__ == "__main__":
    main()
