"""Running pods are moved to make room. The real ReplicaSet controller replaces them, and with no
kubelet an evicted pod stays until the test removes it."""

from features import HOST, Feature, foreign
from rig import DeviceCase, eventually, gang, main, node, pod, resource, throughout
from rig.case import name_of
from rig.devices import ask, claim, dra_node, template, uses
from rig.fault_case import A_WHILE
from rig.faults import answer
from rig.hami import hami_node, share, start_plugin
from rig.seed import LENGTH

MOVABLE = {"berth/movable": "true"}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def replica_set(name, replicas, **like_pod):
    model = pod(name, **{"annotations": MOVABLE, **like_pod})
    labels = {"app": name, **model["metadata"]["labels"]}
    return resource("apps/v1", "ReplicaSet", name, spec={
        "replicas": replicas, "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {**model["metadata"], "labels": labels}, "spec": model["spec"]}})


def owned(name, gpus=4, kind="Trainer", **like_pod):
    """By a controller that the test plays."""
    made = pod(name, gpus, **{"annotations": MOVABLE, **like_pod})
    made["metadata"]["ownerReferences"] = [{
        "apiVersion": "v1", "kind": kind, "name": "owner", "uid": kind, "controller": True}]
    return made


class Moves(Feature, DeviceCase):
    def serve(self, *flags, budget="100%", **options):
        return self.berth("--defrag", "--move-budget", budget, *flags, **options)

    def replicas_of(self, app, count=1):
        """The names of those that are not leaving."""
        def found():
            names = [name for name, one in self.pods().items() if app == one["metadata"].get(
                "labels", {}).get("app") and "deletionTimestamp" not in one["metadata"]]
            return len(names) == count and names

        return eventually(found, f"{count} pods of {app}")

    def running(self, app, gpus, *nodes, **like_pod):
        """A ReplicaSet with a pod on each of these nodes, before berth starts. Returns them."""
        self.add(replica_set(app, len(nodes), gpus=gpus, **like_pod))
        names = self.replicas_of(app, len(nodes))
        for name, on in zip(names, nodes):
            self.bind(name, on)
            self.change_status(name, **READY)
        return names

    def add_halves(self):
        """Only the pod that it returns keeps n1 from being free, and only n2 could take it."""
        self.add(node("n1"), node("n2"), foreign("fixed", "n2", 4))
        return self.running("web", 4, "n1")[0]

    def evicted(self):
        self.checker.pods.catch_up()
        return {name_of(change.thing) for change in self.checker.pods.changes[:]
                if any(one.get("reason") == "EvictionByEvictionAPI"
                       for one in change.thing["status"].get("conditions", []))}

    def await_evicted(self, *names):
        eventually(lambda: self.evicted() >= set(names), f"{names} to be evicted")
        self.settle()
        self.assertEqual(self.evicted(), set(names))

    def assert_no_move_for(self, waiting):
        before = self.evicted()
        self.await_verdict(self.add(waiting), "Unschedulable")
        self.settle()
        self.assertEqual(self.evicted(), before)

    def rebuild(self, berth):
        before = berth.metric("berth_rebuilds_total")
        self.add(node(f"new-{before:.0f}", gpus=0))
        eventually(lambda: berth.metric("berth_rebuilds_total") > before, "a new engine")


class Leave(Moves):
    def test_it_is_off_by_default(self):
        self.add_halves()
        self.berth()
        self.assert_no_move_for(pod("large", 8))

    def test_flags_that_cannot_work_are_bad_usage(self):
        for flags in (["--free-nodes", "1"], ["--move-budget", "10%"], ["--defrag", "--dry-run"],
                      ["--defrag", "--move-budget", "lots"]):
            berth = self.berth(*flags, until=None)
            self.assertEqual(berth.wait(), 2, flags)

    def test_only_a_pod_of_berths_that_opted_in_and_would_return_is_moved(self):
        stayers = [owned("silent", annotations={}), pod("orphan", 4, annotations=MOVABLE),
                   owned("unwilling", annotations={"berth/movable": "false"}),
                   owned("daemon", kind="DaemonSet"), owned("static", kind="Node"),
                   owned("theirs", scheduler="default-scheduler")]
        for one in stayers:
            one["spec"]["nodeName"] = name_of(one)
            self.add(node(name_of(one)), one)
        self.serve()
        self.assert_no_move_for(pod("large", 8))
        self.change("silent", metadata={"labels": MOVABLE})
        self.await_evicted("silent")

    def test_no_pod_is_moved_that_would_have_nowhere_to_go(self):
        self.add(node("n1"), node("n2"), foreign("fixed", "n2", 4),
                 owned("tied", on="n1", nodeSelector={HOST: "n1"}))
        self.serve()
        self.assert_no_move_for(pod("large", 8))

    def budget(self, app, **spec):
        made = self.add(resource("policy/v1", "PodDisruptionBudget", app,
                                 spec={"selector": {"matchLabels": {"app": app}}, **spec}))
        eventually(lambda: self.read(made)["status"]["expectedPods"], "the budget's status")
        return made

    def test_a_disruption_budget_holds_a_pod_until_it_allows_one_to_go(self):
        web = self.add_halves()
        budget = self.budget("web", maxUnavailable=0)
        self.serve()
        self.assert_no_move_for(pod("large", 8))
        self.change(budget, spec={"maxUnavailable": 1})
        self.await_evicted(web)

    def test_pods_move_in_turn_as_their_budget_allows(self):
        self.add(node("n1"), node("n2"), foreign("fixed", "n2", 4))
        old = self.running("web", 2, "n1", "n1")
        self.budget("web", maxUnavailable=1)
        self.start_kubelet()
        self.serve()
        self.add(pod("large", 8))
        [heir] = eventually(lambda: set(self.replicas_of("web", 2)) - set(old), "a replacement")
        self.assertEqual(self.await_bound(heir), ["n2"])
        self.assertEqual(len(self.evicted()), 1)
        self.change_status(heir, **READY)
        self.assertEqual(self.await_bound("large"), ["n1"])
        self.assertEqual(self.await_bound(*self.replicas_of("web", 2)), ["n2", "n2"])

    def test_no_member_is_moved_if_the_budget_would_stop_the_second(self):
        self.add(node("n1"), node("n2"), foreign("fixed", "n2", 4))
        self.running("train", 2, "n1", "n1", annotations={**MOVABLE, "berth/gang-size": "2"})
        self.budget("train", maxUnavailable=1)
        self.serve()
        self.assert_no_move_for(pod("large", 8))

    def test_the_hours_moves_stay_within_the_budget_across_a_rebuild(self):
        for number in range(4):
            self.add(node(f"n{number}"))
            self.running(f"web-{number}", 4, f"n{number}")
        self.start_kubelet()
        berth = self.serve(budget="20%")
        self.await_bound(self.add(pod("first", 8)))
        self.assert_no_move_for(pod("second", 8))
        self.rebuild(berth)
        self.assert_unbound("second")
        self.assertEqual(len(self.evicted()), 1)

    def test_a_replacement_is_not_moved_again_soon(self):
        self.add_halves()
        self.start_kubelet()
        berth = self.serve()
        self.await_bound(self.add(pod("first", 8)))
        self.await_bound(*self.replicas_of("web"))
        self.remove("first", "fixed")
        self.add(foreign("other", "n1", 4))
        self.assert_no_move_for(pod("second", 8))
        self.rebuild(berth)
        self.assert_unbound("second")
        self.assertEqual(len(self.evicted()), 1)


class Room(Moves):
    def test_a_late_replacement_keeps_its_quota(self):
        team = {"annotations": {**MOVABLE, "berth/queue": "team"}}
        self.add(node("n1"), node("n2"), node("n3", 4), foreign("fixed", "n2", 4),
                 owned("old", on="n1", **team), pod("next", 4, **team))
        self.serve("--queues", self.queue_file("queues: [{name: team, cap: 4}, {name: default}]"))
        self.add(pod("large", 8))
        self.await_evicted("old")
        self.remove("old")
        self.await_bound("large")
        self.await_bound(self.add(owned("new", **team)))
        self.await_verdict("next", "OverQuota")

    def test_a_replacement_that_waits_for_a_volume_keeps_its_room(self):
        self.add(node("n1"), node("n2"), foreign("fixed", "n2", 4), owned("old", on="n1"))
        self.serve()
        self.add(pod("large", 8))
        self.await_evicted("old")
        self.remove("old")
        self.await_bound("large")
        data = [{"name": "data", "persistentVolumeClaim": {"claimName": "not-made-yet"}}]
        self.await_verdict(self.add(owned("new", volumes=data)), "WaitingForVolumes")
        self.await_verdict(self.add(pod("newcomer", 4)))

    def test_room_is_held_for_both_until_the_old_pod_has_gone(self):
        web = self.add_halves()
        proxy = self.new_proxy()
        berth = self.serve(kubeconfig=proxy.kubeconfig)
        self.add(pod("large", 8))
        self.await_evicted(web)
        self.assertIn("large", self.await_event(web, "Moved")["note"])
        eventually(lambda: self.read("large")["status"].get("nominatedNodeName") == "n1",
                   "a nomination")
        [heir] = self.replicas_of("web")
        self.assert_unbound("large", heir, self.add(pod("newcomer", 4)))
        self.rebuild(berth)
        self.assert_unbound("large", heir, "newcomer")

        self.remove(web)
        self.assertEqual(self.await_bound("large", heir), ["n1", "n2"])
        self.assertEqual(berth.metric("berth_moved_pods_total"), 1)
        self.assertEqual(berth.metric("berth_preempted_pods_total"), 0)
        self.assertEqual(proxy.sent("^DELETE"), [])

    def move_one_that_the_test_replaces(self):
        self.add(node("n1"), node("n2"), foreign("fixed", "n2", 4), owned("old", on="n1"))
        berth = self.serve()
        self.add(pod("large", 8))
        self.await_evicted("old")
        self.remove("old")
        self.assertEqual(self.await_bound("large"), ["n1"])
        return berth

    def test_room_waits_for_a_late_replacement_and_serves_no_other_pod(self):
        berth = self.move_one_that_the_test_replaces()
        others = [owned("stranger", kind="Other"), owned("smaller", 2)]
        self.add(*others)
        self.assert_unbound(*others)
        self.rebuild(berth)
        self.assert_unbound(*others)
        self.assertEqual(self.await_bound(self.add(owned("new"))), ["n2"])

    def test_a_replacement_that_never_comes_holds_up_only_its_own_room(self):
        """Only a longer run waits out the two minutes."""
        self.move_one_that_the_test_replaces()
        self.await_verdict(self.add(pod("newcomer", 4)))
        self.remove("fixed")
        self.await_bound("newcomer")
        self.assert_unbound(self.add(pod("last", 4)))
        if LENGTH > 1:
            throughout(100, lambda: not self.node_of("last"), "its waiting")
            self.await_bound("last")

    def test_the_waiting_jobs_room_is_let_go_if_it_is_deleted(self):
        web = self.add_halves()
        self.serve()
        self.add(pod("large", 8))
        self.await_evicted(web)
        self.remove("large")
        self.assertEqual(self.await_bound(self.add(pod("newcomer", 4))), ["n1"])
        self.remove(web)
        self.await_bound(*self.replicas_of("web"))

    def test_no_room_stays_held_for_a_move_that_the_server_refuses(self):
        self.add_halves()
        proxy = self.new_proxy()
        refusal = proxy.on("/eviction", answer(429))
        self.serve(kubeconfig=proxy.kubeconfig)
        self.add(pod("large", 8))
        eventually(lambda: refusal.hits, "an eviction")
        self.await_bound(self.add(pod("newcomer", 4, nodeSelector={HOST: "n2"})))
        self.assertEqual(self.evicted(), set())

    def test_the_next_process_finishes_a_move_and_begins_no_other(self):
        web = self.add_halves()
        first = self.serve("--leader-elect=false")
        self.add(pod("large", 8))
        self.await_evicted(web)
        eventually(lambda: self.read("large")["status"].get("nominatedNodeName"), "a nomination")
        first.kill()
        self.serve("--leader-elect=false")
        self.remove(web)
        self.assertEqual(self.await_bound("large", *self.replicas_of("web")), ["n1", "n2"])
        self.assertEqual(self.evicted(), {web})


class Plans(Moves):
    def setUp(self):
        super().setUp()
        self.start_kubelet()

    def test_two_small_moves_gather_four_gpus_from_three_nodes(self):
        apps = []
        for on, sizes in {"n1": (4, 2, 1), "n2": (4, 2), "n3": (4, 2, 1)}.items():
            self.add(node(on))
            for size in sizes:
                apps.append(f"{on}-{size}")
                self.running(apps[-1], size, on)
        self.berth("--defrag")
        self.await_bound(self.add(pod("waiting", 4)))
        self.await_bound(*(name for app in apps for name in self.replicas_of(app)))
        self.assertEqual(sorted(name.split("-")[1] for name in self.evicted()), ["1", "2"])

    def add_gang(self, **marks):
        self.add(*(node(f"n{number}", labels={"rack": "a"}) for number in (1, 2, 3)),
                 foreign("fixed-2", "n2", 2), foreign("fixed-3", "n3", 4))
        return self.running("train", 4, "n1", "n2",
                            annotations={**MOVABLE, "berth/gang-size": "2", **marks})

    def test_a_gang_moves_whole(self):
        members = self.add_gang()
        self.serve()
        self.assertEqual(self.await_bound(self.add(pod("large", 8))), ["n1"])
        self.assertEqual(self.evicted(), set(members))
        self.assertCountEqual(self.await_bound(*self.replicas_of("train", 2)), ["n2", "n3"])

    def test_a_gang_stays_if_it_asks_for_a_domain(self):
        self.add_gang(**{"berth/require": "rack"})
        self.serve("--tiers", "rack")
        self.assert_no_move_for(pod("large", 8))

    def test_a_gang_stays_if_one_member_has_not_opted_in(self):
        self.change(self.add_gang()[1], metadata={"annotations": {"berth/movable": None}})
        self.serve()
        self.assert_no_move_for(pod("large", 8))

    def test_pods_are_moved_for_a_whole_gang(self):
        for number in range(4):
            self.add(node(f"n{number}"))
            self.running(f"web-{number}", 4, f"n{number}")
        self.serve()
        self.await_bound(*self.add_many(gang("train", 2, gpus=8)))
        self.await_bound(*(self.replicas_of(f"web-{number}")[0] for number in range(4)))
        self.assertEqual(len(self.evicted()), 2)

    def scatter(self, mover, fixed, crowd):
        """berth places the mover on n1, as n2 is crowded then, and the fixed pod on n2."""
        fixed["spec"]["nodeSelector"] = crowd["spec"]["nodeSelector"] = {HOST: "n2"}
        self.await_bound(self.add(fixed), self.add(crowd))
        self.add(mover)
        self.assertEqual(self.await_bound(*self.replicas_of("web")), ["n1"])
        self.remove(crowd)

    def scatter_claims(self, source):
        four, eight = template("four", ask(count=4)), template("eight", ask(count=8))
        self.add(*dra_node("n1"), *dra_node("n2"), four, eight, source)
        self.serve()
        self.scatter(replica_set("web", 1, **uses(source)), pod("fixed", **uses(four)),
                     pod("crowd", **uses(four)))
        return pod("large", **uses(eight))

    def test_a_pod_with_claims_from_a_template_is_moved(self):
        large = self.add(self.scatter_claims(template("mine", ask(count=4))))
        self.assertEqual(self.await_bound(large), ["n1"])
        self.assertEqual(self.await_bound(*self.replicas_of("web")), ["n2"])

    def test_a_pod_that_names_its_claim_stays(self):
        self.assert_no_move_for(self.scatter_claims(claim("mine", ask(count=4))))

    def test_a_share_of_hamis_is_moved_to_free_a_whole_gpu(self):
        half = {"resources": share(percent=50)}
        plugin = start_plugin(self)
        self.add(hami_node("n1", 1), hami_node("n2", 1))
        self.serve()
        self.scatter(replica_set("web", 1, **half), pod("fixed", **half), pod("crowd", **half))
        self.assertEqual(self.await_bound(self.add(pod("whole"))), ["n1"])
        [heir] = self.replicas_of("web")
        self.assertEqual(plugin.await_served(heir), plugin.await_served("fixed"))

    def used_nodes(self):
        """Empty while a pod of web's waits."""
        nodes = [one["spec"].get("nodeName") for name, one in self.pods().items() if "web" in name]
        return set(nodes) if len(nodes) == 4 and all(nodes) else set()

    def test_nodes_are_freed_up_to_the_number_asked_and_only_while_no_job_waits(self):
        self.add(*(node(f"n{number}") for number in range(5)), foreign("fixed", "n4"))
        self.running("web", 2, "n0", "n1", "n2", "n3")
        self.add(pod("waiting", nodeSelector={HOST: "n4"}))
        self.serve("--free-nodes", "2")
        self.await_verdict("waiting")
        throughout(A_WHILE, lambda: not self.evicted(), "their running on")
        self.remove("waiting")
        eventually(lambda: len(self.used_nodes()) == 2, "two nodes to be free")
        throughout(A_WHILE, lambda: len(self.evicted()) == 2, "an end to the moves")


if __name__ == "__main__":
    main()
