"""What each release stored in a real cluster must open in every later one. Never edit these files."""
import json
from pathlib import Path

from harness import objects
from harness.audit_lines import audit
from harness.berth import run_berth
from harness.wait import until

STORED = Path(__file__).parent / "released" / "0.1.0"
SECOND = STORED.with_name("0.2.0")


def status(*flags):
    result = run_berth("status", "-o", "json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_an_audit_log_is_read_whole():
    read = audit(STORED / "audit.jsonl")
    assert len(read["decisions"]) == 11
    assert read["scorecard"]["total"]["wouldRefuse"]["stalled"] == 1
    assert read["scorecard"]["total"]["refused"] == 1
    assert read["backgroundWrites"]["failed"] == 0, "its three stale writes are no failures"
    assert read["input"]["unreadable"] == 0


def test_a_snapshot_is_read_whole(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("evidence: {snapshotMaxAge: 876000h}")
    flags = ["--snapshot", STORED / "snapshot.json", "--config", config]
    scan = json.loads(run_berth("scan", "-o", "json", *flags).stdout)
    assert (scan["evidence"]["time"], scan["free"]["cpuMillicores"]) == ("2026-12-25T13:00:30Z", 1800)
    shown = status(*flags)
    assert [(row["name"], row["asleep"], row["problems"]) for row in shown["namespaces"]] == [("shop", 2, [])]
    assert [(row["name"], row["state"]) for row in shown["expectedNodes"]] == [("node-1", "ready"),
                                                                               ("node-3", "overdue")]


def test_leases_are_read_and_a_sleeping_namespace_wakes(cluster, replicas):
    saved = {(item["kind"], item["metadata"]["name"]): item["metadata"].get("annotations")
             for item in json.loads((STORED / "snapshot.json").read_text())["items"]}
    sleeper = objects.deployment("shop", replicas=0)
    sleeper["metadata"].update(annotations=saved["Deployment", "shop"],
                               labels={"app.kubernetes.io/name": "shop"})
    cluster.create(objects.node(), objects.namespace(annotations=saved["Namespace", "shop"]), sleeper,
                   *json.loads((STORED / "leases.json").read_text()))
    live = ["--kubeconfig", cluster.plane.kubeconfig]
    shown = status(*live)
    assert [(row["name"], row["intervalMs"]) for row in shown["staggerGroups"]] == [("namespace/shop", 3000)]
    assert shown["expectedNodes"][1]["since"].startswith("2026-12-25T13:00:09")
    assert "asleep" in run_berth("wait", "app", "shop", "-n", "shop", "--timeout", "0", *live).stdout

    replicas.start()
    assert run_berth("resume", "shop", *live).returncode == 0
    until(lambda: cluster.api.get("Deployment", "shop", "shop")["spec"]["replicas"] == 2, "the count")
    assert '"warning"' not in replicas.leader().log()


def test_the_second_releases_log_and_snapshot_are_read_whole():
    read = audit(SECOND / "audit.jsonl")
    assert (read["totals"]["writes"], read["input"]["outcomes"], read["input"]["unreadable"]) == (12, 6, 0)
    assert [write["kind"] for write in read["refusals"]["latest"]] == ["Release"]
    scan = run_berth("scan", "-o", "json", "--snapshot", SECOND / "snapshot.json", "--config", "/dev/stdin",
                     stdin="evidence: {snapshotMaxAge: 876000h}")
    report = json.loads(scan.stdout)
    assert (report["free"]["cpuMillicores"], report["verdict"], scan.stderr) == (65, "stalls", "")


def test_the_second_releases_leases_are_read(cluster, replicas):
    cluster.create(objects.node(), objects.namespace(),
                   objects.namespace("paced", annotations={"berth/staggerInterval": "3s"}),
                   *json.loads((SECOND / "leases.json").read_text()))
    shown = status("--kubeconfig", cluster.plane.kubeconfig)
    assert [(row["name"], row["intervalMs"]) for row in shown["staggerGroups"]] == [("namespace/paced", 3000)]
    assert shown["expectedNodes"][1]["since"].startswith("2026-12-30T03:12:18")

    replicas.start(register=True)
    gated = objects.deployment(pods=objects.pod_spec(schedulingGates=[{"name": "berth/stagger"}]),
                               namespace="paced")
    cluster.deploy(gated, objects.deployment())
    assert '"warning"' not in replicas.leader().log()
