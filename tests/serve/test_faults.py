"""berth under one fault at a time. The checker adds: no overcommit, and no gang half bound."""

import json
import re

from rig import eventually, gang, main, node, pod, throughout
from rig.fault_case import A_WHILE, ALONE, FaultCase, foreign, nodes
from rig.faults import (WRITES, answer, binds, drop, expire, keep_silent, lists, lose_answer,
                        watches, with_query)


class Watches(FaultCase):
    def test_berth_outlasts_a_restart_of_the_server_and_a_gap_in_its_watch(self):
        """One restart serves two processes: one that sees it, and one that misses a deletion."""
        self.add(*nodes(2), foreign("on-1", on="n1"), foreign("on-2", on="n2"),
                 pod("seeing", 8, scheduler="direct"), pod("missing", 8))
        direct = self.berth("--name", "direct", "--scheduler-name", "direct",
                            "--pool", "kubernetes.io/hostname=n1")
        self.proxied(ALONE, "--pool", "kubernetes.io/hostname=n2")
        self.await_verdict("seeing")
        self.await_verdict("missing")
        self.proxy.stall(watches("pods"))
        self.remove("on-2")
        self.checker.pods.catch_up()
        outage = self.proxy.hold("")
        self.proxy.cut(watches())
        self.proxy.flow()

        self.plane.down("kube-apiserver")
        try:
            self.assertEqual(direct.http("/healthz")[0], 200)
        finally:
            self.plane.up("kube-apiserver")
        outage.lift()

        self.assertEqual(self.await_bound("missing"), ["n2"])
        self.assertTrue(any(watch.has_expired for watch in self.proxy.sent(watches("pods"))))
        self.assertIsNone(self.node_of("seeing"))
        self.remove("on-1")
        self.assertEqual(self.await_bound("seeing"), ["n1"])
        self.assertGreater(direct.metric("berth_api_errors_total"), 0)

    def miss(self, kind, changes):
        """berth hears nothing of `changes()`, and is then told that its version is too old."""
        self.proxy.stall(watches(kind))
        changes()
        expiry = self.proxy.on(watches(kind), expire, times=1)
        eventually(lambda: self.proxy.cut(watches(kind)), "a watch to cut")
        self.proxy.flow()
        self.await_hit(expiry)

    def test_all_that_changed_in_a_gap_is_found(self):
        def change_nodes():
            self.remove(node("n3"))
            self.add(node("small", gpus=1))

        def change_pods():
            self.remove("renewed", "withdrawn", "orphan")
            self.set_phase("ended", "Succeeded")
            self.add(foreign("renewed", on="n1", gpus=4), pod("new", 4))

        self.add(*nodes(3), foreign("renewed", on="n1"), foreign("ended", on="n2"),
                 foreign("orphan", on="n3"), pod("withdrawn", 8), pod("marker", 1), pod("big", 8))
        self.proxied(ALONE)
        self.await_verdict("big")
        self.miss("nodes", change_nodes)
        self.assertEqual(self.await_bound("marker"), ["small"])
        self.miss("pods", change_pods)
        self.assertEqual(self.await_bound("big", "new"), ["n2", "n1"])
        self.add(pod("extra"))
        self.await_verdict("extra", "Unschedulable")

    def test_no_bind_before_every_list_is_applied(self):
        """A process for each list, all at once. Each lacks only that one."""
        self.add(node("n1"))
        self.proxied(ALONE).stop()
        paths = {request.path.split("?")[0] for request in self.proxy.sent(lists())}
        self.assertLessEqual({"/api/v1/pods", "/api/v1/nodes"}, paths)
        self.add(pod("p"))
        waiting = []
        for path in sorted(paths):
            proxy = self.new_proxy()
            held = proxy.hold(rf"^GET {re.escape(path)}\?")
            berth = self.berth(ALONE, kubeconfig=proxy.kubeconfig, until=None)
            waiting.append((proxy, held, berth))
        for _, held, _ in waiting:
            self.await_hit(held)
        throughout(2 * A_WHILE, lambda: not any(proxy.sent(WRITES) for proxy, _, _ in waiting),
                   "their silence")
        for _, held, berth in waiting:
            self.assertEqual(berth.http("/readyz")[0], 503, held.hits)
            self.assertEqual(berth.said("ready"), [], held.hits)
        waiting[0][1].lift()
        self.await_bound("p")

    def test_no_bind_before_the_last_page_of_a_list(self):
        self.add(node("n1"), pod("a-bait", 8), foreign("z-taker", on="n1"))
        last_page = self.proxy.hold(lists("pods") + ".*continue=")
        self.proxy.on(lists("pods"), with_query("limit", 1))
        self.proxied(ALONE, until=None)
        self.await_hit(last_page)
        throughout(A_WHILE, lambda: not self.proxy.sent(binds()), "its silence")
        last_page.lift()
        self.await_verdict("a-bait")

    def test_a_list_that_is_forbidden_is_not_taken_for_empty(self):
        self.add(node("n1"), pod("p"))
        forbidden = self.proxy.on(lists("csinodes"), answer(403))
        self.proxied(ALONE, until=None)
        self.await_hit(forbidden, 2)
        self.assertEqual(self.proxy.sent(binds()), [])
        forbidden.lift()
        self.await_bound("p")


