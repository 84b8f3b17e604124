"""The Helm chart, for any test that should run berth as an operator does.

    release = Release(self, {"preempt": True})
    berth = self.berth(*release.flags, kubeconfig=release.kubeconfig)
"""

import json
import os
import subprocess
import tempfile
import unittest

import yaml

from rig import ROOT, Api, eventually

CHART = ROOT / "deploy/chart"
TOOLS = ROOT / ".cache/control-plane"
REQUIRED = {"image": {"repository": "berth"}, "pool": {"allNodes": True}}


class HelmError(Exception):
    pass


def tool(path):
    if not (TOOLS / path).exists():
        raise unittest.SkipTest(f"{path} is not installed; run scripts/control-plane install")
    return TOOLS / path


def helm(*words, values=None, kubeconfig=os.devnull):
    """Returns its stdout. `values` go over REQUIRED. It sees nothing of the user's set-up."""
    given = [] if values is None else ["--values", "-"]
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run([tool("helm/bin/helm"), *words, *given], capture_output=True,
                              input=json.dumps({**REQUIRED, **(values or {})}), text=True,
                              env={"HOME": home, "KUBECONFIG": kubeconfig})
    if done.returncode != 0:
        raise HelmError(done.stdout + done.stderr)
    return done.stdout


def render(values=None, name="berth", space="berth"):
    """The objects, in the order of their installation."""
    text = helm("template", name, CHART, "--namespace", space, values=values or {})
    return [thing for thing in yaml.load_all(text, yaml.CSafeLoader) if thing]


def only(things, kind):
    [found] = [thing for thing in things if thing["kind"] == kind]
    return found


def pod_template(things):
    return only(things, "Deployment")["spec"]["template"]


def arguments(things):
    """As the kubelet would pass them."""
    [container] = pod_template(things)["spec"]["containers"]
    return [word.replace("$$", "$") for word in container["args"]]


class Release:
    """All that the chart renders, applied for one test in a namespace that enforces `restricted`.

    things, space   what was applied, and where
    flags           the Deployment's but for --listen, with its mounted files in the test's folder
    kubeconfig, api its ServiceAccount's
    """

    def __init__(self, case, values=None, name="berth"):
        self.space = case.new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
        self.things = render(values, name, self.space)
        case.add(*self.things)
        self._folder = case.folder / self.space
        self._folder.mkdir()
        spec = pod_template(self.things)["spec"]
        command, *flags = arguments(self.things)
        assert command == "serve"
        self.flags = [flag for flag in flags if not flag.startswith("--listen=")]
        for mount in spec["containers"][0].get("volumeMounts", []):
            self._mount(case.api, spec, mount)
        self._sign_in(case, spec["serviceAccountName"])

    def _mount(self, api, spec, mount):
        [source] = [volume["configMap"]["name"] for volume in spec["volumes"]
                    if volume["name"] == mount["name"]]
        files = api.get(f"/api/v1/namespaces/{self.space}/configmaps/{source}")["data"]
        for name, text in files.items():
            (self._folder / name).write_text(text)
        self.flags = [flag.replace(f"={mount['mountPath']}/", f"={self._folder}/")
                      for flag in self.flags]

    def _sign_in(self, case, account):
        token = case.api.create(f"/api/v1/namespaces/{self.space}/serviceaccounts/{account}/token",
                                {"spec": {}})["status"]["token"]
        self.api = Api(case.plane.folder)
        self.api.headers = {"Authorization": "Bearer " + token}
        case.addCleanup(self.api.hang_up)

        config = yaml.safe_load(case.plane.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": token}
        cluster = config["clusters"][0]["cluster"]
        cluster["certificate-authority"] = str(case.plane.folder / cluster["certificate-authority"])
        self.kubeconfig = self._folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))

        # The server learns of a binding a moment after it is made.
        paths = ["/api/v1/nodes"]
        if any(thing["kind"] == "Role" for thing in self.things):
            paths.append(f"/api/v1/namespaces/{self.space}/configmaps/{account}")
        eventually(lambda: all(self.api.ask("GET", path)[0] in (200, 404) for path in paths),
                   "the account's rights")
