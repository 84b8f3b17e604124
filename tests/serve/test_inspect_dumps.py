"""berth inspect on files. None of this needs a control plane."""

import gzip
import json
import tempfile
import unittest
from pathlib import Path

import yaml

from inspecting import inspect, listed, owned, refusal, scattered, summary
from rig import gang, main, node, pod
from rig.devices import CLASSES, NVIDIA, claim, dra_node, only_node, uses
from rig.hami import hami_node, share, uuid_of
from rig.objects import GPU, resource

ZONE = "topology.kubernetes.io/zone"


class Dumps(unittest.TestCase):
    def setUp(self):
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "dump"

    def saved(self, content):
        if isinstance(content, list):
            content = json.dumps(listed(content), indent=4)
        self.file.write_bytes(content.encode() if isinstance(content, str) else content)
        return "--cluster", self.file

    def found(self, content, *flags):
        return json.loads(inspect(*self.saved(content), "--json", *flags))

    def only_wait(self, things):
        [wait] = self.found(things)["waiting"]
        return wait

    def test_scattered_gpus_are_explained_and_gathered(self):
        found = self.found(scattered())
        self.assertEqual(summary(found), (24, 4, 0))
        self.assertEqual([(size["gpus"], size["could_start"]) for size in found["sizes"]],
                         [(1, 4), (2, 1), (4, 0), (8, 0)])
        [wait], [plan] = found["waiting"], found["plans"]
        self.assertEqual((wait["state"], wait["reason"]), ("no_room", "3 nodes short of GPU"))
        self.assertEqual((plan["starts"], len(plan["moves"])), ("default/big", 2))
        text = inspect(*self.saved(scattered()), "--goal", "90%")
        for words in ("4 of 24 GPUs are free", "███████· n1", "██████·· n2", "not opted in",
                      "2 GPUs short of the goal of 90%", "would make it 100%"):
            self.assertIn(words, " ".join(text.split()))

    def test_every_form_of_a_dump_gives_the_same(self):
        things = scattered()
        things[-1]["metadata"]["annotations"]["note"] = '}\n{"a": "\\"},\n é😀' * 40_000
        # YAML has an alias for it.
        things[1]["status"] = things[0]["status"]
        expected = self.found(things)
        pretty = json.dumps(listed(things), indent=4, ensure_ascii=False)
        nodes, pods = things[:3], things[3:]
        bare = [[{key: value for key, value in thing.items() if key not in ("kind", "apiVersion")}
                 for thing in some] for some in (nodes, pods)]
        as_yaml = yaml.dump(listed(things), Dumper=yaml.CSafeDumper)
        self.assertTrue("*id" in as_yaml)
        forms = {
            "compact": json.dumps(listed(things), separators=(",", ":")),
            "kind last": json.dumps(listed([dict(reversed(it.items())) for it in things]),
                                    indent=0),
            "an array": json.dumps(things),
            "one a line": "\n".join(map(json.dumps, things)),
            "two lists": json.dumps(listed(nodes)) + json.dumps(listed(pods)),
            "the server's lists": json.dumps([
                {"kind": "NodeList", "apiVersion": "v1", "items": bare[0]},
                {"apiVersion": "v1", "items": bare[1], "kind": "PodList"}]),
            "twice": pretty + pretty,
            "a prompt": "$ kubectl get nodes,pods -A -o json\n[warn] old\n" + pretty,
            "gzip": gzip.compress(pretty.encode()),
            "BOM and CRLF": pretty.replace("\n", "\r\n").encode("utf-8-sig"),
            "PowerShell": pretty.replace("\n", "\r\n").encode("utf-16"),
            "YAML": as_yaml,
            "True unquoted": as_yaml.replace("'True'", "True").replace(": true", ": TRUE"),
            "kinds in lower case": pretty.replace('"Pod"', '"pod"'),
            "YAML in UTF-16": b"\xfe\xff" + as_yaml.encode("utf-16-be"),
            "YAML documents": yaml.dump_all([*things, None], Dumper=yaml.CSafeDumper)}
        for name, content in forms.items():
            with self.subTest(name):
                self.assertEqual(self.found(content), expected)
        for name in ("-", "/dev/stdin"):
            piped = inspect("--cluster", name, "--json", input=pretty)
            self.assertEqual(json.loads(piped), expected)

    def test_bad_dumps_are_refused_with_their_line(self):
        pretty = json.dumps(listed(scattered()), indent=4)
        laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
        cases = {
            "": "is empty",
            pretty[:len(pretty) // 2]: r"dump:\d+: the JSON is cut short",
            pretty.replace('"spec": {', '"spec" {', 1): "dump:4: .* not valid JSON",
            pretty + "\nerror: lost": "error: lost.* is not a Kubernetes object",
            json.dumps(listed([pod("a")])): "no nodes; make it with: kubectl get",
            '{"apiVersion": "v1", "items": [' + '{"a":' * 4_000_000: "limit of 16 MiB",
            "apiVersion: v1\nitems:\n- a: [\n- b": r"dump:4: not valid YAML",
            "apiVersion: v1\nitems: " + "[" * 10_000: "nested over 64",
            "apiVersion: &a0 v1\n" + laughs: "over the limit of 16 MiB",
            f"apiVersion: v1\nitems:\n- &a {{a: {'b' * 2**20}}}\n" + "- *a\n" * 99: "over 64 MiB"}
        for content, words in cases.items():
            with self.subTest(words):
                self.assertRegex(refusal(*self.saved(content)), words)

    def test_bad_flags_are_named(self):
        for flags in (["--goal", "0"], ["--goal", "most"], ["--pool", "a in b"],
                      ["--kubeconfig", "x"], ["--report", self.file]):
            self.assertIn(flags[0], refusal(*self.saved(scattered()), *flags))
        self.assertIn("--pool", refusal("--cluster", "4x8", "--pool", "a=b"))
        self.assertIn("no such file", refusal("--cluster", "missing.json"))

    def test_a_cluster_file_is_an_idle_cluster(self):
        nodes = "name,gpus\na,8\nb,4\nc,0\n"
        self.assertEqual(summary(self.found(nodes)), (12, 12, 2))
        self.assertEqual(summary(json.loads(inspect("--cluster", "-", "--json", input=nodes))),
                         (12, 12, 2))
        lines = inspect("--cluster", "5000x8").splitlines()
        self.assertLess(len(lines), 25)
        self.assertLessEqual(max(map(len, lines)), 100)

    def test_only_pods_that_hold_gpus_in_the_pool_count(self):
        ended, leaving = pod("ended", gpus=8, on="a"), pod("leaving", gpus=2, on="a")
        ended["status"] = {"phase": "Succeeded"}
        leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
        things = [node("a", labels={"pool": "x"}), node("b", gpus=2), ended, leaving,
                  node("c", gpus=0, resources={"amd.com/gpu": 4}), pod("lost", on="gone"),
                  pod("over", on="b", gpus=2), pod("again", on="b", gpus=2)]
        self.assertEqual(summary(self.found(things)), (10, 6, 0))
        self.assertEqual(summary(self.found(things, "--pool", "pool=x")), (8, 6, 0))
        self.assertEqual(summary(self.found(things, "--gpu-resource", "amd.com/gpu")), (4, 4, 1))

    def test_nothing_is_left_out_in_silence(self):
        notes = self.found([node("a"), pod("p", gpus="many", on="a"), pod("q", on="gone"),
                            {**pod("r", on="a"), "kind": "Pods"}])["notes"]
        self.assertRegex(" ".join(notes), '1 pod on nodes that.*default/p: spec.*"v1 Pods"')

    def test_each_pod_keeps_to_the_zone_of_its_own_volume(self):
        def with_disk(name, zone):
            done = {"pv.kubernetes.io/bind-completed": "yes"}
            return [resource("v1", "PersistentVolume", name, {ZONE: zone}),
                    resource("v1", "PersistentVolumeClaim", name, None, done, "default",
                             spec={"volumeName": name}),
                    pod(name, volumes=[{"persistentVolumeClaim": {"claimName": name}}])]

        found = self.found([node("n", labels={ZONE: "a"}), *with_disk("p", "a"),
                            *with_disk("q", "b"), *with_disk("r", "a")])
        self.assertEqual([wait["state"] for wait in found["waiting"]],
                         ["has_room", "never", "has_room"])

    def test_gpus_that_are_counted_otherwise_are_pointed_out(self):
        self.assertIn("--gpu-resource amd.com/gpu", inspect(*self.saved(
            [node("a", gpus=0, resources={"amd.com/gpu": 4}), pod("p", gpus=0, on="a")])))
        self.assertIn("time slices", inspect(*self.saved(
            [node("a", labels={f"{GPU}.replicas": "4"}), pod("p", on="a")])))

    def test_what_strands_a_gpu_is_named(self):
        def taint(key):
            return [{"key": key, "effect": "NoSchedule"}]

        unready = node("unready", gpus=1)
        unready["status"]["conditions"][0]["status"] = "Unknown"
        found = self.found([
            node("cordoned", gpus=1, unschedulable=True), unready,
            node("broken", gpus=1, taints=taint("xid")), node("usual", gpus=1, taints=taint(GPU)),
            node("team", gpus=2, taints=taint("team")), node("slots", resources={"pods": 1}),
            node("cpu", gpus=4, cpu=3), node("memory", gpus=2, memory="1Gi"),
            pod("a", cpu=4, memory="8Gi", on="team",
                tolerations=[{"key": "team", "operator": "Exists"}])])
        self.assertEqual(found["gpus_usable"], 3)
        self.assertEqual(found["sizes"][0]["gpus_stranded"], {
            "scattered": 0, "shared": 0, "closed": 3, "cpu": 4, "memory": 2, "pods": 7})
        self.assertEqual({it["name"]: it["closed"] for it in found["nodes"] if "closed" in it}, {
            "cordoned": "cordoned", "unready": "not ready", "broken": "tainted xid:NoSchedule"})

    def test_each_kind_of_wait_is_told_apart(self):
        told = pod("told")
        told["status"] = {"conditions": [
            {"type": "PodScheduled", "status": "False", "message": "over quota"}]}
        wait = self.only_wait([node("a"), told])
        self.assertEqual((wait["state"], wait["scheduler_says"]), ("has_room", "over quota"))
        for pods, state, words in (
                ([pod("p", nodeSelector={"zone": "b"})], "never", "lacks the label zone=b"),
                ([pod("p", schedulingGates=[{"name": "kueue"}])], "held", "gate kueue"),
                (gang("g", 3, count=2), "held", "3"),
                (gang("g", 3, gpus=4), "never", "room for 2 of 3 workers"),
                ([pod("p", annotations={"pod-group-name": "kai"})], "held", "cannot judge")):
            wait = self.only_wait([node("a"), *pods])
            self.assertEqual(wait["state"], state)
            self.assertIn(words, wait["reason"])

    def test_what_a_dump_lacks_is_not_taken_to_be_missing(self):
        volume = {"name": "v", "persistentVolumeClaim": {"claimName": "data"}}
        member = {"annotations": {"scheduling.k8s.io/group-name": "g"}, "volumes": [volume]}
        things = [node("a"), pod("p", **member), pod("q", **member)]
        found = self.found(things)
        self.assertEqual([(wait["job"], wait["gpus"], wait["state"]) for wait in found["waiting"]],
                         [("default/g", 2, "has_room")])
        self.assertRegex(" ".join(found["notes"]), "podgroups.*persistentvolumeclaims")
        group = resource("scheduling.volcano.sh/v1beta1", "PodGroup", "g", namespace="default",
                         spec={"minMember": 3})
        self.assertEqual(self.only_wait([*things, group])["state"], "held")

    def test_moves_keep_to_consent_budgets_and_rules(self):
        def moves(*things):
            found = self.found([node("a", labels={"zone": "a"}), node("b"), pod("big", gpus=8),
                                *things])
            return [(move["job"], move["opted_in"], move["comes_back"])
                    for plan in found["plans"] for move in plan["moves"]]

        willing = owned(pod("w", gpus=2, on="a", labels={"berth/movable": "true"}))
        other, bare = owned(pod("o", on="b")), pod("bare", on="b")
        budget = resource("policy/v1", "PodDisruptionBudget", "none", namespace="default",
                          spec={"selector": {"matchLabels": {"berth/movable": "true"}}})
        pinned = owned(pod("p", on="a", nodeSelector={"zone": "a"}))
        self.assertEqual(moves(willing, other), [("default/w", True, True)])
        self.assertEqual(moves(willing, other, budget), [("default/o", False, True)])
        self.assertEqual(moves(pinned, bare), [("default/bare", False, False)])
        self.assertEqual(moves(pinned, owned(bare, "DaemonSet")), [])

    def test_claims_and_shares_count(self):
        def allocated(name, on):
            result = {"request": "gpu", "driver": NVIDIA, "pool": on, "device": "gpu-3"}
            return {**claim(name, namespace="default"), "status": {"allocation": {
                "devices": {"results": [result]}, "nodeSelector": only_node(on)}}}

        used, loose = allocated("used", "a"), allocated("loose", "b")
        things = [*dra_node("a"), *dra_node("b"), *dra_node("c"), pod("p", on="a", **uses(used))]
        self.assertEqual(summary(self.found([*things, *CLASSES, used, loose])), (24, 22, 1))
        self.assertIn("resourceclaims", self.found(things)["notes"][0])

        given = {"hami.io/vgpu-devices-allocated": f"{uuid_of('h', 1)},NVIDIA,6144,25:;"}
        found = self.found([hami_node("h", gpus=2), node("plain", gpus=1),
                            pod("s", on="h", resources=share(memory=6144), annotations=given)])
        self.assertEqual(summary(found), (3, 2.75, 1))
        self.assertEqual([(size["gpus"], size["could_start"], size["gpus_stranded"]["shared"])
                          for size in found["sizes"][:2]], [(0.25, 7, 0), (1, 2, 0.75)])

    def test_each_scheduler_gets_its_own_remedy(self):
        def remedies(scheduler, spread=True):
            things = [node(f"n{n}") for n in range(4)] + [
                pod(f"p{n}", on=f"n{n % 4 * spread}", scheduler=scheduler) for n in range(8)]
            return [one["configuration"] for one in self.found(things)["spreading"]]

        self.assertIn("MostAllocated", remedies("default-scheduler")[0])
        self.assertEqual(remedies("default-scheduler", spread=False), [])
        [plugin] = yaml.safe_load(remedies("volcano")[0])
        self.assertEqual(plugin["arguments"]["binpack.resources"], GPU)
        self.assertEqual(remedies('x"\nextenders: []'), [""])

    def test_users_text_stays_text(self):
        evil = "</script>\x1b[2J\x9b\n<img src=x>"
        told = pod(evil + "p", gpus=9)
        told["status"] = {"conditions": [
            {"type": "PodScheduled", "status": "False", "message": evil}]}
        flags = self.saved([node(evil, labels={f"{GPU}.product": evil}), told,
                            node("b", taints=[{"key": evil, "effect": "NoSchedule"}])])
        page = self.file.with_suffix(".html")
        for text in (inspect(*flags, "--report", page), inspect(*flags, "--json")):
            self.assertIn("</script>", text)
            self.assertNotRegex(text, "[\x1b\x9b]|\n<img")
        self.assertNotIn("<img", page.read_text())


if __name__ == "__main__":
    main()
