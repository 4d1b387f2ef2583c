"""A rank's progress file, as the other workers' ProgressLog keeps it."""

import os
import threading
import time
from pathlib import Path

PERIOD_SECONDS = 0.2


class Progress:
    def __init__(self, folder: Path, rank: int) -> None:
        self.file = folder / f"{rank}.progress"
        self.state, self.calls, self.text = "connecting", 0, "connecting"
        self.lock = threading.Lock()  # An older state must not be written after a newer one.

    def write(self, *ending: int) -> None:
        with self.lock, self.file.open("a") as file:
            fields = time.time_ns() // 1000, self.state, os.uname().nodename, os.getpid(), self.calls, 0, self.text
            file.write("\t".join(map(str, (*fields, *ending))) + "\n")

    def keep_writing(self) -> None:
        while True:
            self.write()
            time.sleep(PERIOD_SECONDS)
