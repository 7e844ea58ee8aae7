"""What the one worker of a real server takes of memory."""

from pathlib import Path

MEGABYTE = 1024**2


class WorkerMemory:
    """Measures the bytes that the worker holds beyond those that it held when this was made."""

    def __init__(self, instance):
        pid = instance.process.pid
        [worker] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        self._status = Path(f"/proc/{worker}/status")
        Path(f"/proc/{worker}/clear_refs").write_text("5")  # Forgets the peak so far.
        self._before = self._read("VmRSS")

    @property
    def peak(self):
        return self._read("VmHWM") - self._before

    def _read(self, name):
        return int(self._status.read_text().partition(f"{name}:")[2].split()[0]) * 1024
