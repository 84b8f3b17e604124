"""What a claim can ask. The checker adds that each allocation is as asked and books no device
twice, and that none is left behind."""

from features import HOST, Feature, foreign
from rig import DeviceCase, eventually, gang, main, node, pod
from rig.devices import (MIG, NETWORK, NVIDIA, PCIE_ROOT, ask, claim, consumers_in, device,
                         device_class, dra_node, first_of, gpu, gpu_uuid, mig, nic, nvidia_class,
                         only_node, opaque, resource_slice, results_in, template, uses)

A100 = "NVIDIA A100-SXM4-40GB"
SHAREABLE = {"allowMultipleAllocations": True}
ONE_ROOT = {"constraints": [{"matchAttribute": PCIE_ROOT}]}


def where(condition):
    """The arguments of `ask` for a condition on NVIDIA's attributes."""
    return {"selectors": [f"device.attributes['{NVIDIA}'].{condition}"]}


def just(on, minor):
    return where(f"uuid == '{gpu_uuid(on, minor)}'")


def memory(amount):
    return ask(capacity={"memory": amount})


class Claims(Feature, DeviceCase):
    def submit(self, name, *requests, **like_claim):
        """A pod with a template of its own. Returns its name."""
        made = template(name, *requests, **like_claim)
        self.add(made, pod(name, **uses(made)))
        return name

    def given(self, name, *requests, **like_claim):
        """The node and the devices that such a pod gets."""
        [on] = self.await_bound(self.submit(name, *requests, **like_claim))
        return on, *self.devices_of(name)

    def assert_no_room(self, name, *requests, **like_claim):
        self.await_verdict(self.submit(name, *requests, **like_claim), "Unschedulable")
        self.remove(name)

    def allocation_of(self, name):
        return self.claims_of(name)[0]["status"]["allocation"]


