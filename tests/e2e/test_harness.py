"""The harness itself: other tests prove nothing unless these hold."""
import pytest

from harness import objects
from harness.api import ApiError, address
from harness.berth import assert_no_sanitizer_report
from harness.kubelet import Hold, is_ready, labelled
from harness.wait import until


def test_without_berth_a_surge_that_lacks_room_hangs_until_room_is_freed(cluster):
    cluster.create(objects.node(cpu="1"))
    cluster.occupy("node-1", "835m")
    cluster.deploy(objects.deployment(strategy=objects.NO_DOWNTIME))
    upgrade = objects.deployment(pods=objects.pod_spec(version=2), strategy=objects.NO_DOWNTIME)
    cluster.kubectl_apply(upgrade)
    assert "Insufficient cpu" in cluster.wait_unschedulable()
    cluster.api.delete("Pod", "tenant", "platform")
    assert cluster.wait_finished(upgrade)["status"]["updatedReplicas"] == 1


def test_held_pods_stay_until_released(cluster):
    cluster.kubelet.hold(Hold.UNREADY, labelled(app="api"))
    cluster.kubelet.hold(Hold.RUNNING, labelled(app="migrate"))
    cluster.kubelet.hold(Hold.TERMINATING, labelled(app="tenant"))
    leaving = objects.pod("tenant", labels={"app": "tenant"})
    cluster.create(objects.node(), objects.deployment(), objects.job(), leaving)
    until(lambda: [pod["status"]["phase"] for pod in cluster.pods()] == ["Running"] * 3, "pods to run")
    cluster.api.delete(*address(leaving))
    assert not is_ready(cluster.pods(app="api")[0])

    cluster.kubelet.release(Hold.UNREADY)
    cluster.wait_finished(objects.deployment())
    assert cluster.pods(app="migrate")[0]["status"]["phase"] == "Running"
    assert cluster.api.find(*address(leaving))

    cluster.kubelet.release()
    cluster.wait_finished(objects.job())
    until(lambda: not cluster.api.find(*address(leaving)), "the deleted pod to go")


def test_a_sweep_leaves_nothing_behind(cluster, sweeper):
    cluster.create(objects.node())
    cluster.deploy(objects.stateful_set(replicas=2), objects.job())
    sweeper.sweep()
    assert [item for kind in ("Node", "Pod", "ControllerRevision") for item in cluster.api.items(kind)] == []
    assert not cluster.api.find("Namespace", "shop")


def test_a_service_account_has_only_the_rights_that_it_is_given(cluster):
    cluster.create(objects.manifest("v1", "ServiceAccount", "reader", "shop"))
    client = cluster.plane.client(cluster.service_account_token("reader", "shop"))
    with pytest.raises(ApiError, match='403.*"system:serviceaccount:shop:reader" cannot list'):
        client.items("Node")


def test_a_pod_needs_its_service_account(cluster):
    cluster.create(objects.pod("usual"))
    assert cluster.pods()[0]["spec"]["serviceAccountName"] == "default"
    with pytest.raises(ApiError, match='serviceaccount "absent" not found'):
        cluster.create(objects.pod("other", objects.pod_spec(serviceAccountName="absent")))


@pytest.mark.parametrize("line", [
    "==7==ERROR: AddressSanitizer: heap-use-after-free", "==7==ERROR: LeakSanitizer: detected memory leaks",
    "WARNING: ThreadSanitizer: data race (pid=7)", "fit.c:10:4: runtime error: signed integer overflow"])
def test_a_sanitizer_report_is_a_failure(line):
    with pytest.raises(AssertionError, match="sanitizer report"):
        assert_no_sanitizer_report(f"listening\n{line}\n")
