"""Claims under packing, quotas and preemption, in a dry run, and beside kube-scheduler."""

import json

from features import Feature
from rig import DeviceCase, eventually, main, pod, throughout
from rig.devices import NETWORK, ask, claim, dra_node, first_of, template, uses
from rig.fault_case import A_WHILE
from rig.faults import WRITES

KUBE = "default-scheduler"
LOW, HIGH = {"priorityClassName": "low"}, {"priorityClassName": "high"}
TEAM = {"annotations": {"berth/queue": "team"}}
SIZES = {count: template(f"gpus-{count}", ask(count=count)) for count in (1, 2, 4, 8)}


def sized(name, count, **like_pod):
    return pod(name, **uses(SIZES[count]), **like_pod)


class Queued(Feature, DeviceCase):
    needs_priorities = True

    def setUp(self):
        super().setUp()
        self.add(*SIZES.values())

    def add_nodes(self, count, **like_node):
        self.add_many(each for number in range(1, count + 1)
                      for each in dra_node(f"n{number}", **like_node))

    def preempting(self):
        return self.berth("--preempt", "--min-run-time", "0s")

    def leaving(self):
        return {name for name, one in self.pods().items() if "deletionTimestamp" in one["metadata"]}

    def test_claims_fill_nodes_and_leave_the_rest_wholly_free(self):
        self.add_nodes(8)
        berth = self.berth()
        pods = [sized(f"p{number}", count)
                for number, count in enumerate([1, 2, 1, 4, 1, 1, 8, 2, 1, 4, 2, 1, 2, 1, 1])]
        self.add(*pods)
        self.assertEqual(len(set(self.await_bound(*pods))), 4)
        berth.stop()
        berth = self.berth()
        eventually(lambda: berth.metric("berth_gpus") == 64, "the GPUs to be counted")
        self.assertEqual(berth.metric("berth_free_gpus"), 32)
        self.assertEqual(berth.metric("berth_free_nodes"), 4)

    def test_a_cap_counts_claimed_gpus_across_a_restart_and_no_nic(self):
        flags = "--queues", self.queue_file("queues: [{name: team, cap: 4}]")
        pods = [sized(f"p{number}", 2, **TEAM) for number in range(3)]
        link = template("link", ask("nic", NETWORK))
        self.add_nodes(1, nics=[0])
        self.add(link, *pods)
        berth = self.berth(*flags)
        placed, (waiting,) = self.await_split(pods, 2, "OverQuota")
        berth.stop()
        self.berth(*flags)
        self.await_bound(self.add(pod("link", **uses(link), **TEAM)))
        self.assert_unbound(waiting)
        self.finish(placed[0])
        self.await_bound(waiting)

    def test_a_cap_counts_a_shared_claim_once(self):
        ours = claim("ours", ask(count=2))
        self.add_nodes(1)
        self.berth("--queues", self.queue_file("queues: [{name: team, cap: 4}]"))
        self.add(ours)
        for number in range(3):
            self.await_bound(self.add(pod(f"p{number}", **uses(ours), **TEAM)))
        self.await_bound(self.add(sized("rest", 2, **TEAM)))
        self.await_verdict(self.add(sized("over", 1, **TEAM)), "OverQuota")
        self.remove("p0")
        self.assert_unbound("over")

    def test_no_second_victim_is_taken_while_the_firsts_claim_is_being_freed(self):
        self.add_nodes(2)
        self.preempting()
        self.await_bound(*self.add_many(sized(name, 8, **LOW) for name in "ab"))
        self.add(sized("urgent", 8, **HIGH))
        [victim] = eventually(self.leaving, "a victim")
        on = self.node_of(victim)
        self.plane.down("kube-controller-manager")
        try:
            self.remove(victim)
            self.assert_unbound("urgent")
            throughout(A_WHILE, lambda: not self.leaving(), "the other's running on")
        finally:
            self.plane.up("kube-controller-manager")
        self.assertEqual(self.await_bound("urgent"), [on])
        self.assertEqual(self.leaving(), set())

    def test_the_victim_is_the_one_that_holds_the_device_that_is_wanted(self):
        linked = template("linked", ask(), ask("nic", NETWORK))
        self.add_nodes(1, nics=[0])
        self.preempting()
        self.await_bound(self.add(linked, sized("bystander", 1, **LOW)),
                         self.add(pod("holder", **uses(linked), priorityClassName="middle")))
        self.add(pod("urgent", **uses(linked), **HIGH))
        self.remove(*eventually(self.leaving, "a victim"))
        self.await_bound("urgent")
        self.assertFalse(self.is_leaving("bystander"))

    def test_no_pod_is_evicted_whose_claim_another_would_keep(self):
        ours = claim("ours", ask(count=8))
        self.add_nodes(1)
        self.preempting()
        self.await_bound(self.add(ours, pod("cheap", **uses(ours), **LOW)))
        self.await_bound(self.add(pod("dear", **uses(ours), **HIGH)))
        self.await_verdict(self.add(sized("urgent", 8, **HIGH)), "Unschedulable")
        self.settle()
        self.assertEqual(self.leaving(), set())

    def test_berth_and_kube_scheduler_steer_around_each_others_allocations(self):
        ours = claim("ours")
        self.add_nodes(1)
        self.start_kube_scheduler()
        self.berth()
        for number, (count, scheduler) in enumerate([(1, KUBE), (2, "berth"), (2, KUBE)]):
            self.await_bound(self.add(sized(f"p{number}", count, scheduler=scheduler)))
        self.await_bound(self.add(ours, pod("theirs", scheduler=KUBE, **uses(ours))))
        self.await_bound(self.add(pod("joiner", **uses(ours))), self.add(sized("last", 2)))
        self.await_verdict(self.add(sized("extra", 1)), "Unschedulable")
        self.remove("p0")
        self.await_bound("extra")

    def test_a_victims_replacement_does_not_keep_the_devices_of_its_named_claim(self):
        ours = claim("ours", ask(count=8))
        self.add_nodes(1)
        self.preempting()
        self.await_bound(self.add(ours, pod("victim", **uses(ours), **LOW)))
        self.add(sized("urgent", 8, **HIGH))
        eventually(self.leaving, "a victim")
        self.await_verdict(self.add(pod("again", **uses(ours), **LOW)), "WaitingForDevices")
        self.remove("victim")
        self.await_bound("urgent")

    def test_pods_that_share_a_claim_preempt_for_it_once(self):
        ours = claim("ours", ask(count=8))
        self.add_nodes(3)
        self.preempting()
        self.await_bound(*[self.add(sized(f"v{number}", 8, **LOW)) for number in range(3)])
        self.add(ours, *[pod(f"u{number}", **uses(ours), **HIGH) for number in range(3)])
        self.await_verdict("u2")
        self.assertEqual(len(self.leaving()), 1)
        self.remove(*self.leaving())
        self.await_bound("u0", "u1", "u2")

    def test_a_queue_is_charged_for_the_alternative_that_was_given(self):
        either = template("either", first_of("gpus", ask("many", count=8), ask("one")))
        self.add_nodes(1)
        self.berth("--queues", self.queue_file("queues: [{name: team, cap: 8}, {name: default}]"))
        self.await_bound(self.add(either, sized("other", 1)))
        self.await_bound(self.add(pod("first", **uses(either), **TEAM)))
        self.await_bound(self.add(sized("second", 1, **TEAM)))

    def test_a_dry_run_writes_nothing_and_packs_what_kube_scheduler_spreads(self):
        self.add_nodes(4)
        self.start_kube_scheduler()
        proxy = self.new_proxy()
        berth = self.berth("--dry-run", "--json", kubeconfig=proxy.kubeconfig, until="ready")
        pods = [sized(f"p{number}", 2, cpu=8, scheduler=KUBE) for number in range(4)]
        self.add(*pods)
        self.assertEqual(len(set(self.await_bound(*pods))), 4)
        eventually(lambda: all(
            berth.metrics().get(f'berth_dry_run_placed_pods{{scheduler="{side}"}}') == 4
            for side in ("actual", "berth")), "both to place the pods")
        report = json.loads(berth.stop())
        self.assertEqual([report[side]["free_nodes"] for side in ("actual", "berth")], [0, 3])
        self.assertEqual(proxy.sent(WRITES), [])


if __name__ == "__main__":
    main()
