"""What the tests of berth inspect share."""

import subprocess

from rig import PROGRAM, node, pod


def run(*flags, **more):
    return subprocess.run([PROGRAM, "inspect", *flags], capture_output=True, text=True, timeout=60,
                          **more)


def inspect(*flags, **more):
    done = run(*flags, **more)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def refusal(*flags, status=2):
    done = run(*flags)
    assert (done.returncode, done.stdout) == (status, ""), (done.returncode, done.stderr)
    return done.stderr


def summary(found):
    return found["gpus_total"], found["gpus_free"], found["nodes_fully_free"]


def listed(things):
    return {"apiVersion": "v1", "items": things, "kind": "List", "metadata": {}}


def owned(thing, kind="ReplicaSet"):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "owner", "uid": "1", "controller": True}
    return {**thing, "metadata": {**thing["metadata"], "ownerReferences": [owner]}}


def scattered():
    """Three nodes hold 4+2+1, 4+2 and 4+2+1, and a pod of 4 waits with 4 GPUs idle."""
    sizes = {"n1": (4, 2, 1), "n2": (4, 2), "n3": (4, 2, 1)}
    return [*map(node, sizes),
            *(owned(pod(f"{on}-{gpus}", gpus, on=on)) for on in sizes for gpus in sizes[on]),
            pod("big", gpus=4, scheduler="other")]