class Requests(Claims):
    def test_a_count_is_met_on_one_node_and_comes_back_when_the_pod_ends(self):
        self.add(*dra_node("n1"), *dra_node("n2", 2))
        self.berth()
        self.assertEqual(self.given("five", ask(count=5))[0], "n1")
        self.assertEqual(self.allocation_of("five")["nodeSelector"], only_node("n1"))
        self.await_verdict(self.submit("four", ask(count=4)), "Unschedulable")
        self.finish("five")
        self.await_bound("four")
        self.await_verdict(self.submit("eight", ask(count=8)), "Unschedulable")
        self.remove("four")
        self.await_bound("eight")

    def test_all_needs_every_device_that_it_selects_and_at_least_one(self):
        self.add(*dra_node("n1", 4), *dra_node("n2", 6), node("n3", gpus=0))
        self.allocate(self.add(claim("held")), "n1", "gpu-3")
        self.berth()
        self.assertEqual(self.given("whole", ask(count="All")),
                         ("n2", *(f"gpu-{minor}" for minor in range(6))))
        self.assert_no_room("another", ask(count="All"))
        self.assert_no_room("none", ask(count="All", **where("brand == 'Other'")))
        first = "device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:00'"
        self.assertEqual(self.given("some", ask(count="All", selectors=[first])),
                         ("n1", "gpu-0", "gpu-1"))

    def test_the_first_alternative_that_fits_on_any_node_is_taken(self):
        either = first_of("gpu", ask("new", **where("productName.contains('H100')")),
                          ask("old", count=2))
        self.add(*dra_node("n1", 3, like_gpu={"product": A100}), *dra_node("n2", 1))
        self.berth()
        for name, on, option in ("first", "n2", "gpu/new"), ("second", "n1", "gpu/old"):
            self.assertEqual(self.given(name, either)[0], on)
            self.assertEqual({result["request"] for result in self.results_of(name)}, {option})
        self.assert_no_room("third", either)

    def test_an_alternative_gives_way_if_it_breaks_a_constraint(self):
        self.add(*dra_node("n1", nics=[3]))
        self.berth()
        self.assertEqual(
            self.given("p", first_of("gpu", ask("four", count=4), ask("two", count=2)),
                       ask("nic", NETWORK), **ONE_ROOT), ("n1", "gpu-6", "gpu-7", "nic-3"))

    def test_a_gpu_gets_a_nic_on_its_own_pcie_root(self):
        pair = ask(), ask("nic", NETWORK)
        self.add(*dra_node("n1"), *dra_node("n2", nics=[0, 2, 3]))
        self.allocate(self.add(claim("held", ask(count=3))), "n2", "gpu-0", "gpu-1", "gpu-4")
        self.berth()
        given = sorted(self.given(name, *pair, **ONE_ROOT) for name in "ab")
        self.assertEqual(given[0], ("n2", "gpu-5", "nic-2"))
        self.assertEqual(given[1][2], "nic-3")
        self.assert_no_room("third", *pair, **ONE_ROOT)
        self.assertEqual(self.given("anywhere", *pair)[2], "nic-0")

    def test_constraints_hold_for_the_requests_that_they_name(self):
        apart = [{"distinctAttribute": PCIE_ROOT, "requests": ["apart"]}]
        self.add(*dra_node("n1"))
        self.berth()
        self.assert_no_room("five", ask("apart", count=5), constraints=apart)
        self.assert_no_room("lacking", ask(count=2),
                            constraints=[{"matchAttribute": f"{NVIDIA}/parentUUID"}])
        self.given("three", ask("apart", count=3), ask("close", count=2), ask("any", count=3),
                   constraints=[*apart, {"matchAttribute": PCIE_ROOT, "requests": ["close"]}])

    def test_a_loose_claim_leaves_a_choosy_one_of_the_same_pod_its_device(self):
        loose, choosy = template("loose"), template("choosy", ask(**just("n1", 0)))
        self.add(*dra_node("n1", 2), loose, choosy, pod("p", **uses(loose, choosy)))
        self.berth()
        self.await_bound("p")
        self.assertEqual([result["device"] for result in self.results_of("p")], ["gpu-1", "gpu-0"])

    def test_a_gangs_member_leaves_the_next_its_device_in_either_order(self):
        self.add(*dra_node("n1", 2), *dra_node("n2", 2), template("loose"))
        self.berth()
        for on, order in ("n1", 1), ("n2", -1):
            sources = [template("loose"), self.add(template(on, ask(**just(on, 0))))][::order]
            pods = [gang(on, 2, nodeSelector={HOST: on}, **uses(source))[rank]
                    for rank, source in enumerate(sources)]
            self.add(*pods)
            self.await_bound(*pods)
            self.assertEqual(list(map(self.devices_of, pods))[::order], [["gpu-1"], ["gpu-0"]])

    def test_static_mig_devices_are_allocated_and_are_no_gpus(self):
        parts = [mig("n1", 0, 0), mig("n1", 0, 1, "3g.40gb"), mig("n1", 1, 0), mig("n1", 1, 1)]
        self.add(node("n1", gpus=0), resource_slice("n1", [*parts, gpu("n1", 2)]))
        berth = self.berth()
        self.assertEqual(
            self.given("twins", ask("mig", MIG, 2, **where("profile == '1g.10gb'")),
                       constraints=[{"matchAttribute": f"{NVIDIA}/parentUUID"}]),
            ("n1", "gpu-1-mig-0", "gpu-1-mig-1"))
        self.assert_no_room("three", ask("mig", MIG, 3))
        self.assert_no_room("gpus", ask(count=2))
        eventually(lambda: berth.metric("berth_gpus") == 1, "one GPU to be counted")

    def test_a_device_on_the_network_serves_one_claim_from_the_nodes_that_reach_it(self):
        rack = {"nodeSelectorTerms": [
            {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["b"]}]}]}
        self.add(node("n1"), node("n2", labels={"rack": "b"}),
                 device_class("far", "device.driver == 'far.example.com'"),
                 resource_slice("all", [device("disk")], "far.example.com", allNodes=True),
                 resource_slice("rack", [nic(0)], NETWORK, nodeSelector=rack))
        self.berth()
        self.assertEqual(self.given("near", ask("nic", NETWORK)), ("n2", "nic-0"))
        self.assertEqual(self.allocation_of("near")["nodeSelector"], rack)
        self.given("first", ask("disk", "far"))
        self.assertNotIn("nodeSelector", self.allocation_of("first"))
        self.await_verdict(self.submit("second", ask("disk", "far")), "Unschedulable")
        self.remove("first")
        self.await_bound("second")

    def test_admin_access_takes_nothing_and_minds_no_holder(self):
        self.api.patch(f"/api/v1/namespaces/{self.space}",
                       {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})
        self.add(*dra_node("n1", 2))
        self.berth()
        self.given("early")
        self.assertEqual(self.given("monitor", ask(count="All", adminAccess=True)),
                         ("n1", "gpu-0", "gpu-1"))
        self.given("late")

    def test_configs_are_copied_the_classes_first(self):
        tuned, mine = opaque({"sharing": {"strategy": "MPS"}}), opaque({"n": [1, 2.5, "é\"\\"]})
        for_nic = opaque({"mtu": 9000}, NETWORK, requests=["nic"])
        self.add(*dra_node("n1", nics=[0]), nvidia_class("tuned", "gpu", config=[tuned]))
        self.berth()
        self.given("p", ask(of="tuned"), ask("nic", NETWORK), config=[mine, for_nic])
        self.assertEqual(self.allocation_of("p")["devices"]["config"], [
            {"source": "FromClass", "requests": ["gpu"], **tuned},
            {"source": "FromClaim", **mine}, {"source": "FromClaim", **for_nic}])
        self.given("plain")
        self.assertNotIn("config", self.allocation_of("plain")["devices"])

    def test_a_result_keeps_its_requests_tolerations(self):
        tolerations = [{"key": "example.com/worn", "operator": "Exists", "effect": "NoExecute"}]
        self.add(*dra_node("n1"))
        self.berth()
        self.given("p", ask(tolerations=tolerations))
        self.assertEqual(self.results_of("p")[0]["tolerations"], tolerations)

    def test_a_claim_for_nothing_and_one_named_twice_hold_no_pod_up(self):
        empty, twice = claim("empty", requests=[]), claim("twice")
        self.add(*dra_node("n1", 1), empty, twice, pod("p", **uses(empty, twice, twice)))
        self.berth()
        self.await_bound("p")