class Binds(FaultCase):
    def test_a_bind_that_times_out_but_succeeded_keeps_its_room(self):
        self.add(node("n1"), pod("a", 8), pod("b", 8))
        # Neither an answer nor the watch tells berth, so it has to ask.
        self.proxy.stall(watches("pods"))
        silence = self.proxy.on(binds(), keep_silent, times=1)
        self.proxied(ALONE, "--bind-timeout", "1s")
        bind = self.await_hit(silence)
        self.await_bound(bind.pod)
        eventually(lambda: any(read.status for read in self.proxy.sent(f"^GET .*/pods/{bind.pod}")),
                   "berth to read the pod")
        throughout(A_WHILE, lambda: len(self.placed()) == 1, "the other's waiting")
        self.proxy.flow()
        self.remove(bind.pod)
        self.await_bound("b" if bind.pod == "a" else "a")

    def test_a_bind_that_lands_late_keeps_its_room(self):
        self.add(node("n1"), pod("late", 8))
        doubt = self.proxy.on(binds("late"), answer(504))
        self.proxied(ALONE, "--bind-timeout", "10m")
        bind = self.await_hit(doubt)
        self.add(pod("rival", 8))
        self.await_verdict("rival")
        throughout(A_WHILE, lambda: not self.placed(), "the rival's waiting")
        self.assertEqual(bind.forward().status, 201)
        self.remove("late")
        self.await_bound("rival")

    def test_a_gang_starts_though_binds_and_answers_are_lost(self):
        self.add(*nodes(3), *gang("g", 3, gpus=8))
        lost_bind = self.proxy.on(binds("g-0"), answer(500), times=1)
        lost_answer = self.proxy.on(binds("g-1"), lose_answer, times=1)
        broken = self.proxy.on(binds("g-2"), drop, times=1)
        berth = self.proxied(ALONE, "--bind-timeout", "1s")
        self.await_bound(*gang("g", 3))
        self.assertTrue(lost_bind.hits and lost_answer.hits and broken.hits)
        self.assertEqual(berth.metric("berth_undone_starts_total"), 0)

    def test_a_pod_whose_bind_is_always_refused_holds_nobody_up(self):
        self.add(node("n1"), pod("cursed", 8))
        refusal = self.proxy.on(binds("cursed"), answer(403))
        berth = self.proxied(ALONE)
        self.await_verdict("cursed", "BindFailed", saying="made to fail")
        self.assertGreaterEqual(self.await_hit(refusal, 2).at - refusal.hits[0].at, 0.9)
        self.add(pod("other", 8))
        self.await_bound("other")
        self.assertGreaterEqual(berth.metric("berth_failed_binds_total"), 2)
        refusal.lift()
        self.remove("other")
        self.await_bound("cursed")

    def test_a_gang_is_undone_if_one_bind_is_always_refused(self):
        self.add(*nodes(3), *gang("g", 3, gpus=8))
        self.proxy.on(binds("g-2"), answer(403))
        berth = self.proxied(ALONE, "--gang-timeout", "1s")
        self.await_undoing(berth, "g-0", "g-1")
        self.add(*gang("next", 3, gpus=8))
        self.await_bound(*gang("next", 3))

    def test_an_undoing_goes_on_after_its_evictions_fail(self):
        self.add(*nodes(3), *gang("g", 3, gpus=8))
        self.proxy.on(binds("g-2"), answer(403))
        self.proxy.on("/g-0/eviction", answer(429), times=1)
        self.proxy.on("/g-1/eviction", answer(500), times=1)
        self.await_undoing(self.proxied(ALONE, "--gang-timeout", "1s"), "g-0", "g-1")

    def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(self):
        self.add(*nodes(2), *gang("g", 2, gpus=8), pod("huge", 16))
        patterns = [lists("pods"), watches("nodes"), binds("g-0"), "^PATCH .*/huge/status"]
        rules = [self.proxy.on(pattern, answer(429, retry_after=1), times=1)
                 for pattern in patterns]
        self.proxy.on(binds("g-1"), answer(429), times=1)
        self.proxied(ALONE)
        self.await_bound(*gang("g", 2))
        self.await_verdict("huge")
        for pattern, rule in zip(patterns, rules):
            again = eventually(lambda: self.proxy.sent(pattern)[1:], f"{pattern} again")[0]
            self.assertGreaterEqual(again.at - rule.hits[0].at, 1, pattern)


