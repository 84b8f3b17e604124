"""Tests `berth serve` from outside, against a real API server. None of it shares berth's code.

    from rig import Case, gang, main, node

    class Gangs(Case):
        def test_a_gang_waits_until_all_of_it_fits(self):
            pods = gang("train", 2, gpus=8)
            self.add(node("n1"), *pods)
            self.berth()
            self.await_verdict("train-0", "Unschedulable")
            self.add(node("n2"))
            self.assertCountEqual(self.await_bound(*pods), ["n1", "n2"])

    if __name__ == "__main__":
        main()

Run a file with Debian's Python, from the repository's root. It reads these variables:

    BERTH_PROGRAM        the program; build/release/bin/berth by default
    BERTH_SHARED_PLANE   a folder in which scripts/control-plane runs; otherwise it starts its own
    BERTH_PLANES         a folder for the control planes that CTest's tests take turns on
    BERTH_DATA           the folder that holds crds/; ../shared/data by default
    BERTH_SEED           of the random tests; 1 by default
    BERTH_LENGTH         they run so many times as long
"""

from .api import Api, Refused
from .case import Case, main
from .checker import Checker
from .device_case import DeviceCase
from .objects import GPU, gang, node, pod, resource
from .plane import ROOT, Plane
from .process import PROGRAM, Berth
from .waiting import eventually, throughout

__all__ = ["Api", "Berth", "Case", "Checker", "DeviceCase", "GPU", "PROGRAM", "Plane", "ROOT",
           "Refused", "eventually", "gang", "main", "node", "pod", "resource", "throughout"]