class Shares(Claims):
    def consumed_by(self, name, request):
        self.given(name, request)
        return self.results_of(name)[0]["consumedCapacity"]

    def test_of_three_halves_that_come_together_two_run(self):
        half = template("half", memory("12Gi"))
        pods = [pod(f"p{number}", **uses(half)) for number in range(3)]
        self.add(*dra_node("n1", 1, like_gpu={"memory": "24Gi", **SHAREABLE}), half, *pods)
        berth = self.berth()
        placed, (waiting,) = self.await_split(pods, 2, "Unschedulable")
        berth.kill()
        self.berth("--leader-elect=false")
        self.assert_unbound(waiting)
        self.finish(placed[0])
        self.await_bound(waiting)

    def test_shares_fill_one_gpu_and_leave_the_other_whole(self):
        self.add(*dra_node("n1", 2, like_gpu=SHAREABLE))
        self.berth()
        sizes = ["30Gi", "10Gi", "40Gi"]
        self.assertEqual(len({self.given(size.lower(), memory(size)) for size in sizes}), 1)
        self.assertEqual(self.consumed_by("whole", ask()), {"memory": "80Gi"})
        self.assert_no_room("crumb", memory("1Mi"))

    def test_a_policy_rounds_a_request_up_and_prices_what_is_not_asked(self):
        capacity = {
            "memory": {"value": "80Gi", "requestPolicy": {
                "default": "8Gi", "validRange": {"min": "4Gi", "max": "40Gi", "step": "4Gi"}}},
            "shares": {"value": "4", "requestPolicy": {"default": "1", "validValues": ["1", "2"]}}}
        self.add(node("n1", gpus=0),
                 resource_slice("n1", [{**gpu("n1", 0, **SHAREABLE), "capacity": capacity}]))
        self.berth()
        self.assert_no_room("large", memory("41Gi"))
        self.assertEqual(self.consumed_by("odd", memory("9Gi")), {"memory": "12Gi", "shares": "1"})
        self.assertEqual(self.consumed_by("two", ask(capacity={"shares": "1500m"})),
                         {"memory": "8Gi", "shares": "2"})
        self.assertEqual(self.consumed_by("tiny", memory("1")), {"memory": "4Gi", "shares": "1"})
        self.assert_no_room("fifth", memory("4Gi"))

    def test_a_device_that_is_not_shareable_goes_whole_to_a_request_that_it_can_serve(self):
        self.add(*dra_node("n1", 1, like_gpu={"memory": "40Gi"}), *dra_node("n2", 1))
        self.berth()
        self.assertEqual(self.given("first", memory("41Gi"))[0], "n2")
        self.assertEqual(self.given("second", memory("1Gi"))[0], "n1")
        self.assert_no_room("third", memory("1Gi"))

    def test_a_nic_is_shared_by_its_bandwidth(self):
        link = nic(0, capacity={"bandwidth": "100G"}, **SHAREABLE)
        self.add(node("n1"), resource_slice("n1", [link], NETWORK))
        self.berth()
        for name, amount in ("a", "60G"), ("b", "40G"):
            self.given(name, ask("nic", NETWORK, capacity={"bandwidth": amount}))
        self.assert_no_room("c", ask("nic", NETWORK, capacity={"bandwidth": "1"}))


