"""The PyTorch side of `collsight trials`. Arguments: FOLDER FIRST COUNT.

Every rank is in two communicators, as in a job that is both tensor and data parallel: its pair, and the ranks
with the same place in the other pairs. PyTorch is imported once, and each trial's ranks are forked from that.
"""

import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import torch
import torch.distributed as dist

WARM_UP = 3
HANG_SECONDS = 1.5
MISMATCH_SECONDS = 0.3
COMPUTE_JITTER = 0.01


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


def run_rank(trial: dict, rank: int, recording: Path, store: Path) -> None:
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
            dist.all_reduce(data, group=group)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    if rank == 0:
        (recording / "iterations.txt").write_text("".join(f"{each * 1e6:.1f}\n" for each in times))
    if stops:
        break_down(trial, rank == trial["rank"], data, groups)
    # Many jobs end without destroying their communicators. This lets the proxy threads see the last kernel end.
    time.sleep(0.05)


def run_trial(trial: dict, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for rank in range(trial["ranks"]):
            if os.fork() == 0:
                try:
                    run_rank(trial, rank, folder / f"{trial['number']:03}", Path(scratch) / "store")
                except Exception:
                    traceback.print_exc()
                os._exit(0)
        for _ in range(trial["ranks"]):
            os.wait()


def main() -> None:
    folder, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    for line in (folder / "trials.jsonl").read_text().splitlines()[first : first + count]:
        run_trial(json.loads(line), folder)


if __name__ == "__main__":
    main()
