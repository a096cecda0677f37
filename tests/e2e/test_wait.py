"""`berth wait nodes` and `berth wait app`, on a real control plane."""
import json
import re
import signal
from pathlib import Path

import pytest

from harness import objects, shop
from harness.api import address
from harness.berth import run_berth
from harness.faulty_api import Answer, FaultyApi
from harness.kubelet import Hold, labelled, running_image
from harness.running import Running
from harness.wait import until

APP = {"app.kubernetes.io/name": "shop"}
INSTALLER = {"app.kubernetes.io/component": "deployer.marketplace.cloud.google.com"}
QUICKLY = ("--interval", "100ms")
WAIT_APP = ("wait", "app", "shop", "-n", "shop", *QUICKLY)
APPLICATIONS = objects.manifest(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "applications.app.k8s.io",
    annotations={"api-approved.kubernetes.io": "unapproved"},
    spec={"group": "app.k8s.io", "scope": "Namespaced",
          "names": {"kind": "Application", "plural": "applications"},
          "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": {
              "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]})


def in_app(item, pods=True, **labels):
    item["metadata"]["labels"] = {**APP, **labels}
    if pods and "template" in item.get("spec", {}):
        item["spec"]["template"]["metadata"]["labels"].update(APP)
    return item


def look(cluster, *selection):
    """One reading: the report, and the detail of each object that is not ready."""
    result = run_berth("wait", "app", *(selection or ["shop"]), "-n", "shop", "--timeout", "0",
                       "--stable-for", "0", "-o", "json", env=cluster.env)
    report = json.loads(result.stdout)
    assert (report["schema"], report["ok"]) == ("berth.wait.v1", result.returncode == 0)
    return report, {f"{each['kind']} {each['name']}": each["detail"]
                    for each in report["objects"] if not each["ready"]}


def set_status(cluster, item, **status):
    cluster.api.patch(*address(item), {"status": status}, "status")


@pytest.mark.parametrize("arguments, complaint", [
    (["wait"], "wait must be followed by app or nodes"),
    (["wait", "app"], "needs a name, --release or --selector"),
    (["wait", "app", "a", "b"], 'unexpected argument "b"'),
    (["wait", "app", "a,b=c"], "cannot be an app's name"),
    (["wait", "app", "-l", "a in b"], "use a label selector"),
    (["wait", "app", "a", "--timeout", "soon"], '--timeout is "soon"'),
    (["wait", "nodes", "a", "--interval", "0"], "at least 10ms"),
    (["wait", "nodes", "a,b"], "cannot be a node's name"),
    (["wait", "nodes", "--release", "a"], "wait nodes takes no --release"),
])
def test_bad_input_names_its_cause(arguments, complaint):
    result = run_berth(*arguments)
    assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr


def test_no_nodes_are_ready_at_once_without_a_cluster():
    assert run_berth("wait", "nodes").returncode == 0


def test_api_errors_are_ridden_out_but_prove_nothing(tmp_path):
    with FaultyApi(tmp_path, [objects.node("a")]) as api:
        wait = ("wait", "nodes", "a", "--kubeconfig", api.kubeconfig, "--interval", "10ms")
        api.script["list", "nodes"] = [Answer("busy", 500), Answer("", 429), Answer("", 401),
                                       Answer("<html>"), Answer('{"kind": "NodeList", "items": [',
                                                                then="cut")]
        result = run_berth(*wait)
        assert result.returncode == 0 and result.stderr.count("warning: trying again") == 5
        api.script["list", "nodes"] = [Answer("busy", 503)]
        result = run_berth(*wait, "--timeout", "0", "-o", "json")
        assert (result.returncode, json.loads(result.stdout)["result"]) == (2, "unknown")


def test_nodes_are_looked_for_by_name(cluster):
    cluster.create(objects.node("old"), objects.node("sick", ready=False), objects.node("other", ready=False))
    cluster.set_node_ready("old", True, ago=60)
    wait = ("wait", "nodes", "old", "sick", "late", *QUICKLY)
    result = run_berth(*wait, "--timeout", "300ms", env=cluster.env)
    assert result.returncode == 1
    assert re.search(r"Timed out .*: 1 of 3 ready\.\n  not-ready  Node sick: not Ready since \S+\n"
                     r"  missing    Node late: has not joined\n$", result.stdout), result.stdout

    with Running(*wait, "--stable-for", "1s", env=cluster.env) as waiting:
        waiting.expect("1 of 3 ready")
        cluster.create(objects.node("late"))
        cluster.set_node_ready("sick", True, ago=-3600)  # its clock is an hour ahead
        waiting.expect("Node sick: Ready, but not yet for 1s")
        assert waiting.finish() == 0
    assert "other" not in waiting.output and "\033" not in waiting.output
    assert waiting.output.count("Node old") == 1


def test_each_kind_has_its_rule(cluster):
    ports = [{"port": 80}]
    backend = {"service": {"name": "front", "port": {"number": 80}}}
    balancer = objects.manifest("v1", "Service", "front", "shop", APP,
                                spec={"type": "LoadBalancer", "ports": ports})
    ingress = objects.manifest("networking.k8s.io/v1", "Ingress", "door", "shop", APP,
                               spec={"defaultBackend": backend})
    storage = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    claim = objects.manifest("v1", "PersistentVolumeClaim", "data", "shop", APP,
                             spec={**storage, "resources": {"requests": {"storage": "1Gi"}}})
    daemons = in_app({**objects.deployment("agent"), "kind": "DaemonSet"})
    del daemons["spec"]["replicas"]
    cluster.create(objects.node(cpu="8"), objects.namespace())
    report, _ = look(cluster)
    assert not report["ok"] and "nothing found" in report["summary"]

    cluster.kubelet.hold(Hold.RUNNING, labelled(app="installer"))
    cluster.kubelet.hold(Hold.UNREADY, labelled(slow="yes"))
    cluster.create(in_app(objects.job("installer"), **INSTALLER))
    until(lambda: cluster.pods(app="installer"), "the installer's pod")
    assert look(cluster)[0]["objects"] == []

    migration = in_app(objects.job(suspend=True))
    cluster.create(balancer, ingress, claim, daemons, migration,
                   objects.pod("stranger", labels={"slow": "yes"}),
                   objects.pod("bare", labels={**APP, "slow": "yes"}),
                   objects.manifest("v1", "Service", "inner", "shop", APP, spec={"ports": ports}))
    cluster.deploy(in_app(objects.deployment()), in_app(objects.stateful_set()))
    until(lambda: cluster.api.get("Pod", "bare", "shop")["status"]["phase"] == "Running", "the bare pod")
    assert look(cluster)[1] == {
        "Service front": "no address yet", "Ingress door": "no address yet",
        "PersistentVolumeClaim data": "Pending",
        "DaemonSet agent": "its controller has not seen the latest change", "Pod bare": "not Ready"}

    with Running(*WAIT_APP, "--stable-for", "0", env=cluster.env) as waiting:
        cluster.kubelet.release(Hold.UNREADY)
        cluster.create(objects.manifest("v1", "PersistentVolume", "disk", spec={
            **storage, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}))
        set_status(cluster, balancer, loadBalancer={"ingress": [{"ip": "127.0.0.9"}]})
        set_status(cluster, ingress, loadBalancer={"ingress": [{"hostname": "shop.example"}]})
        set_status(cluster, daemons, observedGeneration=1, desiredNumberScheduled=2, currentNumberScheduled=2,
                   numberReady=2, updatedNumberScheduled=1)
        waiting.expect("DaemonSet agent: 1 of 2 pods updated")
        set_status(cluster, daemons, updatedNumberScheduled=2)
        assert waiting.finish() == 0
    assert re.search("Ready after .* 11 of 11 ready", waiting.output)


def test_what_waits_by_design_counts_as_ready_and_is_named(cluster, replicas):
    def claim(name, storage_class):
        return objects.manifest("v1", "PersistentVolumeClaim", name, "shop", APP, spec={
            "accessModes": ["ReadWriteOnce"], "storageClassName": storage_class,
            "resources": {"requests": {"storage": "1Gi"}}})

    cluster.create(*(objects.manifest("storage.k8s.io/v1", "StorageClass", mode.lower(),
                                      volumeBindingMode=mode, provisioner="disks.example")
                     for mode in ("WaitForFirstConsumer", "Immediate")),
                   claim("backup", "waitforfirstconsumer"), in_app(objects.job(suspend=True)),
                   in_app(objects.deployment(paused=True)))
    of_one_namespace = replicas.account({"apiGroups": ["*"], "verbs": ["list"], "resources": [
        "deployments", "statefulsets", "daemonsets", "jobs", "persistentvolumeclaims", "services",
        "ingresses", "pods", "events"]})
    for kubeconfig in (cluster.plane.kubeconfig, of_one_namespace):
        result = run_berth(*WAIT_APP, "--stable-for", "0", "--timeout", "1m", "--kubeconfig", kubeconfig)
        assert result.returncode == 0
        assert re.findall("counted as ready: (.*)", result.stdout) == [
            "Deployment api: paused, with 0 of 1 pod updated", "Job migrate: suspended",
            "PersistentVolumeClaim backup: Pending until a pod uses it (WaitForFirstConsumer)"]

    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "backup"}}]
    cluster.create(claim("now", "immediate"), objects.pod("user", objects.pod_spec(volumes=volumes)))
    assert look(cluster)[1] == {f"PersistentVolumeClaim {name}": "Pending" for name in ("backup", "now")}