class SharedClaims(Claims):
    def test_pods_share_a_claim_whose_devices_count_once_until_the_last_has_ended(self):
        ours = claim("ours", ask(count=4))
        pods = [pod(f"p{number}", cpu=20, **uses(ours)) for number in range(4)]
        self.add(*dra_node("n1"), *dra_node("n2", 3), ours, *pods)
        self.berth()
        placed, (waiting,) = self.await_split(pods, 3, "Unschedulable")
        self.assertEqual(self.given("rest", ask(count=4))[0], "n1")
        self.await_verdict(self.submit("next", ask(count=4)), "Unschedulable")
        self.finish(placed[0])
        self.assertEqual(self.await_bound(waiting), ["n1"])
        self.remove(*placed)
        eventually(lambda: len(consumers_in(self.read(ours))) == 1, "the others to be struck off")
        self.assert_unbound("next")
        self.remove(waiting)
        self.await_bound("next")

    def test_a_gang_that_shares_a_nodes_gpus_goes_where_all_of_it_fits(self):
        ours = claim("ours", ask(count=2))
        pods = gang("g", 3, cpu=20, **uses(ours))
        self.add(*dra_node("n1", 2, cpu=40), *dra_node("n2", 2), ours, *pods)
        self.berth()
        self.assertEqual(self.await_bound(*pods), ["n2"] * 3)

    def test_a_gang_shares_a_device_on_the_network_beside_gpus_of_each_members_own(self):
        fabric, eight = claim("fabric", ask("nic", NETWORK)), template("eight", ask(count=8))
        pods = gang("g", 2, **uses(fabric, eight))
        self.add(*dra_node("n1"), resource_slice("fabric", [nic(0)], NETWORK, allNodes=True),
                 fabric, eight, *pods)
        self.berth()
        self.await_verdicts(pods, "Unschedulable")
        self.assertFalse(any(map(results_in, self.devices.claims.things())))
        self.add(*dra_node("n2"))
        self.assertCountEqual(self.await_bound(*pods), ["n1", "n2"])

    def test_an_allocated_claim_holds_its_devices_without_a_pod_and_pins_one_that_comes(self):
        early = claim("early", ask(count=2))
        self.add(*dra_node("n1", 3), *dra_node("n2", 3), early)
        self.allocate(early, "n2", "gpu-0", "gpu-2")
        self.berth()
        self.assertEqual(self.given("three", ask(count=3))[0], "n1")
        self.assert_no_room("two", ask(count=2))
        self.assertEqual(self.await_bound(self.add(pod("late", **uses(early)))), ["n2"])
        self.assertEqual(self.devices_of("late"), ["gpu-0", "gpu-2"])
        self.assertEqual(self.given("one"), ("n2", "gpu-1"))