class Changes(FaultCase):
    def hold_the_bind_of(self, name, *flags):
        held = self.proxy.hold(binds(name), times=1)
        berth = self.proxied(ALONE, *flags)
        self.await_hit(held)
        return held, berth

    def test_a_pod_deleted_during_its_bind_frees_its_room(self):
        self.add(node("n1"), pod("doomed", 8))
        held, _ = self.hold_the_bind_of("doomed")
        self.add(pod("next", 8))
        self.remove("doomed")
        held.lift()
        self.await_bound("next")

    def test_a_bind_does_not_catch_a_new_pod_of_the_same_name(self):
        self.add(node("n1"), pod("twin", 8))
        held, _ = self.hold_the_bind_of("twin")
        self.remove("twin")
        self.add(pod("twin", 16))
        held.lift()
        self.assertEqual(eventually(lambda: held.hits[0].status), 409)
        self.await_verdict("twin", "Unschedulable")
        self.add(pod("next", 8))
        self.await_bound("next")

    def test_a_pod_that_another_binds_first_counts_where_it_is(self):
        self.add(*nodes(2), pod("stolen", 8))
        held, _ = self.hold_the_bind_of("stolen")
        chosen = json.loads(held.hits[0].body)["target"]["name"]
        self.bind("stolen", "n2" if chosen == "n1" else "n1")
        held.lift()
        self.add(pod("next", 8))
        self.assertEqual(self.await_bound("next"), [chosen])

    def test_a_gang_is_undone_if_a_member_is_deleted_during_its_bind(self):
        self.add(*nodes(3), *gang("g", 3, gpus=8))
        held, berth = self.hold_the_bind_of("g-2", "--gang-timeout", "1s")
        self.remove("g-2")
        held.lift()
        self.await_undoing(berth, "g-0", "g-1")

    def test_a_replacement_finishes_the_start_of_a_deleted_member(self):
        self.add(*nodes(3), *gang("g", 3, gpus=8))
        held, berth = self.hold_the_bind_of("g-2", "--gang-timeout", "10m")
        self.remove("g-2")
        held.lift()
        self.add(gang("g", 3, count=4, gpus=8)[3])
        self.assertCountEqual(self.await_bound("g-0", "g-1", "g-3"), ["n1", "n2", "n3"])
        self.assertEqual(berth.metric("berth_undone_starts_total"), 0)

    def test_a_node_that_goes_and_returns_during_a_bind_still_has_its_pod(self):
        self.add(node("n1"), pod("first", 8))
        held, _ = self.hold_the_bind_of("first")
        self.remove(node("n1"))
        self.add(node("small", gpus=1), pod("marker", 1))
        self.assertEqual(self.await_bound("marker"), ["small"])
        self.add(node("n1", gpus=9), pod("second", 8), pod("fits", 1))
        self.assertEqual(self.await_bound("fits"), ["n1"])
        self.assertIsNone(self.node_of("second"))
        held.lift()
        self.await_bound("first")
        self.remove("first")
        self.await_bound("second")

    def test_a_deleted_node_is_not_used(self):
        self.add(node("n1"), foreign("orphan", on="n1"))
        self.berth(ALONE)
        self.remove(node("n1"))
        self.add(node("small", gpus=1), pod("marker", 1))
        self.await_bound("marker")
        self.remove("orphan")
        self.add(pod("p", 8))
        self.await_verdict("p", "Unschedulable")

    def test_a_node_that_loses_a_gpu_keeps_its_pods_and_takes_no_more(self):
        running = [pod(f"p{number}") for number in range(4)]
        self.add(node("n1", gpus=4), node("n2", gpus=0), *running)
        self.berth(ALONE)
        self.await_bound(*running)
        self.set_gpus("n1", 3)
        # One watch brings both changes, so berth has seen the first once it acts on the second.
        self.set_gpus("n2", 1)
        self.add(pod("marker"))
        self.assertEqual(self.await_bound("marker"), ["n2"])
        self.assertFalse(any(map(self.is_leaving, running)))

        self.remove("p0")
        self.add(pod("next"))
        self.await_verdict("next", "Unschedulable")
        self.remove("p1")
        self.await_bound("next")
        self.add(pod("last"))
        self.await_verdict("last", "Unschedulable")
        self.set_gpus("n1", 4)
        self.await_bound("last")


