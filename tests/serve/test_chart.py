"""What deploy/ makes, and that berth needs all of the rights that it is given and no more."""

import contextlib
import os
import re
import subprocess
import unittest

from chart import CHART, HelmError, Release, arguments, helm, only, pod_template, render
from rig import PROGRAM, ROOT, Case, eventually, gang, main, node, pod, resource
from rig.devices import CLASSES, NVIDIA, claim, dra_node, opaque, uses
from rig.hami import hami_node, share, start_plugin
from rig.proxy import Proxy

VOLCANO = "scheduling.volcano.sh"
QUEUE_FILE = "queues:\n  - name: research # preemption: none\n"
EVERY_VALUE = {
    "image": {"repository": "team/berth", "tag": "1", "pullSecrets": ["pull"]},
    "pool": {"selector": "pool in (a, b),!spot"}, "schedulerNames": ["berth", "volcano"],
    "gpuResource": "amd.com/gpu", "tiers": ["rack", "row"], "policy": "binpack", "order": "fifo",
    "queueFile": QUEUE_FILE, "preempt": True, "minRunTime": 0, "ownQueues": ["research"],
    "ownNamespaces": ["*"], "gangTimeout": "2m", "bindTimeout": 20, "leaseDuration": "20s",
    "hami": {"enabled": True, "initSlots": False}, "defrag": True, "moveBudget": "10%",
    "freeNodes": 2, "logLevel": "debug", "replicas": 3,
    "priorityClassName": "system-cluster-critical",
    "nodeSelector": {"role": "system"}, "tolerations": [{"operator": "Exists"}],
    "podAnnotations": {"prometheus.io/scrape": "true"}}
DRY_RUN = {"dryRun": True, "schedulerNames": ["*"]}

# No request names it. Servers from 1.36 on check it beside a write of a claim's status.
IMPLIED = {(verb, "resource.k8s.io", "resourceclaims/status"):
           (verb, "resource.k8s.io", "resourceclaims/binding") for verb in ("patch", "update")}


def granted(things):
    """Each right as (verb, group, resource)."""
    return {(verb, group, kind) for thing in things for rule in thing.get("rules", [])
            for verb in rule["verbs"] for group in rule["apiGroups"] for kind in rule["resources"]}


def right_used_by(request):
    group, kind, name, part = re.fullmatch(
        r"/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/[^/]+)?/([^/]+)(/[^/]+)?(/[^/]+)?",
        request.path.split("?")[0]).groups("")
    reading = "watch" if request.is_watch else "get" if name else "list"
    verb = {"GET": reading, "POST": "create", "PUT": "update"}.get(request.method, request.method)
    return verb.lower(), group, kind + part


