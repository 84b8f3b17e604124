"""scripts/demo-cluster, which starts a control plane of its own."""

import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from rig import PROGRAM, ROOT, eventually, main


def processes_using(folder):
    def is_using(process):
        try:
            return f"TMPDIR={folder}".encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process.name for process in Path("/proc").glob("[0-9]*") if is_using(process)]


class Demo(unittest.TestCase):
    def test_it_shows_the_gangs_lets_kubectl_in_and_leaves_nothing_behind(self):
        if not (ROOT / ".cache/control-plane/complete").exists():
            self.skipTest("etcd and Kubernetes are not installed")
        folder = self.enterContext(tempfile.TemporaryDirectory())
        demo = self.enterContext(subprocess.Popen(
            ["env", "--default-signal=INT", ROOT / "scripts/demo-cluster", "--keep"], text=True,
            stdout=subprocess.PIPE, start_new_session=True,
            env={**os.environ, "BERTH_PROGRAM": PROGRAM, "TMPDIR": folder}))
        self.addCleanup(demo.terminate)
        shown = ""
        while "berth.log" not in shown:
            line = demo.stdout.readline()
            self.assertTrue(line, f"it ended after:\n{shown}")
            shown += line

        _, lone, racked, waiting, last = re.split(r"^\d\. ", shown, flags=re.MULTILINE)
        self.assertIn("#######.  chat  embedder  notebook", lone)
        self.assertRegex(racked, r"node-(\w)1  #{8}  fine-tune-.*\n.*node-\1[2]  #{8}  fine-tune-")
        self.assertEqual(waiting.count("." * 8), 3)
        self.assertRegex(waiting, r"Unschedulable: \w")
        self.assertEqual(len(re.findall("#{8}  pretrain-", last)), 5)

        def as_told(command):
            export = re.search("export KUBECONFIG=.*", last)[0]
            return subprocess.check_output(["bash", "-ec", f"{export}; {command}"], text=True,
                                           env={**os.environ, "KUBECACHEDIR": cache})

        cache = self.enterContext(tempfile.TemporaryDirectory())
        as_told("kubectl delete job pretrain")
        eventually(lambda: "pretrain" not in as_told("kubectl get pods"), "its pods to go")

        # As Ctrl-C does.
        os.killpg(demo.pid, signal.SIGINT)
        self.assertEqual(demo.wait(), 130)
        self.assertEqual(os.listdir(folder), [])
        eventually(lambda: not processes_using(folder), "its processes to end")


if __name__ == "__main__":
    main()
