"""One rank's part in a trial: when its fault strikes, and its own clock and progress."""

import os
import random
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from progress import Progress

STOPPED_SECONDS = 1.6  # `why` needs 1 s of standstill in a job that has ended.
STALL_EVERY = 3  # Iterations. Fewer stalls in so short a run could fall to one rank by chance.
PAUSE_IN_DELAYS = 3
LOG_EVERY = 10
EVALUATE_EVERY = 15
CHECKPOINT_AT = 27
CHECKPOINT_SECONDS = 0.1


@dataclass
class Part:
    plan: dict[str, Any]  # A line of trials.jsonl.
    rank: int
    scratch: Path  # A folder that the trial's ranks share.
    port: int  # A free one on the loopback interface.
    times_file: Path
    progress: Progress

    @property
    def ranks(self) -> int:
        return self.plan["ranks"]

    def has(self, habit: str) -> bool:
        return habit in self.plan["habits"]

    def shared_random(self, purpose: str, iteration: int = 0) -> random.Random:
        """Gives the same numbers on every rank."""
        return random.Random(f"{self.plan['seed']} {purpose} {iteration}")

    def fault(self, iteration: int) -> str:
        """The variant that acts on this rank, if any. A fault that has no rank acts on all."""
        first, count = self.plan["rank"], self.plan["culprit_count"]
        acts = iteration >= self.plan["onset"] and (first is None or first <= self.rank < first + count)
        return self.plan["variant"] if acts else ""

    def stops_at(self, iteration: int) -> bool:
        return self.plan["cause"] in ("hang", "mismatch") and iteration == self.plan["onset"]

    def rows(self, iteration: int) -> int:
        """How many a micro-batch has."""
        return 8 * self.shared_random("rows", iteration).randint(2, 6) if self.has("varies") else 32

    def gpu_seconds(self, iteration: int, replica: int, replicas: int) -> float:
        """How long this rank's kernels are to take in an iteration."""
        extra = 0.0
        if self.fault(iteration) == "gpu":
            extra = 1
        elif self.fault(iteration) == "batches":
            draw = self.shared_random("batches", iteration)
            extra = draw.uniform(0.5, 1.5) if draw.randrange(replicas) == replica else 0
        return (self.plan["compute_us"] + extra * self.plan["delay_us"]) / 1e6

    def wait_for_input(self, iteration: int) -> None:
        """Plants the faults that hold up the CPU."""
        fault, delay = self.fault(iteration), self.plan["delay_us"] / 1e6
        if fault == "input":
            time.sleep(delay)
        elif fault == "stalls" and iteration % STALL_EVERY == 0:
            time.sleep(PAUSE_IN_DELAYS * delay)
        elif fault == "pauses":
            # As with Python's garbage collector: the same period on every rank, but not in step.
            phases = self.shared_random("pauses").sample(range(2 * self.ranks), self.ranks)
            time.sleep(PAUSE_IN_DELAYS * delay * (iteration % (2 * self.ranks) == phases[self.rank]))
        elif fault == "skip":
            signal.pause()
        elif fault == "crash":
            time.sleep(CHECKPOINT_SECONDS)  # The others are to finish the iteration before.
            os.kill(os.getpid(), signal.SIGKILL)

    def step_done(self) -> None:
        self.progress.calls += 1
        if self.progress.state == "connecting":
            self.progress.state, self.progress.text = "running", f"trial {self.plan['number']}"

    def finish(self, seconds: list[float]) -> None:
        """Takes each iteration's time. From here on, nothing that happens to the ranks fails the trial."""
        if self.progress.state == "finished":
            signal.pause()  # A wrong call need not stop NCCL.
        if self.rank == 0:
            self.times_file.write_text("".join(f"{each * 1e6:.1f}\n" for each in seconds))
        self.progress.state = "finished"
        self.progress.write()
        signal.setitimer(signal.ITIMER_REAL, STOPPED_SECONDS)
