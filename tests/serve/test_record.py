"""`berth record` on a real API server, and `berth simulate` on what it wrote and on a dump."""

import csv
import json
import signal
import subprocess
import time

from features import members, pod_group
from rig import PROGRAM, Berth, Case, DeviceCase, eventually, gang, main, node, pod, resource
from rig.devices import ask, dra_node, template, uses
from rig.hami import hami_node, share, start_plugin

RBAC = "rbac.authorization.k8s.io/v1"
SECRET = "hunter2"


def owned(thing, kind="Job"):
    thing["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": kind, "name": "x", "uid": "x", "controller": True}]
    return thing


class Recorder(Berth):
    command = ["record"]
    first_message = None


class Recording:
    """For a Case."""

    def record(self, *flags, kubeconfig=None, until="recording"):
        recorder = Recorder("--kubeconfig", kubeconfig or self.plane.kubeconfig,
                            "--out", self.folder / "out", *flags)
        self._berths.append(recorder)
        self.addCleanup(recorder.close)
        if until:
            recorder.await_message(until)
        return recorder

    def rows(self, file="jobs.csv"):
        return list(csv.DictReader((self.folder / "out" / file).read_text().splitlines()))

    def short(self, job):
        return job.removeprefix(self.space + "/").split("~")[0]

    def jobs(self):
        """The last row of each, by its pod's or its gang's name."""
        return {self.short(row["name"]): row for row in self.rows()}

    def await_states(self, **states):
        def seen():
            return {name: row["real_state"] for name, row in self.jobs().items()}
        eventually(lambda: seen() == states, lambda: f"{states}; it has {seen()}")

    def simulate(self, *flags, cluster=None):
        """The JSON, and the nodes of each job's last start."""
        out, log = self.folder / "out", self.folder / "log"
        inputs = [cluster] if cluster else [out / "cluster.csv", "--jobs", out / "jobs.csv"]
        done = subprocess.run([PROGRAM, "simulate", "--json", "--log", log, "--cluster", *inputs,
                               *flags], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        events = map(json.loads, log.read_text().splitlines())
        return json.loads(done.stdout), {
            self.short(event["job"]): [worker["node"] for worker in event["workers"]]
            for event in events if event["event"] == "start"}

    def refusal(self, *flags, **like_record):
        recorder = self.record(*flags, until=None, **like_record)
        self.assertEqual(recorder.wait(), 2)
        return recorder.lines[-1]


class Records(Recording, Case):
    needs_crds = True

    def test_stops_and_crashes_lose_and_double_nothing_and_no_secret_is_kept(self):
        secretive = pod("old", gpus=2, on="n2", annotations={"note": SECRET, "berth/x": SECRET},
                        labels={"token": SECRET})
        secretive["spec"]["containers"][0].update(
            command=[SECRET], args=[SECRET], image=SECRET, env=[{"name": "K", "value": SECRET}])
        self.add(node("n1", annotations={"note": SECRET}), node("n2"), secretive,
                 owned(pod("agent", gpus=0, cpu=4, on="n1"), "DaemonSet"), pod("done", on="n1"))
        self.set_phase("done", "Succeeded")
        time.sleep(1)  # Times are whole seconds, and "done" is to be of an earlier one.
        recorder = self.record()
        self.assertIn("another berth record", self.refusal())

        self.add(owned(pod("late", gpus=8, activeDeadlineSeconds=90,
                           annotations={"berth/movable": "true", "berth/queue": "=1+1"})),
                 pod("unwanted"), *gang("pair", 2))
        self.await_states(old="running", late="waiting", unwanted="waiting", pair="waiting")
        self.remove("unwanted")
        time.sleep(1)
        self.bind("late", "n1")
        self.await_states(old="running", late="running", unwanted="cancelled", pair="waiting")
        recorder.stop()

        self.api.patch(self.path_of("late") + "/status", {"status": {
            "phase": "Succeeded", "containerStatuses": [{
                "name": "main", "state": {"terminated": {"finishedAt": "2099-01-01T00:00:00Z"}}}]}})
        self.add(pod("unseen", on="n2"))
        self.set_phase("unseen", "Failed")
        self.bind("pair-0", "n2")
        self.bind("pair-1", "n2")
        self.record(until="resumed").kill()
        with open(self.folder / "out/jobs.csv", "a") as file:
            file.write("torn,2027-01-01T00:")
        self.assertEqual(self.simulate()[0]["jobs"], 5)

        self.remove("old")
        self.record(until="resumed").stop(signal.SIGINT)
        self.await_states(old="vanished", late="finished", unwanted="cancelled", pair="running",
                          unseen="failed")
        self.assertEqual(len(self.rows()), 5)
        late, stored = self.jobs()["late"], self.read("late")
        self.assertEqual(
            [late[key] for key in ("submit", "real_start", "real_end", "real_nodes", "time_limit",
                                   "movable", "queue")],
            [stored["metadata"]["creationTimestamp"],
             stored["status"]["conditions"][0]["lastTransitionTime"], "2099-01-01T00:00:00Z", "n1",
             "90", "yes", "%3D1%2B1"])
        self.assertEqual([row["cpus"] for row in self.rows("cluster.csv")], ["60", "64"])
        for file in (self.folder / "out").iterdir():
            self.assertNotIn(SECRET, file.read_text())

        report = self.folder / "report.html"
        figures, starts = self.simulate("--report", report)
        self.assertEqual((figures["running_at_start"], starts["old"]), (1, ["n2"]))
        self.assertEqual((figures["recorded"]["started"], figures["recorded"]["dropped"]), (4, 1))
        self.assertGreater(figures["recorded"]["wait_max_seconds"],
                           figures["results"][0]["wait_max_seconds"])
        self.assertIn("As recorded, the mean wait was", report.read_text())

        self.assertIn("recorded with no --pool", self.refusal("--pool", "a=b"))
        state = self.folder / "out/state.json"
        system = self.api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
        state.write_text(state.read_text().replace(system, "another"))
        self.assertIn("another cluster", self.refusal())

    def test_a_replayed_job_may_use_just_the_nodes_that_the_real_one_could(self):
        zone_b = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchExpressions": [
                {"key": "zone", "operator": "NotIn", "values": ["a"]}]}]}}}
        ours = {"pool": "ours", "zone": "a"}
        self.add(node("a-cordoned", labels=ours, unschedulable=True),
                 node("b-tainted", labels=ours, taints=[{"key": "big", "effect": "NoSchedule"}]),
                 node("c-zoned", labels={**ours, "zone": "b"}), node("d-plain", labels=ours),
                 node("e-theirs"))
        recorder = self.record("--pool", "pool=ours")
        wishes = {"plain": {"nodeSelector": {"zone": "a"}}, "zoned": {"affinity": zone_b},
                  "tolerant": {"tolerations": [{"key": "big", "operator": "Exists"}]},
                  "bold": {"tolerations": [{"operator": "Exists"}]}, "none": {}}
        for number, (name, spec) in enumerate(wishes.items()):
            self.add(pod(f"p{number}-{name}", gpus=8, **spec))
        self.add(pod("outside", on="e-theirs"))
        eventually(lambda: len(self.jobs()) == len(wishes), "all the jobs")
        recorder.stop()
        self.assertEqual(self.simulate("--order", "fifo")[1],
                         {"p0-plain": ["d-plain"], "p1-zoned": ["c-zoned"],
                          "p2-tolerant": ["b-tainted"], "p3-bold": ["a-cordoned"]})

    def test_gangs_of_each_dialect_are_one_job(self):
        kueue = {"labels": {"kueue.x-k8s.io/pod-group-name": "kueue"},
                 "annotations": {"kueue.x-k8s.io/pod-group-total-count": "2"}}
        plugins = {"labels": {"scheduling.x-k8s.io/pod-group": "plugins"}}
        self.add(node("n1", labels={"rack": "r1"}), node("n2", labels={"rack": "r2"}))
        recorder = self.record("--tiers", "rack")
        self.add(*gang("own", 2, count=3, annotations={"berth/require": "rack"}),
                 pod_group("volcano", 3, queue="research"), *members("volcano", 2, gpus=2),
                 *members("volcano", 1, "server", gpus=0, cpu=1),
                 resource("scheduling.x-k8s.io/v1alpha1", "PodGroup", "plugins",
                          spec={"minMember": 2}),
                 pod("a", **plugins), pod("b", **plugins), pod("c", **kueue), pod("d", **kueue),
                 *gang("partial", 2, count=1), pod("gated", schedulingGates=[{"name": "x"}]))
        self.await_states(own="waiting", volcano="waiting", plugins="waiting", kueue="waiting")
        recorder.stop()
        jobs = self.jobs()
        self.assertEqual((jobs["own"]["min_workers"], jobs["own"]["require"]), ("2", "rack"))
        self.assertEqual(jobs["volcano"]["queue"], "research")
        self.assertEqual({name: len(nodes) for name, nodes in self.simulate()[1].items()},
                         {"own": 2, "volcano": 3, "plugins": 2, "kueue": 2})

    def test_it_needs_only_to_read_pods_and_nodes(self):
        limited = self.plane.folder / "limited.kubeconfig"
        self.assertIn("must list and watch", self.refusal(kubeconfig=limited))
        self.add(node("n1"), pod("p", on="n1"),
                 resource(RBAC, "ClusterRole", "recorder", rules=[{
                     "apiGroups": [""], "resources": ["pods", "nodes"],
                     "verbs": ["list", "watch"]}]),
                 resource(RBAC, "ClusterRoleBinding", "recorder",
                          roleRef={"kind": "ClusterRole", "name": "recorder"},
                          subjects=[{"kind": "User", "name": "limited"}]))
        eventually(lambda: self.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {
            "spec": {"user": "limited", "resourceAttributes": {"verb": "list", "resource": "pods"}}
        })["status"]["allowed"], "the role")
        recorder = self.record(kubeconfig=limited)
        self.await_states(p="running")
        self.assertIn("resourceclaims", str(recorder.said("not allowed to read")))

    def test_a_simulation_starts_from_a_dump(self):
        self.add(node("n1"), node("n2"), node("n3", unschedulable=True), pod("fixed", on="n1"),
                 owned(pod("mover", on="n2")), pod("big", gpus=8))
        dump, more = self.folder / "dump.json", self.folder / "more.csv"
        dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [
            {"apiVersion": "v1", "kind": kind, **item} for kind in ("Node", "Pod")
            for item in self.api.items(f"/api/v1/{kind.lower()}s")]}))
        more.write_text("name,submit,gpus\nnext,10,8\n")
        as_it_is = {"fixed": ["n1"], "mover": ["n2"]}
        self.assertEqual(self.simulate("--jobs", more, cluster=dump)[1], as_it_is)
        self.assertEqual(self.simulate("--defrag", "--agreed-moves", cluster=dump)[1], as_it_is)
        self.assertEqual(self.simulate("--defrag", cluster=dump)[1],
                         {"fixed": ["n1"], "mover": ["n1"], "big": ["n2"]})
        figures, _ = self.simulate("--remaining", "1h", "--runs", "2", cluster=dump)
        self.assertEqual(figures["results"][0]["wait_max_seconds"], 3600)


class RecordsDevices(Recording, DeviceCase):
    def test_gpus_are_counted_under_dra_and_hami(self):
        start_plugin(self)
        two, never = template("two", ask(count=2)), template("never", ask(count=5))
        self.add(*dra_node("dra", gpus=4), hami_node("hami", gpus=2), two, never)
        recorder = self.record()
        self.berth()
        self.add(pod("claims", **uses(two)), pod("greedy", **uses(never)),
                 pod("quarter", resources=share(memory=6144, cores=10)))
        self.await_states(claims="running", greedy="waiting", quarter="running")
        self.set_phase("claims", "Succeeded")
        self.await_states(claims="finished", greedy="waiting", quarter="running")
        recorder.stop()
        self.assertEqual({name: row["gpus"] for name, row in self.jobs().items()},
                         {"claims": "2", "greedy": "5", "quarter": "0.25"})
        self.assertEqual([row["gpus"] for row in self.rows("cluster.csv")], ["4", "2"])
        self.assertEqual(self.simulate()[1], {"claims": ["dra"], "quarter": ["hami"]})


if __name__ == "__main__":
    main()
