"""Pods with claims. The tests play the volume controller and the provisioner."""

from features import HOST, Feature
from rig import eventually, gang, main, node, pod, resource

STORAGE = "storage.k8s.io/v1"
DRIVER = "disk.example.com"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


def storage_class(name, provisioner=DRIVER, mode="WaitForFirstConsumer", **fields):
    return resource(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode,
                    **fields)


def claim(name, kind="local", size="10Gi", access="ReadWriteOnce"):
    return resource("v1", "PersistentVolumeClaim", name, spec={
        "storageClassName": kind, "accessModes": [access],
        "resources": {"requests": {"storage": size}}})


def volume(name, on, kind="local", size="10Gi", access="ReadWriteOnce"):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": on.split()}]}
    return resource("v1", "PersistentVolume", name, spec={
        "storageClassName": kind, "accessModes": [access], "capacity": {"storage": size},
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}})


def using(*claims):
    return {"volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}}
                        for name in claims]}


class Volumes(Feature):
    def setUp(self):
        super().setUp()
        self.add(node("n1"), node("n2"), node("n3"), storage_class("made"),
                 storage_class("local", "kubernetes.io/no-provisioner"))

    def offer(self, *volumes):
        for one in volumes:
            self.add(one)
            self.change_status(one, phase="Available")

    def taker_of(self, name):
        return self.read(volume(name, ""))["spec"].get("claimRef", {}).get("name")

    def await_taker(self, name):
        return eventually(lambda: self.taker_of(name), f"the volume {name} to be taken")

    def selected_node(self, name):
        return self.read(claim(name))["metadata"].get("annotations", {}).get(SELECTED_NODE)

    def await_selected_node(self, name):
        return eventually(lambda: self.selected_node(name), f"a node for the claim {name}")

    def complete(self, name, volume_name):
        """In the volume controller's order."""
        taker, taken = self.read(claim(name)), volume(volume_name, "")
        self.change(taken, spec={"claimRef": {"namespace": self.space, "name": name,
                                              "uid": taker["metadata"]["uid"]}})
        self.change_status(taken, phase="Bound")
        self.change(taker, spec={"volumeName": volume_name},
                    metadata={"annotations": {"pv.kubernetes.io/bind-completed": "yes"}})
        self.change_status(taker, phase="Bound")

    def provision(self, name):
        where = self.await_selected_node(name)
        self.add(volume(f"for-{name}", where, "made"))
        self.complete(name, f"for-{name}")
        return where

    def test_a_pod_waits_for_its_claim_and_then_follows_the_volume(self):
        self.add(storage_class("eager", mode="Immediate"), claim("unbound", "eager"),
                 pod("a", **using("absent")), pod("b", **using("unbound")))
        self.berth()
        self.await_verdict("a", "WaitingForVolumes", "absent")
        self.await_verdict("b", "WaitingForVolumes", "unbound")
        self.assertIsNone(self.selected_node("unbound"))
        self.add(claim("absent", "eager"), volume("v2", "n2", "eager"), volume("v3", "n3", "eager"))
        self.complete("absent", "v3")
        self.complete("unbound", "v2")
        self.assertEqual(self.await_bound("a", "b"), ["n3", "n2"])

    def test_the_smallest_volume_that_will_do_is_taken_and_the_bind_waits_for_the_claim(self):
        self.offer(volume("small", "n1", size="5Gi"), volume("large", "n2", size="1Ti"),
                   volume("right", "n2", size="20Gi"))
        data = self.add(claim("data"))
        self.add(pod("p", **using("data")))
        self.berth()
        self.await_taker("right")
        self.assertEqual(self.read(volume("right", ""))["spec"]["claimRef"]["uid"],
                         data["metadata"]["uid"])
        self.assert_unbound("p")
        self.complete("data", "right")
        self.assertEqual(self.await_bound("p"), ["n2"])
        self.assertEqual([self.taker_of("small"), self.taker_of("large")], [None, None])

    def test_a_volume_is_made_where_its_class_allows_and_the_room_is_held_meanwhile(self):
        only_n2 = [{"matchLabelExpressions": [{"key": HOST, "values": ["n2"]}]}]
        self.add(storage_class("zonal", allowedTopologies=only_n2), claim("data", "zonal"),
                 pod("p", 8, **using("data")))
        self.berth()
        self.assertEqual(self.await_selected_node("data"), "n2")
        self.assert_unbound("p", self.add(pod("rival", 8, nodeSelector={HOST: "n2"})))
        self.await_verdict("p", "WaitingForVolumes", "data")
        self.provision("data")
        self.assertEqual(self.await_bound("p"), ["n2"])

    def test_a_volume_is_made_only_where_the_driver_has_capacity(self):
        self.add(resource(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True}),
                 *(resource(STORAGE, "CSIStorageCapacity", name, storageClassName="made",
                            nodeTopology={"matchLabels": {HOST: name}}, capacity=size)
                   for name, size in (("n1", "5Gi"), ("n3", "50Gi"))),
                 claim("data", "made"), pod("p", **using("data")))
        self.berth()
        self.assertEqual(self.provision("data"), "n3")
        self.assertEqual(self.await_bound("p"), ["n3"])

    def test_a_pod_is_placed_anew_when_the_provisioner_gives_up(self):
        self.add(claim("data", "made"), pod("p", **using("data")))
        self.berth()
        first = self.await_selected_node("data")
        self.remove(node(first))

        def is_elsewhere():
            if (where := self.selected_node("data")) == first:
                self.change(claim("data"), metadata={"annotations": {SELECTED_NODE: None}})
            return where not in (None, first)

        # berth may hear of the claim before it hears of the node, and choose it again.
        eventually(is_elsewhere, "another node")
        self.assertEqual([self.provision("data")], self.await_bound("p"))

    def test_a_wait_for_a_volume_survives_a_restart(self):
        self.add(claim("data", "made"), pod("p", **using("data")))
        berth = self.berth()
        where = self.await_selected_node("data")
        berth.kill()
        # Left to itself, the pod would now rather fill this hole.
        self.add(pod("lure", 7, on="n3" if where != "n3" else "n1"))
        self.berth("--leader-elect=false")
        self.assert_unbound("p")
        self.provision("data")
        self.assertEqual(self.await_bound("p"), [where])

    def test_two_claims_are_not_given_one_volume(self):
        self.offer(volume("only", "n2"))
        self.add(claim("a"), claim("b"), pod("a", **using("a")), pod("b", **using("b")))
        self.berth()
        winner = self.await_taker("only")
        loser = "b" if winner == "a" else "a"
        self.await_verdict(loser)
        self.assertEqual(self.taker_of("only"), winner)
        self.complete(winner, "only")
        self.offer(volume("second", "n3"))
        self.complete(self.await_taker("second"), "second")
        self.assertEqual(self.await_bound(winner, loser), ["n2", "n3"])

    def test_two_pods_of_one_new_claim_go_where_it_is_made(self):
        self.add(claim("data", "made"), pod("a", 8, **using("data")), pod("b", 8, **using("data")))
        self.berth()
        where = self.provision("data")
        placed, waiting = self.await_split(["a", "b"], 1, "Unschedulable")
        self.finish(*placed)
        self.assertEqual(self.await_bound(*placed, *waiting), [where, where])

    def test_a_node_with_few_volumes_does_not_keep_a_gang_from_one_with_many(self):
        self.offer(volume("lone", "n1"), *(volume(f"v{i}", "n2") for i in range(3)))
        self.add(*(claim(f"c{i}") for i in range(3)),
                 *(gang("g", 3, **using(f"c{i}"))[i] for i in range(3)))
        self.berth()
        eventually(lambda: {self.taker_of(name) for name in ("lone", "v0", "v1", "v2")}
                   == {None, "c0", "c1", "c2"}, "each claim to have a volume")

    def test_a_pod_that_waits_for_its_volume_may_be_bound_by_another_and_lose_its_node(self):
        self.offer(volume("v", "n1"))
        self.add(claim("c"), pod("waits", **using("c")))
        self.berth()
        self.await_verdict("waits", "WaitingForVolumes")
        self.bind("waits", "n1")
        self.settle()
        self.remove(node("n1"))
        self.add(claim("d", "made"), pod("next", **using("d")))
        self.await_verdict("next", "WaitingForVolumes", "has the node")

    def test_a_gang_goes_where_there_are_volumes_for_all_its_pods(self):
        pods = [gang("g", 2, **using(f"c{i}"))[i] for i in range(2)]
        self.offer(volume("first", "n1"))
        self.add(claim("c0"), claim("c1"), *pods)
        self.berth()
        self.await_verdicts(pods, "WaitingForVolumes", "too few free volumes")
        self.offer(volume("second", "n1"))
        self.assertCountEqual(map(self.await_taker, ("first", "second")), ["c0", "c1"])

    def test_a_claim_for_one_pod_at_a_time_has_one(self):
        self.add(volume("v", "n1 n2 n3", access="ReadWriteOncePod"),
                 claim("data", access="ReadWriteOncePod"),
                 pod("a", **using("data")), pod("b", **using("data")))
        self.complete("data", "v")
        self.berth()
        placed, waiting = self.await_split(["a", "b"], 1, "WaitingForVolumes")
        self.remove(*placed)
        self.await_bound(*waiting)

    def test_a_node_takes_no_more_volumes_than_its_driver_can_attach(self):
        driver = {"name": DRIVER, "nodeID": "n1", "allocatable": {"count": 2}}
        self.add(resource(STORAGE, "CSINode", "n1", spec={"drivers": [driver]}))
        for name in "abc":
            self.add(volume(name, "n1"), claim(name), pod(name, **using(name)))
            self.complete(name, name)
        self.berth()
        placed, waiting = self.await_split("abc", 2, "Unschedulable")
        self.remove(placed[0])
        self.await_bound(*waiting)

    def test_an_ephemeral_volume_waits_for_the_claim_that_is_made_for_the_pod(self):
        scratch = claim("p-scratch", "made")
        owner = self.add(pod("p", volumes=[{
            "name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": scratch["spec"]}}}]))
        self.berth()
        self.await_verdict("p", "WaitingForVolumes", "p-scratch")
        scratch["metadata"]["ownerReferences"] = [{
            "apiVersion": "v1", "kind": "Pod", "name": "p", "uid": owner["metadata"]["uid"],
            "controller": True}]
        self.add(scratch)
        self.assertEqual([self.provision("p-scratch")], self.await_bound("p"))

    def test_no_member_of_a_gang_is_bound_until_all_have_their_volumes(self):
        pods = gang("train", 3, gpus=8)
        for one, name in zip(pods, "ab"):
            one["spec"].update(using(name))
        self.add(claim("a", "made"), claim("b", "made"), *pods)
        self.berth()
        first = self.provision("a")
        self.await_verdicts(pods, "WaitingForVolumes")
        self.assert_unbound(*pods)
        second = self.provision("b")
        self.assertEqual(self.await_bound(*pods)[:2], [first, second])

    def test_no_volume_is_made_for_a_gang_that_does_not_fit(self):
        pods = gang("train", 4, gpus=8)
        pods[0]["spec"].update(using("data"))
        self.add(claim("data", "made"), *pods)
        self.berth()
        self.await_verdicts(pods, "Unschedulable")
        self.assertIsNone(self.selected_node("data"))


if __name__ == "__main__":
    main()