class Rendering(unittest.TestCase):
    def test_lint_finds_nothing(self):
        for values in ({}, EVERY_VALUE, DRY_RUN):
            helm("lint", "--strict", CHART, values=values)

    def test_it_refuses_what_is_unsafe_or_cannot_work(self):
        for values, saying in (({"pool": {}}, "choose the nodes that berth may use"),
                               ({"pool": {"selector": " "}}, "choose the nodes that berth may use"),
                               ({"pool": {"selector": "a", "allNodes": True}}, "keep one"),
                               ({"image": {}}, "set image.repository"),
                               ({"schedulerNames": ["*"]}, "set dryRun=true"),
                               ({**DRY_RUN, "preempt": True}, "evicts nothing"),
                               ({**DRY_RUN, "defrag": True}, "evicts nothing"),
                               ({"freeNodes": 1}, "nothing without defrag"),
                               ({"moveBudget": "5%"}, "nothing without defrag"),
                               ({"minRunTime": 0}, "does nothing without preempt"),
                               ({"schedulerNames": []}, "schedulerNames"),
                               ({"dryRun": "false"}, "dryRun"),
                               ({"dryrun": True}, "dryrun")):
            with self.subTest(values), self.assertRaisesRegex(HelmError, saying):
                render(values)

    def test_rights_follow_the_values(self):
        def reading(group, kind):
            return {("list", group, kind), ("watch", group, kind)}

        plain = granted(render())
        budgets, queues = reading("policy", "poddisruptionbudgets"), reading(VOLCANO, "queues")
        phases = {("patch", VOLCANO, "podgroups")}
        for values, more, fewer in (
                ({"preempt": True}, budgets, set()),
                ({"defrag": True}, budgets, set()),
                ({"hami": {"enabled": True}}, {("patch", "", "nodes")}, set()),
                ({"queueFile": QUEUE_FILE}, set(), queues),
                ({"queueFile": "Preemption: {priority: true}"}, budgets, queues),
                ({"tiers": ["rack"]}, set(), reading("topology.volcano.sh", "hypernodes")),
                ({"ownQueues": ["a"]}, phases, set()),
                ({"ownNamespaces": ["a"]}, phases, set())):
            rights = granted(render(values))
            self.assertEqual((rights - plain, plain - rights), (more, fewer), values)

    def test_two_replicas_keep_apart_and_a_dry_run_has_one(self):
        things = render()
        template = pod_template(things)
        self.assertEqual(only(things, "Deployment")["spec"]["replicas"], 2)
        [apart] = template["spec"]["affinity"]["podAntiAffinity"][
            "requiredDuringSchedulingIgnoredDuringExecution"]
        for labels in (apart["labelSelector"]["matchLabels"],
                       only(things, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
                       only(things, "Service")["spec"]["selector"]):
            self.assertLessEqual(labels.items(), template["metadata"]["labels"].items())
        [container] = template["spec"]["containers"]
        self.assertIn(f"--listen=:{container['ports'][0]['containerPort']}", arguments(things))
        self.assertTrue(container["securityContext"]["readOnlyRootFilesystem"])

        dry = render({**DRY_RUN, "ownQueues": ["*"], "hami": {"enabled": True}})
        self.assertEqual(only(dry, "Deployment")["spec"]["replicas"], 1)
        self.assertEqual({verb for verb, _, _ in granted(dry)}, {"list", "watch"})

    def test_values_stay_text(self):
        odd = "a\"b' #c: {{ .Values }} $(HOME) $$ \\n é\t\r\n---\nkind: Secret\n"
        things = render({"pool": {"selector": odd}, "policy": "--preempt", "queueFile": odd,
                         "image": {"repository": odd, "tag": "1.10"}, "priorityClassName": odd,
                         "podAnnotations": {"a": odd}, "nodeSelector": {"b": "true"}},
                        name="123", space="456")
        template = pod_template(things)
        [container] = template["spec"]["containers"]
        self.assertLessEqual({"--pool=" + odd, "--policy=--preempt"}, set(arguments(things)))
        self.assertNotIn("$(", "".join(container["args"]).replace("$$", ""))
        self.assertEqual(container["image"], odd + ":1.10")
        self.assertEqual(template["spec"]["priorityClassName"], odd)
        self.assertEqual(template["spec"]["nodeSelector"], {"b": "true"})
        self.assertEqual(template["metadata"]["annotations"]["a"], odd)
        self.assertEqual(template["metadata"]["labels"]["app.kubernetes.io/instance"], "123")
        self.assertEqual(only(things, "ConfigMap")["data"], {"queues.yaml": odd})
        self.assertEqual(only(things, "Service")["metadata"]["namespace"], "456")

    def test_a_changed_queue_file_restarts_the_pods(self):
        self.assertNotEqual(*(pod_template(render({"queueFile": QUEUE_FILE + more}))
                              for more in ("", "  - name: other\n")))


class Image(unittest.TestCase):
    """No container runtime is at hand, so the image itself is not built."""

    def output(self, *words):
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    def test_the_chart_asks_for_this_version(self):
        [container] = pod_template(render())["spec"]["containers"]
        self.assertEqual(container["image"], ":".join(self.output(PROGRAM, "--version").split()))

    def test_its_packages_hold_every_library_that_the_programs_name(self):
        listed = (ROOT / "deploy/Dockerfile").read_text().split("apt-get install")[1].split("&&")[0]
        # The base image has the first two.
        packages = ["libc6", "libgcc-s1", *re.findall(r"\s(\w\S+)", listed)]
        there = set(map(os.path.basename, self.output("dpkg", "--listfiles", *packages).split()))
        headers = self.output("readelf", "--dynamic", PROGRAM, PROGRAM.with_name("berth-live"))
        needed = set(re.findall(r"\(NEEDED\).*\[(?!libasan|libubsan)(.*)\]", headers))
        self.assertIn("libcurl.so.4", needed)
        self.assertEqual(needed - there, set())


class Installed(Case):
    def test_helm_installs_upgrades_and_removes_it(self):
        def run(*words, **values):
            helm(*words, "--namespace", self.space, kubeconfig=self.plane.kubeconfig, **values)

        things = render(EVERY_VALUE, space=self.space)
        self.addCleanup(self.remove, *things)
        run("install", "berth", CHART, values=DRY_RUN)
        self.assertIsNone(self.read(only(things, "Role")))
        run("upgrade", "berth", CHART, values=EVERY_VALUE)
        self.assertTrue(all(map(self.read, things)))
        run("uninstall", "berth")
        self.assertFalse(any(map(self.read, things)))

    def test_the_pod_is_restricted_and_berth_takes_every_value(self):
        release = Release(self, EVERY_VALUE)
        self.assertLessEqual(
            {"--defrag", "--move-budget=10%", "--free-nodes=2", "--hami-init-slots=false"},
            set(release.flags))
        pods = f"/api/v1/namespaces/{release.space}/pods?dryRun=All&fieldValidation=Strict"
        made = pod_template(release.things)
        made["metadata"]["name"] = "berth"
        self.api.create(pods, made)
        del made["spec"]["securityContext"]
        self.assertIn("violates PodSecurity", self.api.ask("POST", pods, made)[1]["message"])

        berth = self.berth(*release.flags, kubeconfig=release.kubeconfig)
        self.add(node("spot", resources={"amd.com/gpu": 8}, labels={"pool": "a", "spot": "yes"}),
                 node("firm", resources={"amd.com/gpu": 8}, labels={"pool": "b"}),
                 pod("a", 0, resources={"amd.com/gpu": 8}, scheduler="volcano",
                     annotations={"berth/queue": "research"}))
        self.assertEqual(self.await_bound("a"), ["firm"])
        for probe in ("livenessProbe", "readinessProbe"):
            self.assertEqual(berth.http(made["spec"]["containers"][0][probe]["httpGet"]["path"]),
                             (200, "ok\n"))

    def test_it_may_do_nothing_else(self):
        release = Release(self, {"preempt": True, "ownQueues": ["*"]})
        own = f"/api/v1/namespaces/{release.space}"
        leases = "/apis/coordination.k8s.io/v1/namespaces/{}/leases".format
        victim = self.path_of(self.add(pod("victim")))
        for method, path in (("GET", "/api/v1/secrets"), ("GET", f"{own}/secrets/a"),
                             ("GET", f"{own}/configmaps"), ("PUT", f"{own}/configmaps/other"),
                             ("PUT", leases(release.space) + "/other"),
                             ("DELETE", leases(release.space) + "/berth"),
                             ("PUT", leases(self.space) + "/berth"), ("POST", leases(self.space)),
                             ("DELETE", victim), ("PATCH", victim), ("GET", victim + "/log"),
                             ("POST", f"{own}/pods"), ("PATCH", "/api/v1/nodes/n1")):
            body = None if method == "GET" else {}
            self.assertEqual(release.api.ask(method, path, body)[0], 403, f"{method} {path}")
        self.assertEqual(release.api.ask("GET", victim)[0], 200)


class Rights(Case):
    """A proxy that signs as the ServiceAccount shows just what berth asks for."""

    needs_crds = True

    def install(self, values):
        self.release = Release(self, values)
        self.proxy = self.enterContext(contextlib.closing(Proxy(self.release.api, self.folder)))

    def start(self):
        return self.berth(*self.release.flags, kubeconfig=self.proxy.kubeconfig)

    def assert_rights_fit(self, *berths):
        self.assertEqual([asked for asked in self.proxy.requests if asked.status == 403], [])
        for berth in berths:
            self.assertNotRegex("".join(berth.lines), r"(?i)forbidden")
        used = set(map(right_used_by, self.proxy.requests))
        self.assertEqual(used | {IMPLIED[right] for right in used & IMPLIED.keys()},
                         granted(self.release.things))

    def test_a_scheduler_uses_each(self):
        self.install({"preempt": True, "minRunTime": 0, "bindTimeout": 1,
                      "ownNamespaces": [self.space], "hami": {"enabled": True}})
        self.start_kubelet()
        self.add(node("n1"), node("n2"))
        first = self.start()
        # Its first bind gets no answer.
        self.proxy.on("/lone/binding", lambda request: None, times=1)
        self.await_bound(self.add(pod("lone")))
        self.start_a_volcano_job()
        self.await_bound(*self.add_many(gang("train", 2, gpus=2)))
        first.stop()

        second = self.start()
        second.await_message("restored lessons")
        self.start_a_pod_with_volumes()
        self.add(resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10))
        urgent = gang("urgent", 2, gpus=8, priorityClassName="urgent")
        self.add(*urgent)
        self.await_bound(*urgent)
        self.start_pods_with_devices()
        self.add(pod("late", 2))
        self.await_verdict("late")
        eventually(lambda: self.events_of("late"), "an event")
        second.stop()
        self.assert_rights_fit(first, second)

    def start_a_volcano_job(self):
        group = self.add(resource(VOLCANO + "/v1beta1", "PodGroup", "job", spec={"minMember": 1}))
        eventually(lambda: self.read(group).get("status", {}).get("phase") == "Inqueue", "Inqueue")
        self.await_bound(self.add(pod("job", annotations={"scheduling.k8s.io/group-name": "job"})))

    def start_pods_with_devices(self):
        plugin = start_plugin(self)
        # Its parameters are sent with spaces, so it is written in protobuf.
        gpu = claim("gpu", config=[opaque({"a": 1})])
        self.add(*CLASSES, *dra_node("dra"), hami_node("hami", 1), gpu,
                 pod("claimant", **uses(gpu)), pod("sharer", resources=share(percent=50)))
        self.await_bound("claimant")
        theirs = self.add(claim("theirs"))
        result = {"request": "gpu", "driver": NVIDIA, "pool": "dra", "device": "gpu-7"}
        devices = {"results": [result], "config": [opaque({"a": 1}, source="FromClaim")]}
        self.api.insist("PUT", self.path_of(theirs) + "/status",
                        {**theirs, "status": {"allocation": {"devices": devices}}})
        self.await_bound(self.add(pod("joiner", **uses(theirs))))
        plugin.await_served("sharer")

    def start_a_pod_with_volumes(self):
        """One claim takes the volume that there is, and the other has one made."""
        size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]

        def volume(name):
            return self.add(resource("v1", "PersistentVolume", name, spec={
                "storageClassName": name, "capacity": size, "accessModes": modes,
                "hostPath": {"path": "/data"}}))

        claims = {}
        for name, maker in (("kept", "kubernetes.io/no-provisioner"), ("made", "example.com/disk")):
            claims[name] = self.add(
                resource("storage.k8s.io/v1", "StorageClass", name, provisioner=maker,
                         volumeBindingMode="WaitForFirstConsumer"),
                resource("v1", "PersistentVolumeClaim", name, spec={
                    "storageClassName": name, "accessModes": modes,
                    "resources": {"requests": size}}))
        kept = volume("kept")
        self.api.patch(self.path_of(kept) + "/status", {"status": {"phase": "Available"}})
        self.add(pod("stateful", volumes=[
            {"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]))
        eventually(lambda: "claimRef" in self.read(kept)["spec"]
                   and "selected-node" in str(self.read(claims["made"])), "both writes")
        volume("made")
        for name, made in claims.items():
            self.api.patch(self.path_of(made), {
                "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                "spec": {"volumeName": name}})
            self.api.patch(self.path_of(made) + "/status", {"status": {"phase": "Bound"}})
        self.await_bound("stateful")

    def test_a_dry_run_uses_each(self):
        self.install(DRY_RUN)
        self.add(node("n1"))
        berth = self.start()
        self.bind(self.add(pod("theirs", scheduler="default-scheduler")), "n1")
        eventually(lambda: all(
            berth.metrics().get(f'berth_dry_run_placed_pods{{scheduler="{side}"}}')
            for side in ("actual", "berth")), "both to place the pod")
        self.assertIn("followed 1 pod ", berth.stop())
        self.assert_rights_fit(berth)


if __name__ == "__main__":
    main()
