"""Small random clusters that can share an API server, and pods to try on their nodes.

Worlds cannot sway each other. Each has topology keys of its own, and a rule that goes by the host
name, which all nodes have, selects only the pods of its world.
"""

from typing import NamedTuple

from .objects import container, node, pod, resource

HOST = "kubernetes.io/hostname"
DRIVERS = ["disk.test", "file.test"]
APPS = ["a", "b"]
# Each world dwells on one, or the rules would seldom be what decides.
THEMES = ["nodes", "affinity", "spread", "affinity", "spread", "volumes", "all"]
TEAMS = [{"team": "red"}, {"team": "red", "stage": "live"}, {"team": "blue"}]


class Probe(NamedTuple):
    """`pod` can go on `node` alone. `features` names the rules that it has to pass."""

    pod: dict
    node: str
    features: set


def pin(number):
    """Two extended resources that only one node has both of. Unlike a selector or a toleration,
    they leave alone which nodes a spread counts."""
    return {f"test/row-{number // 16}": 1, f"test/column-{number % 16}": 1}


def term(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


class World:
    """`things` are to be made first, then `leaving` deleted with grace and `finished` ended."""

    MOST_NODES = 5

    def __init__(self, random, number, spaces):
        self.random, self.spaces = random, spaces
        self.name, self.theme = f"w{number}", THEMES[number % len(THEMES)]
        self.zone, self.rack = f"{self.name}.test/zone", f"{self.name}.test/rack"
        self.pins = {f"{self.name}-n{index}": pin(number * self.MOST_NODES + index)
                     for index in range(random.randint(3, self.MOST_NODES))}
        self.things = [self.node(name) for name in self.pins]
        self.free_claims, self.exclusive_claims = [], []
        if self.dwells_on("volumes"):
            self.things += map(self.csi_node, self.pins)
            self.free_claims = [self.claim() for _ in range(3)]
        residents = [self.resident(f"{self.name}-p{index}")
                     for index in range(random.randint(3, 7))]
        self.things += residents
        self.leaving = self.some(residents, 0.2)
        self.finished = self.some([each for each in residents if each not in self.leaving], 0.1)

    def chance(self, odds):
        return self.random.random() < odds

    def pick(self, *options):
        return self.random.choice(options)

    def some(self, options, odds):
        return [option for option in options if self.chance(odds)]

    def dwells_on(self, *themes):
        return self.theme in (*themes, "all")

    def space(self):
        return self.random.choice(self.spaces) if self.chance(
            0.5 if self.theme == "affinity" else 0.15) else self.spaces[0]

    def node(self, name):
        labels = {"disk": self.pick("ssd", "ssd", "hdd"), "cores": self.pick("8", "16", "32"),
                  self.zone: self.pick("x", "y", "z"), self.rack: self.pick("r1", "r2")}
        is_marked = self.dwells_on("nodes", "spread")
        taints = [{"key": "reserved", "value": self.pick("a", "b"),
                   "effect": self.pick("NoSchedule", "NoExecute", "PreferNoSchedule")}]
        return node(name, gpus=self.pick(4, 8), cpu=self.pick(4, 8), memory="8Gi",
                    resources=self.pins[name], labels=dict(self.some(labels.items(), 0.88)),
                    taints=self.some(taints, 0.3 * is_marked),
                    unschedulable=self.chance(0.15 * is_marked))

    def csi_node(self, name):
        return resource("storage.k8s.io/v1", "CSINode", name, spec={"drivers": [
            {"name": driver, "nodeID": name, "allocatable": {"count": self.pick(1, 1, 2, 3)}}
            for driver in self.some(DRIVERS, 0.85)]})

    def claim(self, mode="ReadWriteOnce"):
        """Makes one that is bound, and returns its name."""
        name, size = f"{self.name}-v{len(self.things)}", {"storage": "1Gi"}
        self.things += [
            resource("v1", "PersistentVolume", name, spec={
                "accessModes": [mode], "capacity": size,
                "claimRef": {"namespace": self.spaces[0], "name": name},
                "csi": {"driver": self.pick(DRIVERS[0], *DRIVERS), "volumeHandle": name}}),
            resource("v1", "PersistentVolumeClaim", name, namespace=self.spaces[0],
                     annotations={"pv.kubernetes.io/bind-completed": "yes"},
                     spec={"accessModes": [mode], "volumeName": name,
                           "resources": {"requests": size}})]
        return name

    def mount(self, made, claims):
        made["metadata"]["namespace"] = self.spaces[0]
        made["spec"]["volumes"] = [{"name": name, "persistentVolumeClaim": {"claimName": name}}
                                   for name in claims]

    def plain_pod(self, name, **options):
        labels = {"app": self.pick(*APPS), "revision": self.pick("1", "2")}
        return pod(name, gpus=0, namespace=self.space(),
                   labels={"world": self.name, **dict(self.some(labels.items(), 0.9))}, **options)

    def resident(self, name):
        made = self.plain_pod(name, on=self.pick(*self.pins), scheduler="other")
        if self.dwells_on("nodes"):
            self.add_requests(made["spec"])
            self.add_ports(made["spec"])
        if self.dwells_on("affinity") and self.chance(0.25):
            self.add_anti_affinity(made["spec"])
        if self.dwells_on("volumes") and self.chance(0.7):
            # No two share a claim on a node: berth counts it for each, and says so.
            is_exclusive = self.chance(0.4)
            name = self.claim("ReadWriteOncePod" if is_exclusive else "ReadWriteOnce")
            self.mount(made, [name])
            self.exclusive_claims += [name] * is_exclusive
        return made

    def probe(self, name):
        where = self.pick(*self.pins)
        made = self.plain_pod(name, resources=self.pins[where])
        odds = {
            "nodes": {self.pick("requests", "requests", "ports", "ports", "selector",
                                "node_affinity", "tolerations"): 1},
            "affinity": {"affinity": 0.55, "anti_affinity": 0.45},
            "spread": {"spread": 1,
                       self.pick("selector", "node_affinity", "tolerations"): 0.5},
            "volumes": {"volumes": 1},
            "all": dict.fromkeys(["requests", "ports", "selector", "tolerations", "affinity",
                                  "anti_affinity", "spread", "volumes"], 0.25)}[self.theme]
        features = [feature for feature in odds if self.chance(odds[feature])]
        if "tolerations" not in features:
            made["spec"]["tolerations"] = [{"operator": "Exists"}]
        for feature in features:
            getattr(self, f"add_{feature}")(made if feature == "volumes" else made["spec"])
        return Probe(made, where, set(features))

    def add_volumes(self, made):
        self.mount(made, self.random.sample(self.free_claims, self.pick(1, 1, 2))
                   + self.some(self.exclusive_claims, 0.15))

    def add_requests(self, spec):
        def sized(name, **fields):
            return container(name, self.pick(0, 1, 2), self.pick(0, "500m", "1500m", 2, 3),
                             self.pick(0, "1Gi", "2G"), **fields)

        spec["containers"].append(sized("second"))
        spec["initContainers"] = [sized(f"early-{index}", restartPolicy=self.pick("Always", None))
                                  for index in range(self.pick(0, 1, 2, 3))]

    def add_ports(self, spec):
        holder = self.pick(spec["containers"][0], *spec.get("initContainers", [])[:1])
        holder["ports"] = [{"containerPort": 80, "hostPort": self.pick(*[80] * 7, 81),
                            "protocol": self.pick(*["TCP"] * 7, "UDP"),
                            "hostIP": self.pick("", "0.0.0.0", "192.0.2.1", "192.0.2.2")}]

    def add_selector(self, spec):
        spec["nodeSelector"] = self.pick({"disk": "ssd"}, {self.rack: "r1"})

    def add_node_affinity(self, spec):
        options = [term("disk", "In", "ssd"), term(self.zone, "NotIn", "x"),
                   term("cores", "Gt", "8"), term("cores", "Lt", "32"), term("disk", "Exists"),
                   term(self.rack, "DoesNotExist")]
        terms = [{"matchExpressions": self.random.sample(options, self.pick(1, 2))}
                 for _ in range(self.pick(1, 1, 2))]
        self.require(spec, "nodeAffinity", {"nodeSelectorTerms": terms})

    def add_tolerations(self, spec):
        spec["tolerations"] = self.some([
            {"key": "reserved", "value": "a"},
            {"key": "reserved", "operator": "Exists", "effect": "NoSchedule"},
            {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}], 0.3)

    def require(self, spec, kind, rule):
        spec.setdefault("affinity", {})[kind] = {
            "requiredDuringSchedulingIgnoredDuringExecution": rule}

    def some_pods(self, key):
        """The part that affinity and spread share."""
        if self.chance(0.04):
            return {"topologyKey": key}
        terms = self.pick([term("app", "In", "a")], [term("app", "In", "b")],
                          [term("app", "NotIn", "a")], [term("app", "Exists")], [])
        is_scoped = key == HOST or self.chance(0.6)
        return {"topologyKey": key, "matchLabelKeys": self.some(["revision"], 0.3),
                "labelSelector": {"matchExpressions": terms,
                                  "matchLabels": {"world": self.name} if is_scoped else {}}}

    def pod_terms(self):
        terms = [self.some_pods(self.pick(self.zone, self.rack, HOST))
                 for _ in range(self.pick(1, 1, 1, 2))]
        for each in terms:
            if each.get("matchLabelKeys") and self.chance(0.4):
                each["mismatchLabelKeys"] = each.pop("matchLabelKeys")
            each["namespaces"] = self.some(self.spaces, 0.5) if self.chance(0.35) else []
            if self.chance(0.4):
                # None is negative: see MISJUDGED in scenes.py.
                each["namespaceSelector"] = self.pick(
                    {}, {"matchLabels": {"team": "red"}},
                    {"matchExpressions": [term("stage", "Exists")]})
        return terms

    def add_affinity(self, spec):
        self.require(spec, "podAffinity", self.pod_terms())

    def add_anti_affinity(self, spec):
        self.require(spec, "podAntiAffinity", self.pod_terms())

    def add_spread(self, spec):
        spec["topologySpreadConstraints"] = []
        for key in self.random.sample([self.zone, self.rack, HOST], self.pick(1, 1, 2)):
            is_required = self.chance(0.92)
            spec["topologySpreadConstraints"].append({
                **self.some_pods(key), "maxSkew": self.pick(1, 1, 1, 2),
                "whenUnsatisfiable": "DoNotSchedule" if is_required else "ScheduleAnyway",
                "minDomains": self.pick(None, None, 2, 3, 4) if is_required else None,
                "nodeAffinityPolicy": self.pick(None, "Honor", "Ignore"),
                "nodeTaintsPolicy": self.pick(None, "Honor", "Ignore")})