class Supply(Claims):
    def test_only_a_pools_newest_generation_is_used_and_only_when_it_is_whole(self):
        def part(number):
            return resource_slice("n1", [gpu("n1", 4 + number)], generation=2, part=number, parts=2)

        self.add(*dra_node("n1", 4), part(0))
        self.berth()
        self.await_verdict(self.submit("early"), "Unschedulable")
        self.add(part(1))
        self.await_bound("early")
        self.assertCountEqual([*self.devices_of("early"), self.given("next")[1]],
                              ["gpu-4", "gpu-5"])
        self.assert_no_room("last")

    def test_a_device_stays_booked_while_its_slice_goes_and_comes_back_reordered(self):
        host, first = dra_node("n1", 2)
        self.add(host, first)
        self.berth()
        self.given("holder", ask(**just("n1", 0)))
        self.remove(first)
        self.add(resource_slice("n1", [gpu("n1", minor) for minor in (2, 1, 0)], generation=2))
        self.assertEqual(self.given("next", ask(count=2)), ("n1", "gpu-1", "gpu-2"))
        self.assert_no_room("last")

    def test_a_device_that_berth_cannot_account_for_is_never_handed_out(self):
        counters = [{"name": "card", "counters": {"memory": {"value": "80Gi"}}}]
        odd = {"taint": {"taints": [{"key": "broken", "effect": "NoSchedule"}]},
               "counter": {"consumesCounters": [
                   {"counterSet": "card", "counters": counters[0]["counters"]}]},
               "binding": {"bindingConditions": ["Ready"], "bindingFailureConditions": ["Failed"]}}
        self.add(node("n1", gpus=0), resource_slice(
            "n1", [gpu("n1", minor, **fields) for minor, fields in enumerate([*odd.values(), {}])],
            nodeName="n1", sharedCounters=counters))
        self.berth()
        self.assertEqual(self.given("plain"), ("n1", "gpu-3"))
        for minor, word in enumerate(odd):
            self.await_verdict(self.submit(f"p{minor}", ask(**just("n1", minor))), saying=word)

    def test_a_selector_that_fails_refuses_only_its_own_pod(self):
        self.add(*dra_node("n1", nics=[0]))
        self.berth()
        self.await_verdict(self.submit("typo", ask(**where("colour == 'red'"))), "Refused",
                           "colour")
        # The class keeps it from the NIC, on which it would fail.
        self.given("sound", ask(**where("brand == 'Nvidia'")))

    def test_a_pod_waits_for_its_class_its_claim_and_its_template(self):
        later = [nvidia_class("later", "gpu"), claim("named"), template("stamped")]
        self.add(*dra_node("n1"), pod("named", **uses(later[1])), pod("stamped", **uses(later[2])))
        self.berth()
        self.await_verdict(self.submit("classy", ask(of="later")), "WaitingForDevices", "later")
        self.await_verdict("named", "WaitingForDevices", "named")
        self.await_verdict("stamped", "WaitingForDevices")
        self.add(*later)
        self.await_bound("classy", "named", "stamped")

    def test_a_claim_that_is_being_deleted_is_not_allocated(self):
        dying = claim("dying")
        dying["metadata"]["finalizers"] = ["example.com/linger"]
        self.add(*dra_node("n1"), dying, pod("p", **uses(dying)))
        self.api.insist("DELETE", self.path_of(dying))
        self.berth()
        self.await_verdict("p", "WaitingForDevices", "dying")
        self.remove(dying)
        self.add(dying)
        self.await_bound("p")
        self.assertIn("example.com/linger", self.read(dying)["metadata"]["finalizers"])

    def test_a_node_that_offers_its_gpus_in_two_ways_serves_one_at_a_time(self):
        self.add(node("n1"), dra_node("n1")[1], foreign("plugin", "n1", 1))
        self.berth()
        self.await_verdict(self.submit("claimant"), "Unschedulable")
        self.remove("plugin")
        self.await_bound("claimant")
        self.await_verdict(self.add(pod("plain")), "Unschedulable")
        self.remove("claimant")
        self.await_bound("plain")

    def test_gpus_serve_only_the_way_of_asking_that_their_node_offers(self):
        self.add(node("plugin", gpus=1), *dra_node("dra", 2))
        self.berth()
        self.await_verdict(self.add(pod("two", 2)), "Unschedulable")
        self.assertEqual(self.given("first", ask(count=2))[0], "dra")
        self.assert_no_room("second")


if __name__ == "__main__":
    main()
