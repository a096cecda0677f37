"""DaemonSets, against their real controller."""
import json

import pytest

from harness import objects
from harness.berth import run_berth
from harness.kubelet import is_ready
from harness.wait import until

SURGE = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


@pytest.fixture(scope="module", autouse=True)
def daemon_set_controller(control_plane):
    with control_plane.further_controller("daemonset"):
        yield


def agent(cpu, version=1, strategy=None, **pod):
    pods = objects.pod_spec(cpu, version=version, **pod)
    return objects.daemon_set(pods=pods, updateStrategy=strategy or {})


def nodes_that_run_it(cluster):
    return sorted(pod["spec"]["nodeName"] for pod in cluster.pods(app="agent") if is_ready(pod))


def ask(cluster, *command, manifest=None):
    result = run_berth(*command, "-o", "json", stdin=json.dumps(manifest), env=cluster.env)
    return {found["name"]: found for found in json.loads(result.stdout)["workloads"]}


@pytest.fixture
def crowded(cluster):
    """The agent has 100m on two nodes, and node-2 has only 200m more."""
    cluster.create(objects.node("node-1"), objects.node("node-2", unschedulable=True),
                   objects.node("node-3", taints=[{"key": "gpu", "effect": "NoSchedule"}]))
    cluster.occupy("node-2", "700m")
    cluster.deploy(agent("100m"))
    return cluster


def test_a_node_that_would_lose_it_is_refused_and_the_rollback_passes(crowded, serve):
    server = serve()
    refused = crowded.kubectl_apply(agent("400m", 2), check=False)
    for words in ("DaemonSet shop/agent would stall", "1 of its 2 nodes (node-2)", "1 of those runs it now",
                  "request at most 300m cpu", "free 100m cpu on node-2"):
        assert words in refused.stderr
    assert refused.returncode == 1 and "tenant" not in refused.stderr

    crowded.kubectl_apply(agent("300m", 2))
    crowded.wait_finished(agent("300m"))
    crowded.kubectl_apply(agent("50m", 3))
    crowded.wait_finished(agent("50m"))
    crowded.occupy("node-2", "200m", "late")
    until(lambda: "rollback" in crowded.kubectl_apply(agent("300m", 2), "--dry-run=server").stderr,
          "Berth to see that the earlier revision no longer fits")
    crowded.kubectl("rollout", "undo", "daemonset/agent", "-n", "shop")
    line = server.last_decision(name="agent", dryRun=False, rule="rollback")
    assert (line["verdict"], line["allowed"]) == ("stalls", True)
    assert "Insufficient cpu" in crowded.wait_unschedulable(app="agent")
    assert "node-2" not in nodes_that_run_it(crowded)


def test_a_stall_that_takes_it_from_no_node_is_only_warned_of(crowded, serve):
    server = serve()
    warned = crowded.kubectl_apply(agent("250m", 2, SURGE))
    assert "cannot take its pod beside the old one" in warned.stderr and "set maxSurge: 0" in warned.stderr
    line = server.last_decision(name="agent")
    assert (line["verdict"], line["allowed"], line["rule"]) == ("stalls", True, "keeps-daemons")
    crowded.wait_unschedulable(app="agent")
    assert set(nodes_that_run_it(crowded)) == {"node-1", "node-2"}


def test_scan_and_a_snapshot_know_its_revisions(cluster, tmp_path):
    cluster.create(objects.node())
    port = objects.container(cpu="100m") | {"ports": [{"containerPort": 80, "hostPort": 9100}]}
    exporter = objects.daemon_set(pods={"containers": [port]}, updateStrategy=SURGE)
    cluster.deploy(exporter)
    assert ask(cluster, "scan", "-A")["agent"]["cause"] == "host-port"
    saved = tmp_path / "cluster.json"
    saved.write_text(run_berth("snapshot", env=cluster.env).stdout)
    unchanged = ask(cluster, "check", "--snapshot", saved, "-f", "-", manifest=exporter)["agent"]
    assert (unchanged["verdict"], unchanged["newPods"]) == ("fits", 0)


def test_the_pods_that_it_displaces_are_counted(cluster):
    cluster.create(objects.node("node-1"), objects.node("node-2"))
    cluster.deploy(objects.deployment(pods=objects.pod_spec("450m"), replicas=4))
    critical = agent("400m", priorityClassName="system-node-critical")
    found = ask(cluster, "check", "-f", "-", manifest=critical)["agent"]
    assert (found["verdict"], found["cause"]) == ("at-risk", "displaces-pods")
    assert "it preempts 2 pods" in found["summary"]
    cluster.deploy(critical)
    until(lambda: sum("nodeName" not in pod["spec"] for pod in cluster.pods(app="api")) == 2,
          "two Pending pods")
