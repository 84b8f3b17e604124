"""One process of berth ends or loses the lead, and another goes on."""

import json
import signal

from rig import eventually, gang, main, node, pod, resource, throughout
from rig.fault_case import A_WHILE, ALONE, FaultCase, foreign, nodes
from rig.faults import LEASE, WRITES, answer, binds, watches
from rig.objects import URGENT


class Crashes(FaultCase):
    def crash_in_a_start(self, *others):
        """Leaves two pods of a gang of four bound. Returns their names, and the free nodes."""
        self.add(*nodes(4), *others, *gang("g", 4, gpus=8))
        held = self.proxy.hold(binds(), after=2)
        berth = self.proxied(ALONE)
        eventually(lambda: held.hits and len(self.placed()) == 2, "half of the binds")
        berth.kill()
        held.discard()
        placed = self.placed()
        return list(placed), sorted({"n1", "n2", "n3", "n4"} - set(placed.values()))

    def test_the_next_process_finishes_a_start_ahead_of_older_pods(self):
        gates = [{"name": "test/gate"}]
        self.crash_in_a_start(
            URGENT, pod("a-old", 8, schedulingGates=gates),
            pod("a-urgent", 8, schedulingGates=gates, priorityClassName="urgent"))
        for name in ("a-old", "a-urgent"):
            self.api.patch(self.path_of(name), {"spec": {"schedulingGates": None}})
        self.berth(ALONE)
        self.assertCountEqual(self.await_bound(*gang("g", 4)), ["n1", "n2", "n3", "n4"])
        self.await_verdict("a-old")
        self.await_verdict("a-urgent")

    def test_a_start_is_undone_if_its_room_is_gone(self):
        bound, free = self.crash_in_a_start()
        self.add(foreign("taker", on=free[0]))
        berth = self.berth(ALONE, "--gang-timeout", "1s")
        self.await_undoing(berth, *bound)
        self.add(*gang("next", 3, gpus=8))
        self.await_bound(*gang("next", 3))
        self.assertCountEqual(self.placed(), ["taker", "next-0", "next-1", "next-2"])

    def test_a_start_is_finished_if_its_room_comes_back_in_time(self):
        bound, free = self.crash_in_a_start()
        self.add(foreign("taker", on=free[0]))
        berth = self.berth(ALONE, "--gang-timeout", "10m")
        self.await_verdict(next(name for name in self.pods() if name not in self.placed()))
        self.remove("taker")
        self.await_bound(*gang("g", 4))
        self.assertEqual(berth.metric("berth_undone_starts_total"), 0)

    def gang_started(self, name):
        return next((one["status"] for one in self.read(name)["status"].get("conditions", [])
                     if one["type"] == "berth/GangStarted"), None)

    def test_a_start_is_still_undone_after_its_waiting_pods_and_its_leader_have_gone(self):
        bound, free = self.crash_in_a_start()
        self.add(foreign("taker", on=free[0]))
        second = self.berth(ALONE, "--gang-timeout", "10m")
        eventually(lambda: self.gang_started(bound[0]) == "False", "the start to be marked")
        second.kill()
        self.remove(*(name for name in self.pods() if name not in self.placed()))
        self.await_undoing(self.berth(ALONE, "--gang-timeout", "1s"), *bound)

    def test_a_start_that_other_pods_finished_is_never_undone(self):
        bound, free = self.crash_in_a_start()
        spares = gang("g", 4, 6, gpus=8)[4:]
        for spare, name in zip(spares, free):
            spare["spec"]["nodeName"] = name
        self.add(*spares)
        second = self.berth(ALONE)
        eventually(lambda: self.gang_started(bound[0]) == "True", "the gang to be marked whole")
        second.kill()
        self.terminate(spares[0])
        self.berth(ALONE, "--gang-timeout", "1s")
        throughout(2 + A_WHILE, lambda: not any(map(self.is_leaving, bound)),
                   "the gang's running on")

    def test_a_replica_that_leads_again_forgets_a_start_that_another_finished(self):
        bound, free = self.crash_in_a_start()
        self.add(foreign("taker", on=free[0]))
        first = self.berth("--gang-timeout", "2s", "--lease-duration", "2s")
        first.pause()
        second = self.berth("--gang-timeout", "10m")
        first.resume()
        first.await_message("standing by")
        self.remove("taker")
        self.await_bound(*gang("g", 4))
        eventually(lambda: self.gang_started(bound[0]) == "True", "the gang to be marked whole")
        self.terminate(bound[1])
        second.stop()
        first.await_message("leading", 2)
        throughout(1 + A_WHILE, lambda: not self.is_leaving(bound[0]), "the gang's running on")

    def test_a_gang_that_ran_whole_is_not_taken_for_an_unfinished_start(self):
        self.add(*nodes(3), *gang("g", 3, gpus=8))
        first = self.berth(ALONE)
        lost = self.await_bound(*gang("g", 3))[2]
        first.kill()
        self.remove("g-2")
        self.add(foreign("taker", on=lost), gang("g", 3, gpus=8)[2])
        self.berth(ALONE, "--gang-timeout", "1s")
        throughout(1 + A_WHILE, lambda: not self.is_leaving("g-0") and not self.is_leaving("g-1"),
                   "the gang's running on")
        self.remove("taker")
        self.assertEqual(self.await_bound("g-2"), [lost])


