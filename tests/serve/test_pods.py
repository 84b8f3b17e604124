"""Pods that run alone: where they go, in what order, and what those that wait are told."""

import random

from features import HOST, PREFERRED, REQUIRED, Feature, foreign, peers
from rig import GPU, main, node, pod
from rig.objects import container

TAINT = {"key": "dedicated", "value": "research", "effect": "NoSchedule"}


def prefers_node(name):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [name]}]}
    return {"nodeAffinity": {PREFERRED: [{"weight": 10, "preference": term}]}}


def prefers_pods(kind, app):
    return {kind: {PREFERRED: [{"weight": 10, "podAffinityTerm": peers(app)}]}}


def spread(app, when):
    return [{**peers(app), "maxSkew": 1, "whenUnsatisfiable": when}]


class Placing(Feature):
    def test_pods_are_packed_on_the_fewest_nodes(self):
        sizes = [1] * 14 + [2] * 5 + [4] * 2 + [8]
        random.Random(1).shuffle(sizes)
        pods = [pod(f"p{i}", size) for i, size in enumerate(sizes)]
        self.add(*(node(f"n{i}") for i in range(8)), *pods)
        self.berth()
        self.assertEqual(len(set(self.await_bound(*pods))), sum(sizes) // 8)

    def test_a_pod_fills_the_hole_beside_another_schedulers_and_gets_an_event(self):
        self.add(node("n1"), node("n2"), node("n3"), foreign("theirs", "n2", 6))
        self.berth()
        ours = self.add(pod("ours", 2))
        self.assertEqual(self.await_bound(ours), ["n2"])
        event = self.await_event(ours, "Scheduled")
        self.assertEqual((event["type"], event["regarding"]["uid"]),
                         ("Normal", ours["metadata"]["uid"]))
        self.assertIn("n2", event["note"])

    def test_it_takes_the_pods_of_each_of_its_names_and_touches_no_other(self):
        self.add(node("n1"))
        other = self.add(pod("other", scheduler="berth"))
        self.add(pod("a", scheduler="gpus"), pod("b", scheduler="volcano"),
                 pod("huge", 16, scheduler="volcano"))
        self.berth("--scheduler-name", "gpus,volcano")
        self.await_bound("a", "b")
        self.await_event("huge", "FailedScheduling")
        self.assertEqual(self.read(other), other)
        self.assertEqual(self.events_of(other), [])

    def test_another_schedulers_pod_holds_its_room_until_it_has_ended_or_gone(self):
        self.add(node("n1"), foreign("leaving", "n1", 4), foreign("ending", "n1", 4), pod("a", 4))
        self.berth()
        self.await_verdict("a", "Unschedulable")
        self.terminate("leaving")
        self.assert_unbound("a")
        self.remove("leaving")
        self.await_bound("a")
        self.assert_unbound(self.add(pod("b", 4)))
        self.set_phase("ending", "Failed")
        self.await_bound("b")

    def test_another_schedulers_nominee_holds_its_room(self):
        self.add(node("n1"), node("n2"), foreign("nominee", None))
        self.change_status("nominee", nominatedNodeName="n1")
        self.berth()
        self.assertEqual(self.await_bound(self.add(pod("a", 8))), ["n2"])
        self.assert_unbound(self.add(pod("b", 8)))
        self.remove("nominee")
        self.assertEqual(self.await_bound("b"), ["n1"])

    def test_a_request_counts_sidecars_beside_the_largest_init_container(self):
        early = [container("sidecar", cpu=2, restartPolicy="Always"), container("setup", cpu=6)]
        self.add(node("n1", cpu="7999m"), node("n2", cpu=8),
                 pod("a", cpu=1, initContainers=early), pod("b", cpu=1, initContainers=early))
        self.berth()
        placed, _ = self.await_split(["a", "b"], 1, "Unschedulable")
        self.assertEqual(self.await_bound(*placed), ["n2"])

    def test_a_gated_pod_is_left_alone_and_holds_nothing(self):
        self.add(node("n1"), node("n2"))
        gated = self.add(pod("gated", 8, schedulingGates=[{"name": "example.com/quota"}]))
        self.berth()
        self.await_bound(self.add(pod("a", 8)), self.add(pod("b", 8)))
        self.await_event("b", "Scheduled")
        self.assertEqual(self.read(gated), gated)
        # As Kueue does, it is given a selector as its gate is lifted.
        self.change(gated, spec={"schedulingGates": None, "nodeSelector": {HOST: "n2"}})
        self.finish("a", "b")
        self.assertEqual(self.await_bound(gated), ["n2"])

    def test_it_keeps_to_its_pool_and_packs_the_resource_that_it_is_given(self):
        def amd(count):
            return {"gpus": 0, "resources": {"amd.com/gpu": count}}

        self.add(node("outside", **amd(8)), foreign("a", "outside", **amd(6)),
                 *(node(name, **amd(8), labels={"pool": "ours"}) for name in ("n1", "n2")),
                 foreign("b", "n2", **amd(4)), pod("p", **amd(2)))
        self.berth("--pool", "pool=ours", "--gpu-resource", "amd.com/gpu")
        self.assertEqual(self.await_bound("p"), ["n2"])


class Preferences(Feature):
    def test_each_kind_breaks_a_tie(self):
        """Each has three like nodes of its own, and points to the second."""
        wishes = {"node": {"affinity": prefers_node("node-1")},
                  "near": {"affinity": prefers_pods("podAffinity", "rare")},
                  "apart": {"affinity": prefers_pods("podAntiAffinity", "common")},
                  "spread": {"topologySpreadConstraints": spread("common", "ScheduleAnyway")},
                  "taint": {}}
        for kind, wish in wishes.items():
            for i, app in enumerate(["common", "rare", "common"]):
                taints = [{**TAINT, "effect": "PreferNoSchedule"}] * (kind == "taint" and i != 1)
                self.add(node(f"{kind}-{i}", labels={"kind": kind}, taints=taints),
                         foreign(f"on-{kind}-{i}", f"{kind}-{i}", 1, labels={"app": app}))
            self.add(pod(kind, nodeSelector={"kind": kind}, **wish))
        self.berth()
        self.assertEqual(self.await_bound(*wishes), [f"{kind}-1" for kind in wishes])

    def test_none_keeps_a_pod_waiting(self):
        wishes = {**prefers_node("full"), **prefers_pods("podAffinity", "absent"),
                  **prefers_pods("podAntiAffinity", "web")}
        pods = [pod(f"p{i}", labels={"app": "web"}, affinity=wishes,
                    topologySpreadConstraints=spread("web", "ScheduleAnyway")) for i in range(3)]
        self.add(node("full"), foreign("theirs", "full"),
                 node("shunned", taints=[{**TAINT, "effect": "PreferNoSchedule"}]), *pods)
        self.berth()
        self.assertEqual(self.await_bound(*pods), ["shunned"] * 3)


class Priorities(Feature):
    needs_priorities = True

    def test_the_higher_goes_first_however_new(self):
        self.add(node("n1"), *(pod(name, 8, priorityClassName=name)
                               for name in ("low", "high", "middle")))
        self.berth()
        for name in "high", "middle", "low":
            self.await_bound(name)
            self.finish(name)
        self.assertEqual([name for name, _ in self.checker.binds()], ["high", "middle", "low"])

    def test_small_pods_do_not_overtake_a_large_one_of_higher_priority(self):
        self.add(node("n1"), pod("running", 4, on="n1", activeDeadlineSeconds=3600),
                 pod("large", 8, priorityClassName="high"))
        self.berth()
        self.await_verdict("large")
        small = [pod(f"small-{i}", 2, priorityClassName="low", activeDeadlineSeconds=86400)
                 for i in range(2)]
        self.add(*small)
        self.await_verdicts(small, None, "reserved")
        self.finish("running")
        self.await_bound("large")
        self.finish("large")
        self.await_bound(*small)


class Reasons(Feature):
    def test_what_berth_cannot_honour_is_refused_by_name_and_stops_no_other_pod(self):
        def marked(key, value):
            return {"annotations": {key: value}}

        disk = {"name": "d", "iscsi": {"targetPortal": "disk.test", "lun": 0,
                                       "iqn": "iqn.2001-04.com.example:disk"}}
        causes = {
            "volcano.sh/vgpu-number": {"resources": {"volcano.sh/vgpu-number": 1}},
            "gpu-fraction": marked("gpu-fraction", "0.5"),
            "iscsi": {"volumes": [disk]},
            "KAI": marked("pod-group-name", "g"),
            "Koordinator": marked("gang.scheduling.koordinator.sh/name", "g"),
            "YuniKorn": marked("yunikorn.apache.org/task-group-name", "g"),
            "scheduler-plugins": {"labels": {"pod-group.scheduling.sigs.k8s.io": "g"}},
            "berth/gang-size": marked("berth/gang", "g"),
            "many": {"annotations": {"berth/gang": "h", "berth/gang-size": "many"}},
            "pod-group-total-count": {"labels": {"kueue.x-k8s.io/pod-group-name": "g"}}}
        self.add(node("n1", resources={"volcano.sh/vgpu-number": 80}),
                 *(pod(f"p{i}", **cause) for i, cause in enumerate(causes.values())))
        self.berth()
        for i, words in enumerate(causes):
            self.await_verdict(f"p{i}", "Refused", words)
        self.await_bound(self.add(pod("sound", 8)))

    def test_a_refused_pod_runs_once_it_is_put_right(self):
        self.add(node("n1"), pod("p", annotations={"berth/gang": "g", "berth/gang-size": "one"}))
        self.berth()
        self.await_verdict("p", "Refused")
        self.change("p", metadata={"annotations": {"berth/gang-size": "1"}})
        self.await_bound("p")

    def test_a_pod_that_another_node_would_help_is_unschedulable_and_told_what_is_missing(self):
        port = [{"containerPort": 80, "hostPort": 8080}]
        causes = {"GPU": {"gpus": 8}, "CPU": {"cpu": 65}, "memory": {"memory": "513Gi"},
                  "example.com/nic": {"resources": {"example.com/nic": 1}},
                  "disk": {"nodeSelector": {"disk": "fast"}}, "port": {"ports": port},
                  "anti-affinity": {"affinity": {"podAntiAffinity": {REQUIRED: [peers("web")]}}}}
        pods = [pod(f"p{i}", **cause) for i, cause in enumerate(causes.values())]
        self.add(node("n1"), foreign("web", "n1", 1, labels={"app": "web"}, ports=port), *pods)
        self.berth()
        for one, words in zip(pods, causes):
            with self.subTest(words):
                message = self.await_verdict(one, "Unschedulable").message
                self.assertIn(words.lower(), message.lower())
                event = self.await_event(one, "FailedScheduling")
                self.assertEqual(event["type"], "Warning")
                self.assertIn(words.lower(), event["note"].lower())
        self.add(node("n2", 16, 128, "1Ti", {"example.com/nic": 1}, labels={"disk": "fast"}))
        self.await_bound(*pods)

    def test_a_change_to_a_node_lets_a_waiting_pod_in(self):
        nodes = [node("tainted", taints=[TAINT]), node("cordoned", unschedulable=True),
                 node("plain"), node("bare", gpus=0)]
        self.add(*nodes, *(pod(name, nodeSelector={HOST: name})
                           for name in ("tainted", "cordoned", "bare")),
                 pod("choosy", nodeSelector={"disk": "fast"}))
        self.berth()
        self.await_verdict("tainted", "Unschedulable", "dedicated")
        self.await_verdict("cordoned", "Unschedulable", "cordoned")
        self.await_verdicts(["choosy", "bare"], "Unschedulable")
        self.change(nodes[0], spec={"taints": None})
        self.await_bound("tainted")
        self.change(nodes[1], spec={"unschedulable": False})
        self.await_bound("cordoned")
        self.change(nodes[2], metadata={"labels": {"disk": "fast"}})
        self.await_bound("choosy")
        self.change_status(nodes[3], capacity={GPU: "8"}, allocatable={GPU: "8"})
        self.await_bound("bare")

    def test_a_pod_whose_affinity_needs_a_pod_that_does_not_run_asks_for_no_node(self):
        self.add(node("n1"), node("n2"),
                 pod("p", affinity={"podAffinity": {REQUIRED: [peers("cache")]}}))
        self.berth()
        self.await_verdict("p", "WaitingForPods")
        self.add(foreign("cache", "n2", 0, labels={"app": "cache"}))
        self.assertEqual(self.await_bound("p"), ["n2"])

    def test_a_status_is_written_once_even_across_a_restart_and_spares_other_conditions(self):
        theirs = {"type": "example.com/Approved", "status": "True"}
        self.add(node("n1"), pod("huge", 16))
        self.change_status("huge", conditions=[theirs])
        berth = self.berth()
        self.await_verdict("huge", "Unschedulable")
        self.await_event("huge", "FailedScheduling")
        told = self.read("huge")
        self.assertIn(theirs["type"], [one["type"] for one in told["status"]["conditions"]])
        self.settle()
        berth.stop()
        self.berth()
        self.await_event(self.add(pod("later", 16)), "FailedScheduling")
        self.await_verdict("later")
        self.assertEqual(self.read("huge"), told)
        # The server drops a write that changes nothing, so only an event would show one.
        self.assertEqual(len(self.events_of("huge")), 1)


if __name__ == "__main__":
    main()
