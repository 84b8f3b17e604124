"""A gang's minimum starts whole or not at all, in every dialect."""

import uuid

from features import REQUIRED, Feature, foreign, members, peers, pod_group
from rig import eventually, gang, main, node, pod, resource


def in_berth(name, size, **like_pod):
    return [], gang(name, size, **like_pod)


def in_volcano(name, size, **like_pod):
    return [pod_group(name, size)], members(name, size, **like_pod)


def in_plugins(name, size, **like_pod):
    group = resource("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, spec={"minMember": size})
    return [group], [pod(f"{name}-p{i}", labels={"scheduling.x-k8s.io/pod-group": name}, **like_pod)
                     for i in range(size)]


def in_kueue(name, size, **like_pod):
    return [], [pod(f"{name}-k{i}", labels={"kueue.x-k8s.io/pod-group-name": name},
                    annotations={"kueue.x-k8s.io/pod-group-total-count": str(size)}, **like_pod)
                for i in range(size)]


DIALECTS = {"berth": in_berth, "volcano": in_volcano, "plugins": in_plugins, "kueue": in_kueue}


def of_job(names, size, kind="Job", **like_pod):
    """The pods of a new controller, which is always called "train"."""
    owner = {"apiVersion": "batch/v1", "kind": kind, "name": "train", "uid": str(uuid.uuid4()),
             "controller": True}
    pods = [pod(name, annotations={"berth/gang-size": str(size)}, **like_pod) for name in names]
    for one in pods:
        one["metadata"]["ownerReferences"] = [owner]
    return pods


class Dialects(Feature):
    needs_crds = True

    def test_a_gang_waits_for_its_last_pod(self):
        """They share one name, and are still four gangs."""
        gangs = [speak("train", 3) for speak in DIALECTS.values()]
        self.add(node("n1", gpus=16))
        for groups, pods in gangs:
            self.add(*groups, *pods[:2])
        self.berth()
        for _, pods in gangs:
            self.await_verdicts(pods[:2], "WaitingForPods", "2 of the 3")
        for _, pods in gangs:
            self.add(pods[2])
            self.await_bound(*pods)

    def test_a_gang_waits_for_room_for_all_and_holds_none_meanwhile(self):
        gangs = {name: speak(name, 2, gpus=8, nodeSelector={"for": name})
                 for name, speak in DIALECTS.items()}
        for name, (groups, pods) in gangs.items():
            self.add(node(f"{name}-1", labels={"for": name}), *groups, *pods)
        self.berth()
        for name, (_, pods) in gangs.items():
            self.await_verdicts(pods, "Unschedulable")
            self.await_bound(self.add(pod(name, 8, nodeSelector={"for": name})))
            self.remove(name)
        for name, (_, pods) in gangs.items():
            self.add(node(f"{name}-2", labels={"for": name}))
            self.assertCountEqual(self.await_bound(*pods), [f"{name}-1", f"{name}-2"])

    def test_pods_that_come_before_their_group_wait_for_it(self):
        gangs = [in_volcano("early", 2), in_plugins("early", 2)]
        self.add(node("n1"), pod_group("early", 1, namespace=self.new_namespace()))
        self.berth()
        for _, pods in gangs:
            self.add(*pods)
        for groups, pods in gangs:
            self.await_verdicts(pods, "WaitingForPods", "PodGroup")
            self.add(*groups)
            self.await_bound(*pods)

    def test_a_lowered_minimum_lets_the_gang_start(self):
        (group,), pods = in_plugins("train", 3)
        self.add(node("n1"), group, *pods[:2])
        self.berth()
        self.await_verdicts(pods[:2], "WaitingForPods")
        self.change(group, spec={"minMember": 2})
        self.await_bound(*pods[:2])


class Members(Feature):
    def test_the_pods_of_one_controller_are_a_gang(self):
        """A controller that is made again under its old name has a new gang."""
        old, new = of_job(["old-0"], 2), of_job(["new-0", "new-1"], 2)
        self.add(node("n1"), *old, new[0])
        self.berth()
        self.await_verdicts([*old, new[0]], "WaitingForPods", "1 of the 2")
        self.add(new[1])
        self.await_bound(*new)
        self.assert_unbound(*old)

    def test_gangs_of_one_name_in_two_namespaces_are_two(self):
        here, there = gang("train", 2), gang("train", 2, namespace=self.new_namespace())
        self.add(node("n1"), here[0], there[1])
        self.berth()
        self.await_verdicts([here[0], there[1]], "WaitingForPods", "1 of the 2")

    def test_unlike_members_start_together_each_where_it_may(self):
        launcher, *workers = of_job(["launcher", "worker-0", "worker-1"], 3, "PyTorchJob", gpus=8)
        launcher["spec"] = pod("", 0, cpu=4, nodeSelector={"role": "cpu"})["spec"]
        self.add(node("n1"), node("n2"), launcher, *workers)
        self.berth()
        self.await_verdicts([launcher, *workers], "Unschedulable")
        self.add(node("small", gpus=0, cpu=4, labels={"role": "cpu"}))
        self.assertEqual(self.await_bound(launcher), ["small"])
        self.assertCountEqual(self.await_bound(*workers), ["n1", "n2"])

    def test_members_keep_the_rules_among_themselves(self):
        rules = {
            "apart": {"affinity": {"podAntiAffinity": {REQUIRED: [peers("apart")]}}},
            "port": {"ports": [{"containerPort": 29500, "hostPort": 29500}]},
            "spread": {"topologySpreadConstraints": [
                {**peers("spread"), "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}}
        gangs = [gang(name, 3, labels={"app": name}, **rule) for name, rule in rules.items()]
        self.add(node("n1"), node("n2"), node("n3"), *sum(gangs, []))
        self.berth()
        for pods in gangs:
            self.assertCountEqual(self.await_bound(*pods), ["n1", "n2", "n3"])

    def test_members_beyond_the_minimum_start_as_room_comes(self):
        pods = gang("train", 2, count=4, gpus=8)
        self.add(node("n1"), node("n2"), node("n3"), node("n4"), foreign("theirs", "n4"), *pods)
        self.berth()
        _, waiting = self.await_split(pods, 3, "Unschedulable")
        self.finish("theirs")
        self.assertEqual(self.await_bound(*waiting), ["n4"])

    def test_a_gated_member_holds_up_the_rest(self):
        pods = gang("train", 2)
        pods[1]["spec"]["schedulingGates"] = [{"name": "example.com/quota"}]
        self.add(node("n1"), *pods)
        self.berth()
        self.await_verdict(pods[0], "WaitingForPods")
        self.change(pods[1], spec={"schedulingGates": None})
        self.await_bound(*pods)

    def test_members_that_disagree_on_the_size_are_told_so(self):
        pods = [gang("train", 2)[0], gang("train", 3)[1]]
        self.add(node("n1"), *pods)
        self.berth()
        self.await_verdicts(pods, None, "both 2 and 3")

    def test_a_member_that_has_succeeded_counts_and_one_that_has_failed_does_not(self):
        good, bad = gang("good", 2, count=3), gang("bad", 2, count=4)
        self.add(node("n1"), *good[:2], *bad[:2])
        self.berth()
        self.await_bound(*good[:2], *bad[:2])
        self.finish(good[0])
        for one in good[1], bad[0], bad[1]:
            self.set_phase(one, "Failed")
        self.add(good[2], bad[2])
        self.await_bound(good[2])
        self.await_verdict(bad[2], "WaitingForPods", "1 of the 2")
        self.add(bad[3])
        self.await_bound(*bad[2:])

    def test_a_member_that_succeeded_as_it_was_evicted_does_not_count(self):
        old = gang("g", 2, 4, gpus=8)[2:]
        for one in old:
            one["spec"]["nodeName"] = "gone"
            one["metadata"]["finalizers"] = ["batch.kubernetes.io/job-tracking"]
            self.terminate(self.add(one))
            self.finish(one)
        self.add(node("n1"), *gang("g", 2, gpus=8))
        self.berth()
        try:
            self.await_verdicts(gang("g", 2), "Unschedulable")
        finally:
            for one in old:
                self.change(one, metadata={"finalizers": None})

    def test_an_earlier_run_under_the_same_name_does_not_count(self):
        pods = gang("nightly", 2, 4, gpus=8)
        for one, run in zip(pods, ("old", "old", "new", "new")):
            one["metadata"]["ownerReferences"] = [
                {"apiVersion": "batch/v1", "kind": "Job", "name": run, "uid": run,
                 "controller": True}]
        self.add(node("n1"), *pods)
        self.finish(*pods[:2])
        self.berth()
        self.await_verdicts(pods[2:], "Unschedulable")

    def test_an_earlier_run_does_not_make_an_unfinished_start_whole(self):
        old, new = of_job(["old-0", "old-1"], 2), of_job(["new-0", "new-1"], 2, gpus=8)
        for one in old + new:
            one["metadata"]["annotations"]["berth/gang"] = "nightly"
        self.add(node("n1"), *old)
        self.finish(*old)
        waiting = self.add(new[1])["metadata"]["uid"]
        new[0]["spec"]["nodeName"] = "n1"
        new[0]["metadata"]["annotations"]["berth/started-with"] = f"1:{waiting[:8]}"
        self.add(new[0])
        self.berth("--gang-timeout", "1s")
        eventually(lambda: self.is_leaving("new-0"), "the start to be undone")

    def test_a_member_that_says_one_does_not_run_without_those_that_say_more(self):
        pods = [gang("g", 1)[0], gang("g", 2)[1]]
        self.add(node("n1"), *pods)
        self.berth()
        self.await_verdicts(pods, "WaitingForPods", "make them agree")

    def test_kueues_pods_that_are_made_one_by_one_start_so(self):
        self.add(node("n1"), pod("first", labels={"kueue.x-k8s.io/pod-group-name": "set"},
                                 annotations={"kueue.x-k8s.io/pod-group-total-count": "3",
                                              "kueue.x-k8s.io/pod-group-fast-admission": "true"}))
        self.berth()
        self.await_bound("first")

    def test_a_required_domain_without_a_gang_is_refused(self):
        self.add(node("n1"), pod("alone", annotations={"berth/require": "node"}))
        self.berth()
        self.await_verdict("alone", "Refused", "berth/gang-size")

    def test_a_gang_that_loses_pods_runs_on_and_their_replacements_go_in_together(self):
        pods = gang("train", 3, count=5, gpus=8)
        self.add(node("n1"), node("n2"), node("n3"), *pods[:3])
        self.berth("--gang-timeout", "1s")
        homes = self.await_bound(*pods[:3])
        self.remove(pods[1], pods[2])
        self.add(foreign("theirs", homes[1]), *pods[3:])
        self.await_verdicts(pods[3:], "Unschedulable")
        self.finish("theirs")
        self.assertCountEqual(self.await_bound(*pods[3:]), homes[1:])
        self.assertFalse(self.is_leaving(pods[0]))


class Lines(Feature):
    needs_priorities = True

    def test_gangs_of_every_size_all_get_their_turn_on_two_nodes(self):
        gangs = [gang(f"of-{size}", size, gpus=2) for size in (5, 8, 1, 7, 3, 6, 2, 4)]
        self.add(node("n1"), node("n2"), foreign("a", "n1"), foreign("b", "n2"))
        self.add_many(sum(gangs, []))
        self.berth()
        self.finish("a", "b")
        while gangs:
            started = self.await_any_bound(gangs)
            self.await_bound(*started)
            self.finish(*started)
            gangs.remove(started)

    def await_any_bound(self, gangs):
        return eventually(lambda: next((pods for pods in gangs if self.node_of(pods[0])), None),
                          "another gang to start")

    def test_the_gang_of_higher_priority_goes_first(self):
        low, high = (gang(name, 2, gpus=4, priorityClassName=name) for name in ("low", "high"))
        self.add(node("n1"), *low, *high)
        self.berth()
        self.await_bound(*high)
        self.await_verdicts(low, "Unschedulable")


if __name__ == "__main__":
    main()
