"""A control plane of scripts/control-plane, and the schedulers' processes on it."""

import ctypes
import http.client
import json
import re
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Item = TypeVar("Item")

ROOT = Path(__file__).resolve().parents[2]
CONTROL_PLANE = ROOT / "scripts/control-plane"
PATIENCE_SECONDS = 300
# Enough to keep the API server busy while this process makes the next object.
WRITERS = 8
# The API server closes a connection that has been idle for 90.
KEEP_ALIVE_SECONDS = 80
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._address = (folder / "server").read_text().removeprefix("https://")
        self._tls = ssl.create_default_context(cafile=folder / "ca.crt")
        self._token = {"Authorization": f"Bearer {(folder / 'admin.token').read_text()}"}
        self._thread = threading.local()

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, context=self._tls,
                                           timeout=PATIENCE_SECONDS)

    def call(self, method: str, path: str, body: Json | None = None, allow: int = 0) -> Json:
        """`allow` is one status that is no failure."""
        if time.monotonic() > getattr(self._thread, "fresh_until", 0):
            self._thread.connection = self._connect()
        self._thread.fresh_until = time.monotonic() + KEEP_ALIVE_SECONDS
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self._thread.connection.request(method, path, json.dumps(body) if body else None,
                                        self._token | {"Content-Type": kind})
        response = self._thread.connection.getresponse()
        answer: Json = json.load(response)
        if response.status >= 300 and response.status != allow:
            raise SystemExit(f"{method} {path}: {answer['message']}")
        return answer

    def count(self, path: str) -> int:
        page = self.call("GET", f"{path}?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    def clear(self, path: str, labels: str = "") -> None:
        self.call("DELETE", f"{path}?gracePeriodSeconds=0&labelSelector={labels}")

    def start_controllers(self) -> None:
        subprocess.run([CONTROL_PLANE, "up", self.folder, "kube-controller-manager"], check=True)

    @contextmanager
    def binds(self, pods: str) -> Iterator[Iterator[float]]:
        """When each pod under that path is seen bound, from now on. Nothing is parsed."""
        version = self.call("GET", f"{pods}?limit=1")["metadata"]["resourceVersion"]
        with closing(self._connect()) as connection:
            connection.request(
                "GET", f"{pods}?watch=1&fieldSelector=spec.nodeName!%3D&resourceVersion={version}",
                headers=self._token | {"Accept": METADATA_ONLY})
            lines = connection.getresponse()

            def times() -> Iterator[float]:
                yield from (time.monotonic() for line in lines
                            if line.startswith(b'{"type":"ADDED"'))
                raise SystemExit("the API server ended the watch for binds")

            yield times()


def in_parallel(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(work, items))


@contextmanager
def control_plane(kept: Path | None = None) -> Iterator[Cluster]:
    """In `kept` it is started unless it is there already, and is left running."""
    subprocess.run([CONTROL_PLANE, "install"], check=True)
    if kept:
        if not (kept / "kube-apiserver.pid").exists():
            subprocess.run([CONTROL_PLANE, "start", kept], check=True, start_new_session=True)
        yield Cluster(kept.resolve())
        return
    folder = Path(tempfile.mkdtemp(prefix="berth-bench."))
    try:
        subprocess.run([CONTROL_PLANE, "start", folder, "--tied"], check=True)
        yield Cluster(folder)
    finally:
        subprocess.run([CONTROL_PLANE, "stop", folder], check=True)


def cpu_seconds(pid: int) -> float:
    """Of all its threads so far. /proc would give only hundredths."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise SystemExit(f"process {pid} has ended")
    return time.clock_gettime(clock.value)


class Scheduler:
    """A process that runs in the control plane's folder, for the length of a `with`."""

    def __init__(self, cluster: Cluster, command: Sequence[str | Path]) -> None:
        self._log = cluster.folder / "bench.log"
        self.started = time.monotonic()
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, cwd=cluster.folder, stderr=log)

    def __enter__(self) -> "Scheduler":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._process.terminate()
        self._process.wait()
        if failure:
            print("The scheduler's log ends:", *self._log.read_text().splitlines()[-5:], sep="\n")

    def cpu_seconds(self) -> float:
        return cpu_seconds(self._process.pid)

    def peak_megabytes(self) -> float:
        """Not from getrusage, which would count this process's memory before the exec."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024 / 1e6

    def await_message(self, message: str) -> None:
        while not re.search(rf'"message": ?"{message}"', self._log.read_text()):
            if self.has_ended() or self.age() > PATIENCE_SECONDS:
                raise SystemExit(f'berth did not log "{message}"')
            time.sleep(0.01)

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def age(self) -> float:
        return time.monotonic() - self.started
