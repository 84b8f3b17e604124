"""The one duty of a kubelet that a scheduler waits for."""

import contextlib
import threading

from .api import BROKEN


@contextlib.contextmanager
def kubelet(api, pods):
    """Finishes each terminating pod in `pods`, a History."""
    done = threading.Event()

    def run():
        while not done.wait(0.05):
            for meta in (pod["metadata"] for pod in pods.things()):
                if meta.get("deletionGracePeriodSeconds"):
                    with contextlib.suppress(*BROKEN):
                        api.ask("DELETE",
                                f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}",
                                {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}})

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
