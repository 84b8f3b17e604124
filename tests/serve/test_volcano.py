"""Volcano's PodGroups: the phases that its job controller waits for, tasks and sub-groups."""

from features import RACK, Feature, foreign, members, pod_group, queue
from rig import GPU, eventually, main, node, pod

OWN_ALL = "--own-namespaces", "*"


def asking(name, gpus, **spec):
    return pod_group(name, 1, minResources={GPU: str(gpus)}, **spec)


class Groups(Feature):
    needs_crds = True
    needs_priorities = True

    def status_of(self, group):
        return self.read(group).get("status", {})

    def await_phase(self, group, phase, **counts):
        def has_it():
            status = self.status_of(group)
            return status.get("phase") == phase and all(
                status.get(name, 0) == count for name, count in counts.items())

        eventually(has_it, lambda: f"{phase} {counts}; it has {self.status_of(group)}")

    def await_held(self, group, saying):
        def why():
            status = self.status_of(group)
            return status.get("phase") == "Pending" and any(
                (one["type"], one["status"]) == ("Unschedulable", "True")
                and saying in one["message"] for one in status.get("conditions", []))

        eventually(why, lambda: f"Pending for {saying!r}; it has {self.status_of(group)}")

    def test_a_job_goes_through_its_phases_from_no_pods_at_all(self):
        group = pod_group("job", 2, minResources={GPU: "16"})
        pods = members("job", 2, gpus=8, scheduler="volcano")
        self.add(node("n1"), node("n2"), foreign("theirs", "n2"))
        self.berth("--scheduler-name", "volcano", *OWN_ALL)
        self.add(group)
        self.await_phase(group, "Inqueue")
        self.add(*pods)
        self.await_verdicts(pods, "Unschedulable")
        self.assertEqual(self.status_of(group)["phase"], "Inqueue")
        self.finish("theirs")
        self.await_bound(*pods)
        for one in pods:
            self.set_phase(one, "Running")
        self.await_phase(group, "Running", running=2)
        self.finish(pods[0])
        self.await_phase(group, "Running", running=1, succeeded=1)
        self.set_phase(pods[1], "Failed")
        self.await_phase(group, "Completed", running=0, succeeded=1, failed=1)

    def test_a_group_whose_lost_member_cannot_be_replaced_is_unknown(self):
        group, pods = pod_group("job", 2), members("job", 3, gpus=8)
        self.add(node("n1"), node("n2"), group, *pods[:2])
        self.berth(*OWN_ALL)
        homes = self.await_bound(*pods[:2])
        self.set_phase(pods[0], "Running")
        self.await_phase(group, "Running")
        self.remove(pods[1])
        self.add(foreign("theirs", homes[1]), pods[2])
        self.await_phase(group, "Unknown")
        self.finish("theirs")
        self.await_phase(group, "Running")

    def test_a_group_is_held_with_the_reason_until_its_queue_and_the_pool_allow_it(self):
        closed, capped = queue("shut"), queue("capped", capability={GPU: 4})
        groups = {"closed": asking("a", 1, queue="shut"), "capped": asking("b", 8, queue="capped"),
                  "missing": asking("c", 1, queue="missing"), "GPU": asking("d", 16)}
        self.add(node("n1"), closed, capped, *groups.values())
        self.change_status(closed, state="Closed")
        self.berth(*OWN_ALL)
        for words, group in groups.items():
            self.await_held(group, words)
        self.change_status(closed, state="Open")
        self.change(capped, spec={"capability": {GPU: 8}})
        self.add(queue("missing"), node("n2"))
        for group in groups.values():
            self.await_phase(group, "Inqueue")

    def test_groups_that_are_admitted_count_against_the_cap_before_they_have_pods(self):
        first, second = asking("first", 6, queue="team"), asking("second", 6, queue="team")
        self.add(node("n1"), node("n2"), queue("team", capability={GPU: 8}), first)
        self.berth(*OWN_ALL)
        self.await_phase(first, "Inqueue")
        self.add(second)
        self.await_held(second, "team")
        self.remove(first)
        self.await_phase(second, "Inqueue")

    def test_it_writes_only_to_groups_in_its_queues_or_namespaces(self):
        ours = self.new_namespace()
        self.add(node("n1"), queue("ours"))
        theirs = self.add(pod_group("theirs", 1))
        owned = [pod_group("by-queue", 1, queue="ours"), pod_group("by-space", 1, namespace=ours)]
        berth = self.berth("--own-queues", "ours", "--own-namespaces", ours)
        self.await_bound(self.add(*members("theirs", 1)))
        self.add(*owned)
        for group in owned:
            self.await_phase(group, "Inqueue")
        berth.stop()
        self.assertEqual(self.read(theirs), theirs)

    def test_a_group_stays_completed_as_its_pods_are_cleared_away(self):
        group, pods = pod_group("job", 2), members("job", 2)
        self.add(node("n1"), group, *pods)
        self.berth("--own-queues", "*")
        self.await_bound(*pods)
        self.finish(*pods)
        self.await_phase(group, "Completed")
        self.remove(pods[0])
        self.await_phase(group, "Completed", succeeded=1)

    def test_an_owners_pod_waits_for_the_controller_to_give_it_a_group(self):
        early = pod("early", scheduler="volcano")
        early["metadata"]["ownerReferences"] = [
            {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "j", "controller": True}]
        self.add(node("n1"), pod_group("podgroup-j", 1), early)
        self.berth("--scheduler-name", "volcano")
        self.await_verdict(early, "WaitingForPods", "Volcano's controller")
        self.change(early, metadata={"annotations": {"scheduling.k8s.io/group-name": "podgroup-j"}})
        self.await_bound(early)

    def test_a_group_whose_class_never_preempts_evicts_nothing(self):
        self.add(node("n1"), pod("low", 8, on="n1"),
                 pod_group("job", 1, priorityClassName="polite"), *members("job", 1, gpus=8))
        self.berth("--preempt", "--min-run-time", "0s")
        self.await_verdict("job-worker-0", "Unschedulable")
        self.assertFalse(self.is_leaving("low"))

    def test_by_default_it_writes_to_no_group(self):
        group = self.add(node("n1"), pod_group("job", 1))
        berth = self.berth()
        self.await_event(self.add(*members("job", 1)), "Scheduled")
        self.await_verdict(self.add(*members("job", 1, "huge", gpus=16)))
        berth.stop()
        self.assertEqual(self.read(group), group)

    def test_the_groups_priority_class_orders_its_pods(self):
        low, high = members("low", 2, gpus=4), members("high", 2, gpus=4)
        self.add(node("n1"), pod_group("low", 2, priorityClassName="low"), *low,
                 pod_group("high", 2, priorityClassName="high"), *high)
        self.berth()
        self.await_bound(*high)
        self.assert_unbound(*low)

    def test_each_task_must_have_its_minimum_among_the_pods_that_start(self):
        workers, (server,) = members("job", 3, gpus=4), members("job", 1, "server", gpus=4)
        self.add(node("n1"), pod_group("job", 2, minTaskMember={"server": 1, "worker": 1}),
                 *workers)
        self.berth()
        self.await_verdicts(workers, "WaitingForPods", "server")
        self.add(server)
        self.await_bound(server)
        self.await_split(workers, 1, "Unschedulable")

    def test_task_minima_above_the_groups_are_skipped_as_in_volcano(self):
        workers = members("job", 2)
        self.add(node("n1"), pod_group("job", 2, minTaskMember={"server": 1, "worker": 2}),
                 *workers)
        self.berth()
        self.await_bound(*workers)

    def sharded(self, minimum, whole):
        """A group, and two shards of two pods that must each keep to a rack."""
        policy = {"name": "shard", "subGroupSize": 2, "minSubGroups": whole,
                  "labelSelector": {"matchLabels": {"app": "model"}}, "matchLabelKeys": ["shard"],
                  "networkTopology": {"mode": "hard", "highestTierAllowed": 1}}
        pods = members("job", 4, gpus=8)
        for rank, one in enumerate(pods):
            one["metadata"]["labels"] = {"app": "model", "shard": str(rank % 2)}
        return pod_group("job", minimum, subGroupPolicy=[policy]), pods[0::2], pods[1::2]

    def racks_of(self, pods):
        return "".join(sorted(name[0] for name in self.await_bound(*pods)))

    def add_racked(self, *names):
        self.add(*(node(name, labels={RACK: name[0]}) for name in names))

    def test_each_sub_group_keeps_to_a_domain_of_its_own(self):
        group, one, other = self.sharded(4, 2)
        self.add_racked("a1", "a2", "a3", "b1")
        self.add(group, *one, *other)
        self.berth("--tiers", RACK)
        self.await_verdicts(one + other, "Unschedulable")
        self.add_racked("b2")
        self.assertCountEqual([self.racks_of(one), self.racks_of(other)], ["aa", "bb"])

    def test_sub_groups_start_whole_also_beyond_the_minimum(self):
        group, one, other = self.sharded(2, 1)
        self.add_racked("a1", "a2", "b1", "c1")
        self.add(group, one[0], other[0])
        self.berth("--tiers", RACK)
        self.await_verdicts([one[0], other[0]], "WaitingForPods", "sub-group")
        self.add(one[1])
        self.assertEqual(self.racks_of(one), "aa")
        self.assert_unbound(other[0])
        self.add(other[1])
        self.assert_unbound(*other)
        self.add_racked("c2")
        self.assertEqual(self.racks_of(other), "cc")


if __name__ == "__main__":
    main()
