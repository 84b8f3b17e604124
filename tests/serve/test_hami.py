"""Shares of GPUs on nodes that HAMi's device plugin runs. `plugin` also judges every bind."""

import random
from datetime import datetime, timezone
from itertools import chain, combinations, product

from features import HOST, LONG_AGO, Feature, foreign
from rig import GPU, eventually, gang, main, node, pod, throughout
from rig.fault_case import A_WHILE, ALONE
from rig.faults import answer, binds, lose_answer
from rig.hami import Share, card, hami_node, share, start_plugin, uuid_of
from rig.hami_rules import (ALLOCATED, LOCK, PHASE, TO_ALLOCATE, cards_of, containers_of, due,
                            faults_in_room, faults_in_slots, limits_of, marks_of)
from rig.objects import container
from rig.seed import LENGTH, SEED

HALF = share(memory=12288)


def on(name):
    return {"nodeSelector": {HOST: name}}


def given(where, devices, phase="success"):
    """The annotations that HAMi's own scheduler leaves."""
    return {"hami.io/vgpu-node": where, "hami.io/vgpu-time": "1800000000", PHASE: phase,
            "hami.io/bind-time": "1800000000", ALLOCATED: devices, TO_ALLOCATE: devices}


class Hami(Feature):
    def setUp(self):
        super().setUp()
        self.plugin = start_plugin(self)

    def serve(self, wanted):
        return self.plugin.await_served(self.add(wanted))

    def gpus_of(self, wanted):
        """Adds it, and returns their indexes."""
        return sorted(int(one.uuid.split("-")[-1]) for slot in self.serve(wanted) for one in slot)

    def assert_no_room(self, wanted):
        self.await_verdict(self.add(wanted), "Unschedulable")
        self.remove(wanted)

    def lock_for(self, name, since=None):
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        return {LOCK: f"{since or now},{self.space},{name}"}