def test_the_application_chooses_the_kinds(cluster):
    def list_kinds(*kinds):
        cluster.api.apply(objects.manifest("app.k8s.io/v1beta1", "Application", "shop", "shop", APP, spec={
            "componentKinds": [{"group": group, "kind": kind} for group, kind in kinds]}))
        report, _ = look(cluster)
        return report["ok"], [each["kind"] for each in report["objects"]]

    cluster.create(APPLICATIONS, in_app(objects.job(), pods=False),
                   objects.manifest("v1", "ConfigMap", "c", "shop", APP))
    cluster.deploy(in_app(objects.deployment(replicas=0)))
    until(lambda: "Application" in cluster.api.discover(), "the Application API")
    assert look(cluster)[1] == {"Job migrate": "0 of 1 pod succeeded"}
    assert list_kinds(("apps/v1", "Deployment"), ("v1", "ConfigMap")) == (True, ["Deployment"])
    assert list_kinds(("batch", "Job")) == (False, ["Job"])
    assert list_kinds(("", "Secret"), ("core", "ConfigMap")) == (True, ["ConfigMap"])
    assert list_kinds(("absent.example", "Job"), ("app.k8s.io", "Application")) == (True, ["Application"])
    assert list_kinds(("", "Secret")) == (False, [])


def test_a_release_or_labels_select_and_old_pods_hide_nothing(cluster, tmp_path):
    cluster.create(objects.node(cpu="8"), objects.deployment("stranger", objects.pod_spec("99")))
    cluster.kubelet.hold(Hold.UNREADY, running_image(objects.image(2)))

    def install(version):
        pods = objects.pod_spec(version=version)
        items = [in_app(objects.deployment(pods=pods, strategy=objects.NO_DOWNTIME), False, tier="web"),
                 in_app(objects.stateful_set(pods=pods, replicas=2), False)]
        (tmp_path / "values.json").write_text(json.dumps({"objects": items}))
        cluster.helm(4, "upgrade", "--install", "store", Path(__file__).parent / "charts" / "anything",
                     "-n", "shop", "-f", tmp_path / "values.json")

    install(1)
    release = ("wait", "app", "--release", "store", "-n", "shop", "--stable-for", "0", *QUICKLY)
    assert "2 of 2 ready." in run_berth(*release, "--timeout", "1m", env=cluster.env).stdout
    install(2)
    stuck = {"Deployment api": "1 old pod not replaced yet", "StatefulSet db": "1 of 2 pods updated"}
    until(lambda: look(cluster, "--release", "store")[1] == stuck, "both rollouts to be stuck")
    assert cluster.api.get("Deployment", "api", "shop")["status"]["readyReplicas"] == 1
    assert list(look(cluster, "-l", "tier in (web)")[1]) == ["Deployment api"]
    assert look(cluster, "shop", "--release", "another")[0]["objects"] == []
    rejected = run_berth("wait", "app", "-l", "a/b/c=d", env=cluster.env)
    assert rejected.returncode == 2 and "a/b/c" in rejected.stderr


