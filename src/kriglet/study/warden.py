"""Ending programs, also when the process that started them is killed outright.

Run as a script this is the warden. It imports nothing of kriglet's, so that it starts at once.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

Process: TypeAlias = "subprocess.Popen[bytes]"


class Warden:
    """Starts programs, and tells a process of its own about each, down a pipe.

    However this process ends, the system closes that pipe. The other then ends what still runs.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watcher: Process | None = None
        self._closed = False

    def start(self, arguments: Sequence[str], **settings: Any) -> Process:
        with self._lock:
            if self._closed:
                raise ValueError("the run is over")
            self._watcher = self._watcher or subprocess.Popen(
                [sys.executable, "-P", __file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
            process = subprocess.Popen(arguments, start_new_session=True, **settings)
            self._toggle(process)
        return process

    def end(self, process: Process) -> None:
        """End a program if it is still going, and forget it."""
        if process.poll() is None:
            end_family(process.pid)
            process.wait()
        with self._lock:
            self._toggle(process)

    def close(self) -> None:
        """End every program, and start no more."""
        with self._lock:
            self._closed, watcher, self._watcher = True, self._watcher, None
        if watcher:
            watcher.communicate()

    def _toggle(self, process: Process) -> None:
        if self._watcher and self._watcher.stdin:
            with suppress(BrokenPipeError):
                self._watcher.stdin.write(b"%d\n" % process.pid)


def end_family(pid: int) -> None:
    """Kill a process with all that descend from it, and the group that it leads, if any."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process.kill()
    # The group holds those whose parent has left.
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _watch() -> None:
    # A scheduler signals every process of a job, and this one must be the last to go.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    running: set[int] = set()
    for line in sys.stdin:
        running ^= {int(line)}
    for pid in running:
        end_family(pid)


if __name__ == "__main__":
    _watch()