class Shares(Hami):
    def test_shares_on_a_cordoned_gpu_take_no_other(self):
        self.add(hami_node("n1", 2, annotations={"hami.io/device-cordon": "GPU-n1-0"}),
                 pod("old", on="n1", resources=share(1000),
                     annotations=given("n1", "GPU-n1-0,NVIDIA,1000,0:;")))
        self.berth()
        self.assertEqual(self.gpus_of(pod("whole")), [1])

    def test_a_share_is_what_was_asked_with_hamis_defaults_in_either_form_of_node(self):
        self.add(hami_node("new", 4), hami_node("old", 4, old=True))
        self.berth()
        cases = [(share(), 24576, 100), (share(memory="3k"), 3000, 0),
                 (share(percent=25, cores=30), 6144, 30), (share(cores=40), 24576, 40)]
        for form in ("new", "old"):
            for i, (asked, memory, cores) in enumerate(cases):
                [[got]] = self.serve(pod(f"{form}-{i}", resources=asked, **on(form)))
                self.assertEqual(got[1:], (memory, cores))
        self.assertEqual(self.plugin.locks(), {})

    def test_a_gpu_is_full_when_its_memory_cores_or_slots_are(self):
        limits = {"memory": (HALF, share(memory=1)), "cores": (share(1, cores=50), share(1)),
                  "slots": (share(1), share(1))}
        self.add(hami_node("memory", 1), hami_node("cores", 1),
                 hami_node("slots", [card("slots", 0, count=2), card("slots", 1, mode="mig")]))
        self.berth()
        for name, (half, more) in limits.items():
            for i in range(2):
                self.serve(pod(f"{name}-{i}", resources=half, **on(name)))
            self.assert_no_room(pod(f"{name}-more", resources=more, **on(name)))

    def test_all_the_cores_need_an_empty_gpu_and_keep_it(self):
        self.add(hami_node("n1", 1))
        self.berth()
        self.serve(pod("small", resources=share(1)))
        self.assert_no_room(pod("whole"))
        self.await_verdict(self.add(pod("greedy", resources=share(1, cores=100))), "Unschedulable")
        self.finish("small")
        self.plugin.await_served("greedy")
        self.assert_no_room(pod("late", resources=share(1)))

    def test_of_three_halves_that_come_together_two_run(self):
        pods = [pod(f"p{i}", resources=HALF) for i in range(3)]
        self.add(hami_node("n1", 1), *pods)
        self.berth()
        running, [waiting] = self.await_split(pods, 2, "Unschedulable")
        self.remove(running[0])
        self.plugin.await_served(waiting)

    def test_shares_are_packed_so_that_whole_gpus_stay_free(self):
        self.add(hami_node("n1", 4))
        self.berth()
        used = {self.gpus_of(pod(f"p{i}", resources=share(percent=25)))[0] for i in range(4)}
        self.assertEqual(len(used), 1)
        self.assertEqual(len(self.gpus_of(pod("big", 3))), 3)

    def test_a_percentage_is_of_each_gpu_and_a_container_never_has_one_gpu_twice(self):
        self.add(hami_node("n1", [card("n1", 0), card("n1", 1, devmem=81920)]))
        self.berth()
        [slot] = self.serve(pod("p", 2, resources=share(percent=50)))
        self.assertCountEqual([one.memory for one in slot], [12288, 40960])
        self.assertEqual(self.gpus_of(pod("large", resources=share(30000))), [1])
        self.await_verdict(self.add(pod("three", 3, resources=share(1))))

    def test_every_container_has_its_slot_and_init_containers_only_from_2_9(self):
        def spec(where):
            return {"initContainers": [container("fetch")], **on(where), "containers": [
                container("log"), container("a", 1, resources=HALF),
                container("b", 1, resources=share(memory=1000))]}

        self.add(hami_node("new", 1), hami_node("old", 1, old=True))
        self.berth()
        for form, empty in (("new", [[], []]), ("old", [[]])):
            uuid = uuid_of(form, 0)
            self.assertEqual(self.serve(pod(form, **spec(form))),
                             [*empty, [Share(uuid, 12288, 0)], [Share(uuid, 1000, 0)]])

    def test_the_flag_for_hami_2_8_leaves_init_containers_out(self):
        self.plugin.init_slots = False
        self.add(hami_node("n1", 1))
        self.berth("--hami-init-slots=false")
        self.assertEqual(len(self.serve(pod("p", initContainers=[container("fetch")]))), 1)

    def test_an_init_container_hands_its_gpu_on_but_a_sidecar_does_not(self):
        self.add(hami_node("n1", 1), hami_node("old", 2, old=True))
        self.berth()
        early = [container("warm", 1)]
        self.assert_no_room(pod("sidecar", initContainers=[{**early[0], "restartPolicy": "Always"}],
                                **on("n1")))
        self.await_verdict(self.add(pod("too-old", initContainers=early, **on("old"))))
        uuid = uuid_of("n1", 0)
        self.assertEqual(self.serve(pod("p", resources=HALF, initContainers=early, **on("n1"))),
                         [[Share(uuid, 24576, 100)], [Share(uuid, 12288, 0)]])
        self.await_verdict(self.add(pod("next", resources=HALF, **on("n1"))), "Unschedulable")
        self.set_phase("p", "Running")
        self.plugin.await_served("next")

    def test_an_init_container_may_have_more_gpus_than_any_that_follows_it(self):
        warm, side = container("warm", 2), container("side", 1, restartPolicy="Always")
        cases = {"two": (2, [warm], [container("a", 1), container("b", 1)]),
                 "part": (2, [warm], [container("a", 1, resources=HALF)]),
                 "side": (3, [side, warm], [container("a", 1)])}
        self.add(*(hami_node(name, case[0]) for name, case in cases.items()))
        self.berth()
        for name, (_, early, later) in cases.items():
            with self.subTest(name):
                self.serve(pod(name, initContainers=early, containers=later, **on(name)))

    def test_annotations_choose_by_type_uuid_and_numa_node(self):
        cards = [card("n1", i, numa=i // 2, type="NVIDIA-Tesla T4" if i == 3 else "NVIDIA A10")
                 for i in range(4)]
        self.add(node("plain"), hami_node("n1", cards))
        self.berth()

        def wishing(name, gpus, wishes):
            return pod(name, gpus, resources=share(1), annotations={
                f"nvidia.com/{key}": value for key, value in wishes.items()})

        first = uuid_of("n1", 0)
        for i, (wishes, expected) in enumerate([
                ({"use-gputype": "t4,V100"}, [3]), ({"nouse-gputype": "T4"}, [0, 1, 2]),
                ({"use-gpuuuid": uuid_of("n1", 1)}, [1]),
                ({"nouse-gpuuuid": first, "numa-bind": "true"}, [2, 3])]):
            self.assertEqual(self.gpus_of(wishing(f"p{i}", len(expected), wishes)), expected)
        self.await_verdict(self.add(wishing("wide", 3, {"numa-bind": "true"})))
        self.await_verdict(self.add(wishing("other", 1, {"use-gputype": "H100"})))

    def test_unhealthy_and_cordoned_gpus_are_left_out_until_they_come_back(self):
        cordon = "hami.io/device-cordon"
        self.add(hami_node("n1", [card("n1", 0, health=False), card("n1", 1), card("n1", 2)],
                           annotations={cordon: uuid_of("n1", 1)}),
                 hami_node("gone", old=True, annotations={"hami.io/node-handshake": "Deleted_"}))
        self.berth()
        self.assertEqual(self.gpus_of(pod("a")), [2])
        self.await_verdict(self.add(pod("b")), "Unschedulable")
        self.change(node("n1"), metadata={"annotations": {cordon: None}})
        self.assertEqual(self.plugin.await_served("b")[0][0].uuid, uuid_of("n1", 1))

    def test_only_whole_gpus_go_to_a_node_of_the_plain_plugin(self):
        self.add(node("plain"))
        self.berth()
        self.await_verdict(self.add(pod("part", resources=HALF)))
        self.await_bound(self.add(pod("whole")))
        self.assertNotIn(ALLOCATED, marks_of(self.read("whole")))
        self.add(hami_node("n1", 1))
        self.plugin.await_served("part")

    def test_what_hami_cannot_give_is_refused_with_the_reason(self):
        causes = {"add nvidia.com/gpu": {"gpus": 0, "resources": HALF},
                  "without a unit": {"resources": share("12Gi")},
                  "vgpu-mode": {"annotations": {"nvidia.com/vgpu-mode": "mig"}},
                  "volcano.sh/vgpu-": {"gpus": 0, "resources": {"volcano.sh/vgpu-number": 1,
                                                                "volcano.sh/vgpu-memory": 3000}}}
        self.add(hami_node("n1", resources={"volcano.sh/vgpu-number": 80}),
                 *(pod(f"p{i}", **cause) for i, cause in enumerate(causes.values())))
        self.berth()
        for i, words in enumerate(causes):
            self.await_verdict(f"p{i}", "Refused", words)

    def test_use_is_rebuilt_from_every_schedulers_annotations_after_a_restart(self):
        theirs = given("n1", f"{uuid_of('n1', 0)},NVIDIA,20000,0:;")
        self.add(hami_node("n1", 2),
                 foreign("theirs", "n1", 1, resources=share(20000), annotations=theirs))
        first = self.berth(ALONE)
        self.assertEqual(self.gpus_of(pod("ours", resources=share(22000))), [1])
        first.kill()
        self.berth(ALONE)
        self.assert_no_room(pod("large", resources=share(4577)))
        self.assertEqual(self.gpus_of(pod("exact", resources=share(4576))), [0])


class Locks(Hami):
    def test_the_members_of_a_gang_on_one_node_bind_in_turn_and_keep_their_room(self):
        members = gang("g", 4, resources=HALF)
        self.add(hami_node("n1", 2), *members)
        with self.plugin.paused():
            self.berth()
            eventually(self.checker.binds, "the first bind")
            self.await_verdict(self.add(pod("late", resources=HALF)), "Unschedulable")
            throughout(A_WHILE, lambda: len(self.checker.binds()) == 1, "one bind")
        for member in members:
            self.plugin.await_served(member)

    def test_another_schedulers_lock_is_waited_for_by_gpu_pods_alone(self):
        self.add(pod("theirs", scheduler="hami-scheduler"),
                 hami_node("n1", annotations=self.lock_for("theirs")), pod("p"))
        self.berth()
        self.await_verdict("p", "WaitingForDevices")
        self.await_bound(self.add(pod("no-gpu", 0)))
        self.assertEqual(self.plugin.locks(), {"n1": "theirs"})
        self.change(node("n1"), metadata={"annotations": {LOCK: None}})
        self.plugin.await_served("p")

    def test_a_lock_is_taken_over_if_it_is_old_or_its_pod_will_not_come(self):
        locks = {"stale": self.lock_for("theirs", LONG_AGO), "orphaned": self.lock_for("gone"),
                 "bare": {LOCK: LONG_AGO}, "garbled": {LOCK: "soon"},
                 "crashed": self.lock_for("gated")}
        self.add(pod("theirs", scheduler="hami-scheduler"),
                 pod("gated", schedulingGates=[{"name": "wait"}]))
        for name, lock in locks.items():
            self.add(hami_node(name, annotations=lock), pod(name, **on(name)))
        self.berth()
        for name in locks:
            self.plugin.await_served(name)

    def test_a_lock_is_taken_over_if_its_pod_has_gone_to_another_node(self):
        self.add(hami_node("n1", annotations=self.lock_for("moved-on")), hami_node("n2"),
                 pod("moved-on", **on("n2")))
        self.berth()
        self.plugin.await_served("moved-on")
        self.plugin.await_served(self.add(pod("next", **on("n1"))))

    def test_a_lock_that_is_written_twice_in_one_second_can_still_be_removed(self):
        """The second write changes nothing, so the node gets no new version. The nodes are locked
        at moments apart, lest every second write fall in the next second."""
        proxy = self.new_proxy()
        self.berth(kubeconfig=proxy.kubeconfig)
        for name in "n1", "n2":
            proxy.on(f"^PATCH .*/nodes/{name}", lose_answer, times=1)
            refusal = proxy.on(binds(name), answer(403), times=1)
            self.add(hami_node(name), pod(name, **on(name)))
            eventually(lambda: refusal.hits, "a bind")
        for name in "n1", "n2":
            self.plugin.await_served(name)

    def test_the_lock_of_a_pod_that_goes_before_it_is_served_holds_nobody_up(self):
        self.add(hami_node("n1"))
        self.berth()
        with self.plugin.paused():
            self.await_bound(self.add(pod("first")))
            self.await_verdict(self.add(pod("second")), "WaitingForDevices")
            self.remove("first")
        self.plugin.await_served("second")

    def test_a_failed_bind_removes_the_lock_and_one_that_only_seemed_to_fail_does_not(self):
        proxy = self.new_proxy()
        proxy.on(binds("denied"), answer(403))
        proxy.on(binds("unheard"), lose_answer)
        self.add(hami_node("n1"))
        self.berth(kubeconfig=proxy.kubeconfig)
        with self.plugin.paused():
            self.await_bound(self.add(pod("unheard")))
            throughout(A_WHILE, lambda: self.plugin.locks() == {"n1": "unheard"}, "the lock")
        self.plugin.await_served("unheard")
        self.add(pod("denied"))

        def was_unlocked():
            locks = [marks_of(change.thing).get(LOCK) for change in self.checker.nodes.changes[:]]
            return any(was and was.endswith(",denied") and not now
                       for was, now in zip(locks, locks[1:]))

        eventually(was_unlocked, "the lock to be taken and removed")
        self.serve(pod("next"))


class Preemption(Hami):
    needs_priorities = True

    def test_only_the_shares_in_the_way_are_evicted(self):
        self.add(hami_node("n1", 2))
        self.start_kubelet()
        self.berth("--preempt", "--min-run-time", "0s")
        for name, gpu, rank in zip("abcd", (0, 0, 1, 1), ("low", "high", "low", "low")):
            self.serve(pod(name, resources=HALF, priorityClassName=rank,
                           annotations={"nvidia.com/use-gpuuuid": uuid_of("n1", gpu)}))
        self.assertEqual(self.gpus_of(pod("urgent", resources=share(20000),
                                          priorityClassName="high")), [1])
        self.assertEqual([name for name in "abcd" if self.is_leaving(name)], ["c", "d"])


class Churn(Hami):
    def random_pod(self, dice, name):
        def asking(part, **fields):
            memory = dice.choice([{"memory": 4000}, {"memory": 15000}, {"percent": 30},
                                  {"percent": 50}, {"percent": 100}, {}])
            return container(part, dice.choice([1, 1, 1, 2]), **fields, resources=share(
                **memory, cores=dice.choice([None, None, 0, 30, 70, 100])))

        early = dice.choice([[], [], [], [container("fetch")], [asking("warm")],
                             [asking("side", restartPolicy="Always")]])
        wishes = dice.choice([{}, {}, {"nvidia.com/numa-bind": "true"},
                              {"nvidia.com/nouse-gputype": "T4"}])
        return pod(name, annotations=wishes, initContainers=early,
                   containers=[asking(f"c{i}") for i in range(dice.choice([1, 1, 1, 2]))])

    def fits(self, waiting, on_node):
        """By trying every choice of GPUs for every container."""
        cards, name = cards_of(on_node), on_node["metadata"]["name"]
        others = [one for one in self.pods().values() if one["spec"].get("nodeName") == name]
        choices = [["".join("{},NVIDIA,{},{}:".format(uuid, *due(limits, cards[uuid]))
                            for uuid in uuids) + ";"
                    for uuids in combinations(cards, int(limits[GPU]))]
                   for limits in map(limits_of, containers_of(waiting))]
        for slots in product(*choices):
            tried = {**waiting, "metadata": {"annotations": {**marks_of(waiting),
                                                             ALLOCATED: "".join(slots)}}}
            if not any(chain(faults_in_slots(tried, on_node, True),
                             faults_in_room(tried, on_node, others))):
                return True
        return False

    def test_a_pod_waits_only_if_no_choice_of_gpus_fits_it(self):
        dice = random.Random(SEED)
        nodes = [self.add(hami_node(name, [card(name, i, numa=i // 2, **kind)
                                           for i, kind in enumerate(kinds)]))
                 for name, kinds in {"even": [{}] * 4, "oversold": [{"devcore": 200}] * 2,
                                     "mixed": [{"count": 2}, {"devmem": 81920},
                                               {"type": "Tesla T4", "devmem": 15360}]}.items()]
        berth, running = self.berth(ALONE), []
        for step in range(20 * LENGTH):
            name = f"p{step}"
            self.add(self.random_pod(dice, name))
            eventually(lambda: self.verdict_of(name) or self.node_of(name), "a decision")
            if self.node_of(name):
                self.plugin.await_served(name)
                self.set_phase(name, dice.choice(["Pending", "Running"]))
                running.append(name)
                continue
            waiting = self.read(name)
            # berth lends an init container's GPUs to just one of the later containers.
            if containers_of(waiting)[0]["name"] != "warm":
                self.assertFalse(any(self.fits(waiting, one) for one in nodes),
                                 list(map(limits_of, containers_of(waiting))))
            self.remove(name)
            if running:
                self.remove(running.pop(dice.randrange(len(running))))
            if dice.random() < 0.1:
                berth.kill()
                berth = self.berth(ALONE)


class Judge(Hami):
    def test_the_plugin_sees_each_kind_of_breach(self):
        def bind(name, devices, lock=True, gpus=1, resources=HALF):
            self.add(pod(name, gpus, resources=resources, annotations=given(
                "n1", devices.replace("GPU", uuid_of("n1", 0) + ",NVIDIA"), "allocating")))
            if lock:
                self.change(node("n1"), metadata={"annotations": self.lock_for(name)})
            self.bind(name, "n1")
            return name

        self.add(hami_node("n1", 1))
        self.plugin.await_served(bind("sound", "GPU,12288,0:;"))
        self.assertEqual(self.plugin.breaches(), [])
        with self.plugin.paused():
            names = [bind("unlocked", "GPU,12288,0:;", lock=False), bind("slots", ";GPU,1,0:;"),
                     bind("twice", "GPU,1,0:GPU,1,0:;", gpus=2),
                     bind("greedy", "GPU,1,100:;", resources=share(1, cores=100))]
            found = "\n".join(self.plugin.breaches())
        for words in ("the lock was None", "2 slots for 1", "for 2 GPUs", "had [1, 0]", "devmem",
                      "all its cores", "still in flight", "taken from slots"):
            self.assertIn(words, found)
        self.plugin.excused.update(names)


if __name__ == "__main__":
    main()
