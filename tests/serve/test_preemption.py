"""Who is evicted for whom. With no kubelet, a victim stays until the test removes it."""

from features import HOST, LONG_AGO, Feature, foreign
from rig import eventually, gang, main, node, pod, resource
from rig.faults import answer

LOW, HIGH = {"priorityClassName": "low"}, {"priorityClassName": "high"}


def low(name, gpus, on, **like_pod):
    return pod(name, gpus, on=on, **LOW, **like_pod)


def seated(pods, nodes):
    for one, name in zip(pods, nodes.split(), strict=True):
        one["spec"]["nodeName"] = name
    return pods


class Preemption(Feature):
    needs_priorities = True

    def serve(self, *flags):
        return self.berth("--preempt", "--min-run-time", "0s", *flags)

    def leaving(self):
        return {name for name, one in self.pods().items() if "deletionTimestamp" in one["metadata"]}

    def await_victims(self, count):
        eventually(lambda: len(self.leaving()) >= count,
                   lambda: f"{count} to be evicted; {self.leaving()} are")
        self.settle()
        victims = self.leaving()
        self.assertEqual(len(victims), count, victims)
        return victims

    def await_nomination(self, pod):
        return eventually(lambda: self.read(pod)["status"].get("nominatedNodeName"), "a nomination")

    def assert_evicts_nothing(self, *pods):
        self.await_verdicts(pods, "Unschedulable")
        self.settle()
        self.assertEqual(self.leaving(), set())

    def budget(self, app, allowed, name=None):
        """With the status that its controller would write. It holds only for pods that run."""
        budget = resource("policy/v1", "PodDisruptionBudget", name or app,
                          spec={"maxUnavailable": 1, "selector": {"matchLabels": {"app": app}}})
        self.add(budget)
        self.change_status(budget, observedGeneration=1, disruptionsAllowed=allowed)
        for one in self.pods().values():
            if one["metadata"].get("labels", {}).get("app") == app:
                self.change_status(one["metadata"]["name"], phase="Running",
                                   conditions=[{"type": "Ready", "status": "True"}])
        return budget

    def test_it_is_off_by_default(self):
        self.add(node("n1"), low("running", 8, "n1"), pod("urgent", 8, **HIGH))
        self.change_status("running", phase="Running", startTime=LONG_AGO)
        self.berth()
        self.assert_evicts_nothing("urgent")

    def test_a_pod_is_spared_until_it_has_run_for_a_while(self):
        self.add(node("n1"), node("n2"), low("new", 8, "n1"), low("old", 8, "n2"),
                 *(pod(name, 8, **HIGH, nodeSelector={HOST: name}) for name in ("n1", "n2")))
        self.change_status("old", phase="Running", startTime=LONG_AGO)
        self.berth("--preempt")
        self.await_verdict("n1", "Unschedulable")
        self.assertEqual(self.await_victims(1), {"old"})

    def test_the_preemptor_is_nominated_and_its_room_held_until_the_victim_is_gone(self):
        self.add(node("n1"), low("victim", 4, "n1"))
        self.serve()
        self.add(pod("urgent", 8, **HIGH))
        self.assertEqual(self.await_victims(1), {"victim"})
        self.assertIn("DisruptionTarget",
                      [one["type"] for one in self.read("victim")["status"]["conditions"]])
        self.assertIn("urgent", self.await_event("victim", "Preempted")["note"])
        self.assertEqual(self.await_nomination("urgent"), "n1")
        self.await_verdict("urgent", "WaitingItsTurn")
        self.assert_unbound("urgent", self.add(pod("rival", 4, **HIGH)))
        self.remove("victim")
        self.await_bound("urgent")
        self.assert_unbound("rival")

    def test_a_standby_that_saw_the_nomination_made_evicts_no_more(self):
        self.add(node("n1"), pod("dear", 8, on="n1", priorityClassName="middle"))
        leader = self.serve()
        standby = self.berth("--preempt", "--min-run-time", "0s", until="standing by")
        self.await_nomination(self.add(pod("urgent", 8, **HIGH)))
        self.add(low("cheap", 8, "n2"), node("n2"))
        leader.stop()
        standby.await_message("leading")
        self.assertEqual(self.await_victims(1), {"dear"})

    def test_more_members_for_a_gang_that_has_its_victims_cost_no_more(self):
        self.add(*(each for i in range(6) for each in (node(f"n{i}"), low(f"v{i}", 8, f"n{i}"))))
        self.serve()
        pods = gang("g", 2, 4, gpus=8, **HIGH)
        self.add(*pods[:2])
        victims = self.await_victims(2)
        for spare in pods[2:]:
            self.await_verdict(self.add(spare))
        self.assertEqual(self.await_victims(2), victims)
        self.remove(*victims)
        self.await_bound(*pods[:2])

    def test_a_pod_that_is_leaving_anyway_is_waited_for_and_spares_the_others(self):
        self.add(*(each for i in range(3) for each in (node(f"n{i}"), low(f"v{i}", 8, f"n{i}"))))
        self.terminate("v2")
        self.serve()
        self.assertEqual(self.await_nomination(self.add(pod("urgent", 8, **HIGH))), "n2")
        self.assertEqual(self.await_victims(1), {"v2"})

    def test_a_nominee_takes_a_node_that_is_added_while_its_victim_lingers(self):
        self.add(node("n1"), low("stuck", 8, "n1"), pod("urgent", 8, **HIGH))
        self.serve()
        self.await_nomination("urgent")
        self.add(node("n2"))
        self.assertEqual(self.await_bound("urgent"), ["n2"])

    def test_a_gangs_pod_that_is_leaving_is_waited_for_too(self):
        self.add(node("n1"), node("n2"), node("n3"), low("healthy", 8, "n3"),
                 *seated(gang("g", 2, gpus=8, **LOW), "n1 n2"))
        self.serve()
        self.terminate("g-1")
        self.assertEqual(self.await_nomination(self.add(pod("urgent", 8, **HIGH))), "n2")
        self.assertEqual(self.await_victims(1), {"g-1"})

    def test_a_gang_whose_eviction_was_refused_is_later_evicted_whole(self):
        self.add(node("n1"), node("n2"), *seated(gang("g", 2, gpus=8, **LOW), "n1 n2"))
        proxy = self.new_proxy()
        refusal = proxy.on("/eviction", answer(429))
        berth = self.berth("--preempt", "--min-run-time", "0s", kubeconfig=proxy.kubeconfig)
        self.await_nomination(self.add(pod("first", 8, **HIGH)))
        self.change(node("n1"), metadata={"labels": {"changed": "yes"}})
        self.remove("first")
        eventually(lambda: berth.metric("berth_api_errors_total") >= 6, "three rounds to fail")
        refusal.lift()
        self.add(pod("second", 8, **HIGH))
        self.assertEqual(self.await_victims(2), {"g-0", "g-1"})

    def test_a_gang_is_spared_if_the_server_would_not_evict_one_of_its_pods(self):
        pods = seated(gang("g", 2, gpus=4, **LOW), "n1 n1")
        pods[1]["metadata"]["labels"] = {"app": "web"}
        self.add(node("n1"), *pods, pod("urgent", 8, **HIGH))
        self.budget("web", 1)
        self.budget("web", 1, name="another")
        self.serve()
        self.assert_evicts_nothing("urgent")

    def test_a_new_leader_holds_the_room_and_evicts_no_more(self):
        self.add(node("n1"), node("n2"), low("a", 4, "n1"), low("b", 4, "n2"),
                 pod("urgent", 8, **HIGH))
        berth = self.serve()
        (victim,), where = self.await_victims(1), self.await_nomination("urgent")
        berth.kill()
        self.add(pod("rival", 4, **HIGH, nodeSelector={HOST: where}))
        self.serve("--leader-elect=false")
        self.assert_unbound("urgent", "rival")
        self.assertEqual(self.leaving(), {victim})
        self.remove(victim)
        self.assertEqual(self.await_bound("urgent"), [where])

    def test_the_room_is_let_go_if_the_preemptor_is_deleted(self):
        self.add(node("n1"), low("victim", 4, "n1"), pod("urgent", 8, **HIGH))
        self.serve()
        self.await_victims(1)
        self.assert_unbound(self.add(pod("small", 4, **LOW)))
        self.remove("urgent")
        self.await_bound("small")

    def test_these_are_never_victims(self):
        self.add(*(node(f"n{i}") for i in range(4)), foreign("theirs", "n0", **LOW),
                 pod("equal", 8, on="n1", **HIGH),
                 low("marked", 8, "n2", annotations={"volcano.sh/preemptable": "false"}),
                 low("elsewhere", 8, "n3", annotations={"berth/queue": "other"}),
                 pod("urgent", 8, **HIGH))
        self.serve("--queues", self.queue_file("queues: [{name: other, guarantee: 8}]"))
        self.assert_evicts_nothing("urgent")

    def test_a_pod_that_may_not_preempt_waits_at_the_head_of_the_line(self):
        self.add(node("n1"), low("running", 8, "n1"), pod("older", 8, **LOW),
                 pod("polite", 8, priorityClassName="polite"))
        self.serve()
        self.await_verdict("polite")
        self.settle()
        self.assertEqual(self.leaving(), set())
        self.finish("running")
        self.await_bound("polite")

    def test_a_disruption_budget_spares_its_pods_until_it_allows_one_to_go(self):
        self.add(node("n1"), low("guarded", 8, "n1", labels={"app": "web"}),
                 pod("urgent", 8, **HIGH))
        budget = self.budget("web", allowed=0)
        self.serve()
        self.assert_evicts_nothing("urgent")
        self.change_status(budget, disruptionsAllowed=1)
        self.assertEqual(self.await_victims(1), {"guarded"})

    def test_dearer_victims_are_taken_in_place_of_guarded_ones(self):
        self.add(node("n1"), node("n2"), low("guarded", 8, "n1", labels={"app": "web"}),
                 *(pod(name, 4, on="n2", priorityClassName="middle") for name in "ab"),
                 pod("urgent", 8, **HIGH))
        self.budget("web", allowed=0)
        self.serve()
        self.assertEqual(self.await_victims(2), {"a", "b"})

    def test_no_pod_is_evicted_if_the_budget_would_stop_the_second(self):
        self.add(node("n1"), *(low(name, 4, "n1", labels={"app": "web"}) for name in "ab"),
                 pod("urgent", 8, **HIGH))
        self.budget("web", allowed=1)
        self.serve()
        self.assert_evicts_nothing("urgent")

    def test_nothing_is_evicted_for_a_pod_that_would_still_not_fit_and_small_ones_go_on(self):
        for name in "n1", "n2", "n3", "n4":
            self.add(node(name), foreign(f"theirs-{name}", name, 1),
                     low(f"a-{name}", 3, name), low(f"b-{name}", 3, name))
        self.add(pod("urgent", 8, **HIGH))
        self.serve()
        self.assert_evicts_nothing("urgent")
        self.await_bound(self.add(pod("small", **LOW)))

    def test_one_victim_is_taken_where_one_will_do(self):
        self.add(node("n1", gpus=14), *(low(f"small-{i}", 1, "n1") for i in range(10)),
                 low("large", 4, "n1"), pod("urgent", 1, **HIGH))
        self.serve()
        self.await_victims(1)

    def test_a_gang_evicts_only_once_all_of_it_would_fit(self):
        pods = gang("urgent", 2, gpus=8, **HIGH)
        self.add(node("n1"), node("n2"), low("victim", 8, "n1"), foreign("theirs", "n2"), *pods)
        self.serve()
        self.assert_evicts_nothing(*pods)
        self.finish("theirs")
        self.assertEqual(self.await_victims(1), {"victim"})
        self.assertCountEqual(map(self.await_nomination, pods), ["n1", "n2"])
        self.assert_unbound(*pods)
        self.remove("victim")
        self.await_bound(*pods)

    def test_a_gang_is_evicted_whole(self):
        self.add(node("n1"), node("n2"), *seated(gang("train", 2, gpus=8, **LOW), "n1 n2"),
                 pod("urgent", 8, **HIGH))
        self.serve()
        self.remove(*self.await_victims(2))
        self.await_bound("urgent")

    def test_a_gang_loses_only_a_member_beyond_its_minimum_if_that_will_do(self):
        self.add(node("n1"), node("n2"), node("n3"), pod("urgent", 8, **HIGH),
                 *seated(gang("train", 2, count=3, gpus=8, **LOW), "n1 n2 n3"))
        self.serve()
        self.remove(*self.await_victims(1))
        self.await_bound("urgent")
        self.assertEqual(self.leaving(), set())

    def test_a_queue_reclaims_its_guarantee_and_no_more(self):
        def of(queue):
            return {"annotations": {"berth/queue": queue}}

        owed = [pod(f"owed-{i}", 4, **of("owner")) for i in range(2)]
        self.add(node("n1"), *(pod(name, 4, on="n1", **of("borrower")) for name in "ab"), *owed)
        self.serve("--queues",
                   self.queue_file("queues: [{name: owner, guarantee: 4}, {name: borrower}]"))
        self.remove(*self.await_victims(1))
        self.await_split(owed, 1, "Unschedulable")
        self.assertEqual(self.leaving(), set())


if __name__ == "__main__":
    main()
