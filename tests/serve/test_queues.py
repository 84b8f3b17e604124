"""Queues from berth's own file, from Volcano's objects, or from nowhere."""

from features import Feature, members, pod_group, queue
from rig import GPU, gang, main, node, pod


def within(name):
    return {"annotations": {"berth/queue": name}}


def several(name, count, gpus=1):
    return [pod(f"{name}-{i}", gpus, **within(name)) for i in range(count)]


class FromFile(Feature):
    def serve(self, queues):
        return self.berth("--queues", self.queue_file(f"queues: {queues}"))

    def test_a_cap_holds_though_nodes_are_free_and_across_a_restart(self):
        queues, pods = "[{name: team, cap: 4}]", several("team", 3, gpus=2)
        self.add(node("n1"), *pods)
        berth = self.serve(queues)
        placed, (waiting,) = self.await_split(pods, 2, "OverQuota")
        self.assertIn("team", self.verdict_of(waiting).message)
        berth.stop()
        self.serve(queues)
        self.assert_unbound(waiting)
        self.finish(placed[0])
        self.await_bound(waiting)

    def test_a_parents_cap_holds_for_its_children_together_and_for_a_whole_gang(self):
        pods = gang("train", 2, gpus=2, **within("speech"))
        self.add(node("n1"), pod("running", 4, on="n1", **within("vision")), *pods)
        self.serve("[{name: research, cap: 6, queues: [{name: vision}, {name: speech}]}]")
        self.await_verdicts(pods, "OverQuota", "research")
        self.finish("running")
        self.await_bound(*pods)

    def test_a_pod_over_its_cap_asks_for_no_node_even_on_a_full_cluster(self):
        self.add(node("n1"), pod("running", 8, on="n1", **within("team")),
                 pod("more", 4, **within("team")), pod("other", 4))
        self.serve("[{name: team, cap: 8}]")
        self.await_verdict("more", "OverQuota")
        self.await_verdict("other", "Unschedulable")

    def test_what_a_queue_keeps_is_not_lent(self):
        borrowers = several("batch", 2, gpus=4)
        self.add(node("n1"), *borrowers)
        self.serve("[{name: serving, keep: 4}, {name: batch}]")
        self.await_split(borrowers, 1, "OverQuota")
        self.await_bound(self.add(*several("serving", 1, gpus=4)))

    def test_queues_share_by_weight(self):
        light, heavy = several("light", 8), several("heavy", 8)
        self.add(node("n1"), *light, *heavy)
        self.serve("[{name: light}, {name: heavy, weight: 3}]")
        self.await_split(heavy, 6, "Unschedulable")
        self.await_split(light, 2, "Unschedulable")

    def test_a_queue_that_is_unknown_or_has_children_is_refused(self):
        self.add(node("n1"), *several("typo", 1), *several("research", 1), pod("plain"))
        self.serve("[{name: research, queues: [{name: vision}]}]")
        self.await_verdict("typo-0", "Refused", "typo")
        self.await_verdict("research-0", "Refused", "research")
        self.await_bound("plain")

    def test_a_faulty_file_is_bad_input(self):
        berth = self.berth("--queues", self.queue_file("queues:\n  - {name: a, cpa: 4}\n"),
                           until=None)
        self.assertEqual(berth.wait(), 2)
        self.assertRegex("".join(berth.lines), r"queues\.yaml.*2.*cpa")


class FromNowhere(Feature):
    def test_any_name_is_a_queue_and_two_are_never_given_the_same_room(self):
        gangs = [gang(name, 2, gpus=8, **within(name)) for name in ("red", "blue")]
        self.add(node("n1"), node("n2"), node("n3"), *gangs[0], *gangs[1])
        self.berth()
        placed, waiting = self.await_split(gangs[0] + gangs[1], 2, "Unschedulable")
        self.assertIn(placed, gangs)
        self.finish(*placed)
        self.await_bound(*waiting)
        self.await_bound(self.add(*several("newcomer", 1)))


class FromVolcano(Feature):
    needs_crds = True

    def test_a_capability_is_a_cap_that_can_change_while_pods_run(self):
        team, pods = queue("team", capability={GPU: "4"}), several("team", 4, gpus=2)
        self.add(node("n1"), team, *pods[:3])
        self.berth()
        self.await_split(pods[:3], 2, "OverQuota")
        self.change(team, spec={"capability": {GPU: 6}})
        self.await_bound(*pods[:3])
        self.change(team, spec={"capability": {GPU: 2}})
        # Queues are seen in order, so the lower cap is known once this pod is bound.
        self.await_bound(self.add(queue("later"), pod("later", 0, **within("later"))))
        self.finish(pods[0])
        self.await_verdict(self.add(pods[3]), "OverQuota", "team")
        self.assertFalse(any(map(self.is_leaving, pods)))

    def test_a_group_is_charged_to_its_queue_and_those_above(self):
        first, second = members("first", 2, cpu=4), members("second", 2, cpu=4)
        self.add(node("n1"), queue("research", capability={"cpu": "12"}),
                 queue("vision", parent="research"), queue("speech", parent="research"),
                 pod_group("first", 2, queue="vision"), pod_group("second", 2, queue="speech"),
                 *first)
        self.berth()
        self.await_bound(*first)
        self.add(*second)
        self.await_verdicts(second, "OverQuota", "research")
        self.finish(first[0])
        self.await_bound(*second)

    def test_a_closed_or_missing_queue_takes_no_pod_until_it_is_open(self):
        shut = queue("shut")
        self.add(node("n1"), shut, pod("running", on="n1", **within("shut")), *several("shut", 1),
                 pod("lost", annotations={"scheduling.volcano.sh/queue-name": "missing"}))
        self.change_status(shut, state="Closed")
        self.berth()
        self.await_verdict("shut-0", "Refused", "closed")
        self.await_verdict("lost", "Refused", "missing")
        self.change_status(shut, state="Open")
        self.await_bound("shut-0")
        self.add(queue("missing"))
        self.await_bound("lost")
        self.assertFalse(self.is_leaving("running"))

    def test_the_pods_of_a_deleted_queue_still_hold_their_room(self):
        team = queue("team")
        self.add(node("n1"), team, *several("team", 1, gpus=8))
        self.berth()
        self.await_bound("team-0")
        self.remove(team)
        self.add(queue("later"), pod("small", 0, **within("later")))
        self.await_bound("small")
        self.await_verdict(self.add(pod("large", 8, **within("later"))), "Unschedulable")
        self.finish("team-0")
        self.await_bound("large")

    def test_a_file_goes_before_them(self):
        self.add(node("n1"), queue("team", capability={GPU: 1}), *several("team", 1, gpus=8))
        self.berth("--queues", self.queue_file("queues: [{name: team}]"))
        self.await_bound("team-0")


if __name__ == "__main__":
    main()
