"""A real etcd and API server, as scripts/control-plane runs them."""

import atexit
import contextlib
import fcntl
import functools
import itertools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import yaml

from .api import Api
from .waiting import eventually

ROOT = Path(__file__).resolve().parents[3]
# As scripts/control-plane has it, and as CTest is told of a skipped test.
UNAVAILABLE = 77
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def run_script(*words):
    done = subprocess.run([ROOT / "scripts/control-plane", *words], capture_output=True, text=True)
    if done.returncode == UNAVAILABLE:
        raise unittest.SkipTest(done.stderr.strip())
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


def borrow_plane():
    """Test files take the first plane in $BERTH_PLANES that no other has, so there are as many as
    have run at once. A plane lasts as long as the parent, which is CTest."""
    if "BERTH_PLANES" not in os.environ:
        return None
    planes = Path(os.environ["BERTH_PLANES"])
    planes.mkdir(exist_ok=True)
    for number in itertools.count():
        # It stays open, and so locked, until this process ends.
        lock = os.open(planes / f"{number}.lock", os.O_CREAT)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
    folder = planes / f"{os.getppid()}-{number}"
    if not (folder / "kube-apiserver.pid").exists():
        run_script("start", folder, f"--tied={os.getppid()}")
    return folder


class Plane:
    """The one in `folder`, which holds the files that scripts/control-plane lists."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.kubeconfig = self.folder / "kubeconfig"
        self.api = Api(self.folder)
        atexit.register(self.api.hang_up)

    @classmethod
    @functools.cache
    def shared(cls):
        """The one that is named, or one of CTest's, or else one that ends with this process."""
        folder = os.environ.get("BERTH_SHARED_PLANE") or borrow_plane()
        if not folder or not os.path.exists(folder):
            folder = tempfile.mkdtemp(prefix="berth-plane-")
            os.rmdir(folder)
            run_script("start", folder, "--tied")
            atexit.register(run_script, "stop", folder)
        return cls(folder)

    def up(self, part):
        """`part` is "kube-apiserver", "kube-scheduler" or "kube-controller-manager"."""
        run_script("up", self.folder, part)

    def down(self, part):
        """As in a crash."""
        run_script("down", self.folder, part)
        self.api.hang_up()

    @contextlib.contextmanager
    def _running(self, part):
        self.up(part)
        try:
            yield
        finally:
            self.down(part)

    def kube_scheduler(self):
        """It answers to default-scheduler, and to packing-scheduler, which packs GPUs."""
        return self._running("kube-scheduler")

    def controllers(self):
        """Those of resource claims, ReplicaSets, Jobs and disruption budgets."""
        return self._running("kube-controller-manager")

    @contextlib.contextmanager
    def crds(self):
        """Volcano's and scheduler-plugins'."""
        folder = Path(os.environ.get("BERTH_DATA", ROOT / "../shared/data")) / "crds"
        if not folder.exists():
            raise unittest.SkipTest("the CRDs are not under $BERTH_DATA")
        made = []
        try:
            for file in sorted(folder.glob("*.yaml")):
                definition = yaml.load(file.read_text(), yaml.CSafeLoader)
                made.append(self.api.create(DEFINITIONS, definition))
            for spec in (definition["spec"] for definition in made):
                root = f"/apis/{spec['group']}/{spec['versions'][0]['name']}"
                plural = spec["names"]["plural"]
                eventually(lambda: self.api.ask("GET", f"{root}/{plural}")[0] == 200
                           and plural in str(self.api.find(root)), plural)
                self._backdate(f"{DEFINITIONS}/{plural}.{spec['group']}/status")
            yield
        finally:
            paths = [f"{DEFINITIONS}/{definition['metadata']['name']}" for definition in made]
            for path in paths:
                self.api.remove(path)
            eventually(lambda: not any(map(self.api.find, paths)), "the CRDs to go")

    def _backdate(self, path):
        """The server delays the making of each object whose kind is under five seconds old."""
        conditions = [{**condition, "lastTransitionTime": "2020-01-01T00:00:00Z"}
                      for condition in self.api.get(path)["status"]["conditions"]]
        self.api.patch(path, {"status": {"conditions": conditions}})