class Replicas(FaultCase):
    """A Lease lasts as long as its holder says, so one of ten minutes can only be handed over."""

    def test_a_leader_finishes_its_start_and_hands_over(self):
        self.add(*nodes(4))
        standby_proxy = self.new_proxy()
        leader = self.proxied("--lease-duration", "10m")
        standby = self.berth("--lease-duration", "6s", kubeconfig=standby_proxy.kubeconfig,
                             until="ready")
        held = self.proxy.hold(binds(), after=1)
        self.add(*gang("g", 3, gpus=8))
        self.await_hit(held)
        self.assertEqual([berth.metric("berth_leader") for berth in (leader, standby)], [1, 0])
        eventually(lambda: standby.http("/readyz")[0] == 200, "the standby to be ready")

        leader.send(signal.SIGTERM)
        throughout(A_WHILE, lambda: not standby_proxy.sent(WRITES), "the standby's silence")
        held.lift()
        self.assertEqual(leader.wait(), 0)
        self.assertEqual(len(self.placed()), 3)

        self.add(pod("after", 8))
        self.await_bound("after")
        self.assertEqual([request.pod for request in standby_proxy.sent(binds())], ["after"])

    def test_a_paused_leader_writes_nothing_when_it_wakes(self):
        self.add(node("n1"))
        sleeper = self.proxied("--lease-duration", "2s")
        eventually(lambda: self.proxy.sent(watches("pods")), "a watch")
        sleeper.pause()
        # It will wake to find a pod that fits, and no word that the node has filled since.
        self.add(pod("bait", 8))
        heir = self.berth("--lease-duration", "8s", until="ready")
        self.proxy.stall(watches("pods"))
        heir.await_message("leading")
        self.await_bound("bait")
        sleeper.resume()
        eventually(lambda: not sleeper.claims_to_lead(), "it to stand by")
        throughout(A_WHILE, lambda: not self.proxy.sent(f"{WRITES}(?!.*{LEASE})"), "its silence")
        self.assertEqual(sleeper.metric("berth_leader"), 0)

        self.proxy.flow()
        heir.stop()
        self.add(pod("later", 8))
        self.await_verdict("later")
        self.remove("bait")
        self.await_bound("later")

    def test_a_standby_does_not_lead_on_a_stale_view(self):
        gates = [{"name": "test/gate"}]
        self.add(node("n1"), pod("bait", 8), pod("marker", 0, schedulingGates=gates))
        # This one holds the Lease, and places nothing.
        leader = self.berth("--lease-duration", "10m", "--scheduler-name", "other")
        self.proxied("--lease-duration", "6s", until="ready")
        self.proxy.stall(watches("pods"))
        self.add(foreign("taker", on="n1"))
        self.api.patch(self.path_of("marker"), {"spec": {"schedulingGates": None}})
        leader.stop()
        self.await_bound("marker")
        self.await_verdict("bait")

    def end_term(self, berth):
        """Fails its renewals for longer than it trusts a Lease of two seconds."""
        outage = self.proxy.on(LEASE, answer(503))
        first = self.await_hit(outage)
        eventually(lambda: outage.hits[-1].at > first.at + 4 / 3 and not berth.claims_to_lead(),
                   "berth to stand by")
        return outage

    def test_a_leader_that_cannot_renew_stops_and_later_goes_on(self):
        self.add(node("n1"))
        berth = self.proxied("--lease-duration", "2s")
        outage = self.end_term(berth)
        self.add(pod("p"))
        throughout(A_WHILE, lambda: not self.proxy.sent(binds()), "its silence")
        outage.lift()
        self.await_bound("p")

    def test_a_bind_in_doubt_keeps_its_room_into_the_next_term(self):
        self.add(node("n1"), pod("z-late", 8))
        doubt = self.proxy.on(binds("z-late"), answer(504))
        berth = self.proxied("--lease-duration", "2s", "--bind-timeout", "10m")
        self.await_hit(doubt)
        outage = self.end_term(berth)
        self.add(URGENT, pod("a-rival", 8, priorityClassName="urgent"))
        outage.lift()
        self.await_verdict("a-rival")
        self.assertEqual(doubt.hits[0].forward().status, 201)

    def lessons(self):
        path = f"/api/v1/namespaces/{self.space}/configmaps/berth"
        return self.api.get(path)["data"]["lessons.json"]

    def test_lessons_survive_a_failover(self):
        self.add(node("n1"), pod("early", 3, cpu="1237m"))
        first = self.berth("--lease-duration", "10m")
        second = self.berth("--lease-duration", "6s", until="ready")
        self.await_bound("early")
        self.remove("early")
        first.stop()
        self.assertEqual(json.loads(self.lessons())["version"], 1)

        second.await_message("restored lessons")
        self.add(pod("late", 2, cpu="4561m"))
        self.await_bound("late")
        second.stop()
        # Only the first process ever had the early pod to place.
        self.assertRegex(self.lessons(), r"\b1\.?237\b")
        self.assertRegex(self.lessons(), r"\b4\.?561\b")

    def test_lessons_that_cannot_be_read_are_left_out(self):
        self.add(node("n1"))
        for number, text in enumerate(['{"version":1,"pol', '{"version":2}', "[]"]):
            self.add(resource("v1", "ConfigMap", f"b{number}", data={"lessons.json": text}),
                     pod(f"p{number}"))
            berth = self.berth(ALONE, "--name", f"b{number}")
            self.await_bound(f"p{number}")
            berth.stop()
            self.assertEqual(berth.said("restored lessons"), [])


if __name__ == "__main__":
    main()
