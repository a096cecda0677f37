"""Pods that start after a change, and kinds that Berth does not judge: none gets a bare "Go ahead"."""
import json

import pytest

from harness import objects
from harness.berth import run_berth

API = objects.deployment(pods=objects.pod_spec("300m"))
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}
FITS, NOT_JUDGED = ("fits", None), ("at-risk", "not-judged")


def custom(api_version, kind, annotations=None, **spec):
    return objects.manifest(api_version, kind, "other", "shop", annotations=annotations, spec=spec)


def autoscaler(least):
    return custom("autoscaling/v2", "HorizontalPodAutoscaler", minReplicas=least, maxReplicas=9,
                  scaleTargetRef=TARGET)


def scaled_object(least, annotations=None):
    return custom("keda.sh/v1alpha1", "ScaledObject", annotations, minReplicaCount=least,
                  scaleTargetRef={"name": "api"})


def cron_job(cpu, **spec):
    job = objects.job(pods=objects.pod_spec(cpu))
    return custom("batch/v1", "CronJob", schedule="@daily", jobTemplate={"spec": job["spec"]}, **spec)


def check(*source, release, env=None):
    result = run_berth("check", *source, "-f", "-", "-o", "json", "--strict", env=env,
                       stdin=json.dumps(objects.listing(release)))
    assert result.stdout, result.stderr
    found = {one["kind"]: (one["verdict"], one["cause"]) for one in json.loads(result.stdout)["workloads"]}
    assert (result.returncode == 0) == (set(found.values()) <= {FITS})
    return found


@pytest.mark.parametrize("live, release, expected", [
    ([], [API, autoscaler(3)], {"Deployment": FITS}),
    ([], [API, autoscaler(4)], {"Deployment": ("stalls", "insufficient-cpu")}),
    ([], [scaled_object(4), API], {"Deployment": ("stalls", "insufficient-cpu")}),
    ([], [scaled_object(4, {"autoscaling.keda.sh/paused": "true"}), API], {"Deployment": FITS}),
    ([], [objects.deployment(pods=objects.pod_spec("2"), replicas=0), autoscaler(4)], {"Deployment": FITS}),
    ([autoscaler(4)], [API], {"Deployment": ("at-risk", "autoscaler-minimum")}),
    ([autoscaler(4)], [API, autoscaler(2)], {"Deployment": FITS}),
    ([autoscaler(4)], [API, scaled_object(2)], {"Deployment": FITS}),
    ([custom("argoproj.io/v1alpha1", "Rollout", workloadRef=TARGET)], [API], {"Deployment": NOT_JUDGED}),
    ([], [custom("argoproj.io/v1alpha1", "Rollout"), objects.pod("bare")],
     {"Rollout": NOT_JUDGED, "Pod": NOT_JUDGED}),
    ([], [custom("db.example/v1", "Cluster", nodes=[{"resources": {"requests": {"cpu": "1"}}}]),
          custom("db.example/v1", "Pool", template={"spec": objects.pod_spec()}),
          custom("db.example/v1", "Backup", resources={"requests": {"storage": "1Gi"}})],
     {"Cluster": NOT_JUDGED, "Pool": NOT_JUDGED}),
    ([], [custom("v1", "Pod", {"helm.sh/hook": "test"}, **objects.pod_spec())], {}),
    ([], [cron_job("2")], {"CronJob": ("at-risk", "cron-job")}),
    ([], [cron_job("1")], {}),
    ([], [cron_job("2", suspend=True)], {}),
])
def test_verdicts(tmp_path, live, release, expected):
    snapshot = tmp_path / "cluster.json"
    snapshot.write_text(json.dumps(objects.listing([objects.node(), objects.pod("tenant", {
        **objects.pod_spec("0"), "nodeName": "node-1"}), *live])))
    assert check("--snapshot", snapshot, release=release) == expected


def test_a_live_autoscaler_is_read_and_a_deleted_pod_does_not_come_back(cluster):
    def vault(cpu):
        return objects.stateful_set(pods=objects.pod_spec(cpu), updateStrategy={"type": "OnDelete"})

    cluster.create(objects.node(), autoscaler(4))
    cluster.deploy(vault("100m"))
    assert check(release=[API], env=cluster.env) == {"Deployment": ("at-risk", "autoscaler-minimum")}
    assert check(release=[vault("1")], env=cluster.env) == {"StatefulSet": FITS}
    assert check(release=[vault("2")], env=cluster.env) == {"StatefulSet": ("at-risk", "on-delete")}
    cluster.api.replace(vault("2"))
    cluster.wait_finished(vault("2"))
    scanned = json.loads(run_berth("scan", "-A", "-o", "json", env=cluster.env).stdout)
    assert [one["cause"] for one in scanned["workloads"]] == ["on-delete"]
    cluster.api.delete("Pod", "db-0", "shop")
    assert "Insufficient cpu" in cluster.wait_unschedulable(app="db")