class BadInput(FaultCase):
    def test_a_malformed_annotation_affects_only_its_own_pod(self):
        bad = [{"berth/gang": "a", "berth/gang-size": size}
               for size in ("two", "-1", "", "1e3", "9" * 30, '"\\\n\u202e' * 5000)]
        bad += [{"berth/gang-size": "2"}, {"berth/rank": "first"},
                {"volcano.sh/network-topology-mode": "firm"}, {"pod-group-name": "kai"}]
        members = gang("g", 2, count=3)
        members[0]["metadata"]["annotations"]["berth/gang-size"] = "2.0.1"
        refused = [pod(f"bad-{number}", annotations=marks) for number, marks in enumerate(bad)]
        self.add(node("n1"), *refused, *members, pod("good", 6))
        self.berth(ALONE)
        self.await_bound("g-1", "g-2", "good")
        for each in (*refused, "g-0"):
            self.await_verdict(each, "Refused")

        self.remove("good")
        self.api.patch(self.path_of("g-0"), {"metadata": {"annotations": {"berth/gang-size": "2"}}})
        self.await_bound("g-0")

    def test_a_running_pod_with_a_malformed_annotation_counts_and_is_left_alone(self):
        records = ["", "{", "1", "1:", "2:x", '{"version":1}', "1," * 20000]
        running = [pod(f"odd-{number}", on="n1", annotations={
            "berth/gang": f"g{number}", "berth/gang-size": "1", "berth/started-with": text})
            for number, text in enumerate(records)]
        running.append(pod("sizeless", on="n1", annotations={"berth/gang-size": "many"}))
        self.add(node("n1", gpus=9), *running, pod("too-big", 2), pod("fits", 1))
        self.proxied(ALONE, "--gang-timeout", "1s")
        self.await_bound("fits")
        self.await_verdict("too-big")
        throughout(1 + A_WHILE, lambda: not self.proxy.sent("/eviction"), "their running on")


if __name__ == "__main__":
    main()
