"""berth and the real kube-scheduler in one cluster."""

import json

from rig import eventually, gang, main, node, pod
from rig.fault_case import FaultCase
from rig.faults import WRITES
from rig.objects import URGENT

KUBE = "default-scheduler"


def pool(name, count):
    return [node(f"{name}-{number}", labels={"pool": name}) for number in range(count)]


def kubes(name, gpus, pool_name):
    return pod(name, gpus, cpu=4 * gpus, scheduler=KUBE, nodeSelector={"pool": pool_name})


class Beside(FaultCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.enterClassContext(cls.plane.kube_scheduler())

    def assert_untouched(self, *pods):
        """No write of berth's so much as names them."""
        for request in self.proxy.sent(WRITES):
            for each in pods:
                self.assertNotIn(each["metadata"]["name"], f"{request} {request.body}")

    def test_each_keeps_to_its_own(self):
        self.add(*pool("new", 2), *pool("old", 2))
        self.proxied("--pool", "pool=new")
        ours = [*gang("g", 2, gpus=4), *(pod(f"ours-{number}", 2) for number in range(4))]
        theirs = [kubes(f"theirs-{number}", 2, "old") for number in range(4)]
        stuck = kubes("theirs-stuck", 16, "old")
        self.add_many([*ours, *theirs, stuck])
        self.assertEqual(set(self.await_bound(*ours)), {"new-0", "new-1"})
        self.assertLessEqual(set(self.await_bound(*theirs)), {"old-0", "old-1"})

        # Half of the other pool is free.
        self.add(pod("ours-extra"))
        self.await_verdict("ours-extra", "Unschedulable")
        self.await_verdict(stuck, saying="0/4 nodes are available")
        self.assert_untouched(*theirs, stuck)

    def test_the_others_pods_in_the_pool_count_and_are_never_evicted(self):
        stray = kubes("stray", 6, "new")
        self.add(*pool("new", 1), stray)
        self.await_bound(stray)
        self.proxied("--pool", "pool=new", "--preempt", "--min-run-time", "0s")
        self.add(URGENT, pod("big", 4, priorityClassName="urgent"))
        self.await_verdict("big")
        self.assert_untouched(stray)
        self.assertFalse(self.is_leaving(stray))
        self.set_phase(stray, "Succeeded")
        self.await_bound("big")

    def test_a_node_moves_into_the_pool_and_out_with_its_pods(self):
        def move(name):
            self.api.patch("/api/v1/nodes/old-0", {"metadata": {"labels": {"pool": name}}})

        self.add(*pool("old", 1), kubes("theirs", 4, "old"), pod("first", 3))
        self.await_bound("theirs")
        self.proxied("--pool", "pool=new")
        self.await_verdict("first")
        move("new")
        self.await_bound("first")
        self.add(pod("too-big", 2))
        self.await_verdict("too-big", "Unschedulable")
        self.remove("too-big")

        move("old")
        self.add(node("marker", gpus=0, cpu=99, labels={"pool": "new"}), pod("marker", 0, cpu=99))
        self.await_bound("marker")
        self.add(pod("left-out", 1))
        self.await_verdict("left-out", "Unschedulable")
        self.assertFalse(self.is_leaving("first"))

    def test_backing_out_leaves_nothing_in_kube_schedulers_way(self):
        self.add(*pool("new", 2), *gang("g", 2, gpus=6))
        berth = self.proxied("--pool", "pool=new")
        places = self.await_bound("g-0", "g-1")
        self.add(pod("waiting", 8))
        self.await_verdict("waiting")
        berth.stop()

        self.assertEqual(self.proxy.sent(f"{WRITES}.*/nodes"), [])
        self.assertEqual([found["metadata"].get("finalizers") for found in self.pods().values()],
                         [None] * 3)
        # A pod's scheduler cannot be changed, so its controller makes it anew.
        self.remove("waiting")
        self.add(kubes("waiting", 8, "new"), kubes("small", 2, "new"))
        self.await_bound("small")
        self.await_verdict("waiting", "Unschedulable")
        self.assertEqual([self.node_of("g-0"), self.node_of("g-1")], places)
        self.remove("g-0", "g-1")
        self.await_bound("waiting")

    def test_a_dry_run_places_a_pod_again_if_its_node_is_taken_or_goes(self):
        self.add(node("n1"), node("n2"), node("n3"))
        berth = self.berth("--dry-run", "--json")
        self.add(pod("followed", 8, scheduler="nobody"))
        eventually(lambda: berth.metric("berth_free_nodes") == 2, "the pod to be placed")
        self.bind("followed", "n3")
        self.add(pod("pinned", 8, on="n1", scheduler="nobody"))
        eventually(lambda: berth.metric("berth_free_nodes") == 1, "the pod to make way")
        self.remove(node("n2"))
        eventually(lambda: berth.metric("berth_free_nodes") == 0, "the pod to be placed again")

    def test_a_dry_run_writes_nothing_and_finds_more_free_nodes(self):
        def await_figure(name, side, value):
            """Nothing else shows how far it has come."""
            key = f'berth_dry_run_{name}{{scheduler="{side}"}}'
            eventually(lambda: berth.metrics().get(key) == value, f"{key} to be {value}")

        self.add(*pool("old", 4))
        berth = self.proxied("--dry-run", "--scheduler-name", "*", "--json", until="ready")
        small = [kubes(f"small-{number}", 1, "old") for number in range(9)]
        self.add(*small)
        self.assertEqual(len(set(self.await_bound(*small))), 4, "kube-scheduler spreads")
        await_figure("placed_pods", "berth", 9)
        self.set_phase("small-8", "Succeeded")
        self.add(kubes("whole", 8, "old"))
        self.await_verdict("whole", "Unschedulable")
        await_figure("placed_pods", "berth", 10)

        report = json.loads(berth.stop())
        self.assertEqual(self.proxy.sent(WRITES), [])
        self.assertEqual(report["followed"], 10)
        counts = {side: [report[side][name] for name in ("free_nodes", "placed", "waiting")]
                  for side in ("actual", "berth")}
        # The ninth small pod had a node to itself, which came free when it ended.
        self.assertEqual(counts, {"actual": [0, 9, 1], "berth": [2, 10, 0]})
        self.assertGreater(report["berth"]["mean_free_nodes"], report["actual"]["mean_free_nodes"])


if __name__ == "__main__":
    main()
