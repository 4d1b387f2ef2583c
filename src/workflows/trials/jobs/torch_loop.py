"""What goes around a PyTorch layout's step: its clock, its logging and checkpoints, and the faults that stop it."""

import time
from typing import Any

import torch
import torch.distributed as dist
from trial import CHECKPOINT_AT, CHECKPOINT_SECONDS, LOG_EVERY, Part

DEVICE = "cuda"
CYCLES_PER_SECOND = 2e9  # Roughly. A slow-down is scored as it was measured.
FOREVER_SECONDS = 600


def connect(part: Part) -> None:
    torch.cuda.set_device(0)
    torch.manual_seed(0)
    store = (part.scratch / "store").as_uri()
    dist.init_process_group("nccl", init_method=store, rank=part.rank, world_size=part.ranks)


def spin(seconds: float) -> None:
    torch.cuda._sleep(int(seconds * CYCLES_PER_SECOND))


class Compute(torch.autograd.Function):
    """Keeps the GPU busy as a large layer would: for a third of its time forwards, and the rest backwards."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, seconds: float) -> torch.Tensor:
        context.seconds = seconds
        spin(seconds / 3)
        return rows.clone()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        spin(context.seconds * 2 / 3)
        return gradient, None


class Loop:
    """Times iterations on the GPU, since the CPU may run ahead of it."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.spans: list[tuple[torch.cuda.Event, torch.cuda.Event]] = []
        self.last: torch.cuda.Event | None = None

    def mark(self) -> torch.cuda.Event:
        """What was done since the last iteration's end is no part of the next."""
        self.last = torch.cuda.Event(enable_timing=True)
        self.last.record()
        return self.last

    def begin(self, iteration: int) -> None:
        if self.last is None:
            self.mark()
        if self.part.stops_at(iteration):
            self.break_down(self.part.fault(iteration))
        self.part.wait_for_input(iteration)

    def end(self) -> None:
        self.spans.append((self.last, self.mark()))
        if not self.part.has("runs_ahead"):
            torch.cuda.synchronize()
        self.part.step_done()

    def finish(self) -> None:
        torch.cuda.synchronize()
        self.part.finish([began.elapsed_time(ended) / 1e3 for began, ended in self.spans])

    def log_and_save(self, iteration: int) -> None:
        if self.part.has("logs") and iteration % LOG_EVERY == LOG_EVERY - 1:
            loss = torch.ones(1, device=DEVICE)
            dist.all_reduce(loss)
            loss.item()
            self.mark()
        if self.part.has("checkpoints") and iteration == CHECKPOINT_AT:
            torch.cuda.synchronize()
            time.sleep(CHECKPOINT_SECONDS * (self.part.rank == 0))
            dist.barrier(device_ids=[0])
            self.mark()

    def break_down(self, fault: str) -> None:
        metrics = torch.ones(64, device=DEVICE)
        all_call = self.part.plan["variant"] in ("count", "type", "function")
        if all_call:
            dist.all_reduce(metrics)
        self.finish()
        if fault == "kernel":
            spin(FOREVER_SECONDS)
        elif fault == "function":
            dist.broadcast(metrics, 0)
        elif all_call or fault == "extra":
            dist.all_reduce({"count": metrics[:32], "type": metrics.view(torch.int32)}.get(fault, metrics))