def test_a_relapse_restarts_the_clock(cluster):
    service = objects.manifest("v1", "Service", "front", "shop", APP,
                               spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
    cluster.create(objects.node(), service, objects.pod("bare", labels=APP))
    set_status(cluster, service, loadBalancer={"ingress": [{"ip": "127.0.0.9"}]})
    counting = re.compile("2 of 2 ready, stable for [1-9].* of 1h")
    with Running(*WAIT_APP, "--stable-for", "1h", env={**cluster.env, "CI": "", "TERM": "xterm"},
                 terminal=(24, 200)) as waiting:
        seen = waiting.expect(counting)
        set_status(cluster, service, loadBalancer=None)
        seen = waiting.expect("1 of 2 ready", seen)
        set_status(cluster, service, loadBalancer={"ingress": [{"ip": "127.0.0.9"}]})
        seen = waiting.expect(counting, waiting.expect("stable for 0s", seen))
        # A crash and a recovery between two readings leave only a new transition time.
        set_status(cluster, objects.pod("bare"), conditions=[
            {"type": "Ready", "status": "True", "lastTransitionTime": "2030-01-01T00:00:00Z"}])
        waiting.expect("stable for 0s", seen)
        waiting.child.send_signal(signal.SIGTERM)
        assert waiting.finish() == 143
    result = run_berth(*WAIT_APP, "--stable-for", "1s", "-o", "json", env=cluster.env)
    assert result.returncode == 0 and json.loads(result.stdout)["elapsedMs"] >= 1000
    result = run_berth(*WAIT_APP, "--timeout", "0", env=cluster.env)
    assert result.returncode == 1 and "stable for 0s of 30s" in result.stdout


def test_a_failed_job_or_a_passed_deadline_ends_the_wait_early(cluster):
    cluster.kubelet.hold(Hold.FAILED, labelled(app="migrate"))
    cluster.kubelet.hold(Hold.UNREADY, labelled(app="api"))
    cluster.create(objects.node(), in_app(objects.job(backoffLimit=0), part="job"),
                   in_app(objects.deployment(progressDeadlineSeconds=1), part="api"))
    for part, line in (("job", "Job migrate: Failed (Job has reached the specified backoff limit)"),
                       ("api", "Deployment api: progress deadline exceeded with 0 of 1 pod ready")):
        result = run_berth(*WAIT_APP, "-l", f"part={part}", "--timeout", "1h", env=cluster.env)
        assert result.returncode == 1 and f"failed     {line}\n" in result.stdout
        assert "Failed after" in result.stdout


@pytest.mark.threaded
def test_headroom_explains_a_pending_pod(cluster, replicas):
    shop.deploy_api(cluster, free_millicores=65)
    cluster.api.apply(in_app(shop.api(2), pods=False))
    cluster.create(objects.pod("bare", objects.pod_spec("2"), labels=APP),
                   in_app(objects.job(pods=objects.pod_spec("3")), pods=False))
    with Running(*WAIT_APP, env={**cluster.env, "CI": "true", "TERM": "xterm"}, terminal=(24, 80)) as waiting:
        for words in ("is Pending: the surge pod needs 100m cpu and no old pod may stop",
                      "fix: request at most 65m cpu",
                      "0/1 nodes fit: 1 insufficient cpu (closest: node-1, 65m free)", "its pod needs 2 cpu",
                      "is Pending: its pod needs 3 cpu"):
            waiting.expect(words)
    assert "\033" not in waiting.output

    with Running(*WAIT_APP, "--kubeconfig", replicas.account()) as waiting:
        waiting.expect("warning: trying again: cannot list deployments")
        replicas.grant({"apiGroups": ["*"], "verbs": ["list"], "resources": [
            "deployments", "statefulsets", "daemonsets", "jobs", "persistentvolumeclaims", "services",
            "ingresses", "pods"]})
        waiting.expect("is Pending: 0/1 nodes are available: 1 Insufficient cpu")
    assert "nodes" not in "".join(line for line in waiting.output.splitlines() if "warning" in line)


def screen(output):
    """The lines that a terminal still shows, without colour."""
    lines = []
    for up, text in re.findall(r"(?:\033\[(\d+)A\r\033\[J)?(.*?)\r\n", output):
        assert int(up or 0) <= len(lines)
        lines[len(lines) - int(up or 0):] = [re.sub(r"\033\[[?\d]*[a-z]", "", text)]
    return lines


def test_a_terminal_gets_one_block_that_is_redrawn(cluster):
    names = [f"node-{number}" for number in range(8)]
    with Running("wait", "nodes", *names, *QUICKLY, "--stable-for", "0", terminal=(5, 60),
                 env={**cluster.env, "CI": "", "NO_COLOR": "", "TERM": "xterm"}) as waiting:
        waiting.expect("\033[4A\r\033[J")
        cluster.create(*map(objects.node, names))
        assert waiting.finish() == 0
    assert "\033[33mmissing\033[0m    Node node-0: has not joined" in waiting.output
    shown = screen(waiting.output.replace("\033[?7h", ""))
    assert len(shown) == 1 and re.fullmatch(r"Ready after \w+ waiting for nodes: 8 of 8 ready\.", shown[0])
