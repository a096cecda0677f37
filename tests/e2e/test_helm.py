"""Berth behind a real API server, as a user of Helm 3 or Helm 4 meets it."""
import json
import re

import pytest

from harness import objects, shop
from harness.kubelet import Hold, running_image
from harness.objects import image, job
from harness.rollout import is_finished

ATOMIC = {3: "--atomic", 4: "--rollback-on-failure"}


class Release:
    def __init__(self, cluster, major):
        self.cluster = cluster
        self.major = major

    def install(self, free_millicores):
        shop.prepare_node(self.cluster, free_millicores)
        self.cluster.helm(self.major, "install", "shop", shop.CHART, "-n", "shop")
        self.cluster.wait_finished(shop.api())

    def upgrade(self, *flags, version=2):
        return self.cluster.helm(self.major, "upgrade", "shop", shop.CHART, "-n", "shop",
                                 "--set", f"version={version}", *flags, check=False)

    def history(self):
        return json.loads(self.cluster.helm(self.major, "history", "shop", "-n", "shop", "-o", "json").stdout)


@pytest.fixture(params=[3, 4], ids=["helm3", "helm4"])
def release(cluster, request):
    return Release(cluster, request.param)


def test_65m_free_is_refused_after_the_hook_fits(cluster, serve, release):
    release.install(free_millicores=65)
    server = serve()
    result = release.upgrade("--wait")

    assert result.returncode == 1
    for words in ("UPGRADE FAILED", "Deployment shop/api would stall", "100m cpu", "65m free"):
        assert words in result.stderr
    assert server.last_decision(kind="Job", operation="CREATE")["verdict"] == "fits"
    assert is_finished(cluster.api.get("Job", "migrate", "shop"))
    assert shop.running_images(cluster) == [image(1)]


def test_105m_free_is_admitted_with_a_note_and_completes(cluster, serve, release):
    release.install(free_millicores=105)
    server = serve()
    result = release.upgrade("--wait")

    assert result.returncode == 0, result.stderr
    assert re.search("only 5m.* to spare", result.stderr)
    assert server.last_decision(kind="Deployment")["verdict"] == "fits"
    cluster.wait_finished(job())
    cluster.wait_finished(shop.api(2))
    assert shop.running_images(cluster) == [image(2)]


@pytest.mark.parametrize("free, words", [(65, "65m free"), (105, "only 5m")])
def test_a_rendered_chart_can_be_tried_with_a_server_dry_run(cluster, serve, release, free, words):
    release.install(free)
    serve()
    rendered = cluster.helm(release.major, "template", "shop", shop.CHART, "--set", "version=2").stdout
    result = cluster.kubectl("apply", "-n", "shop", "--dry-run=server", "-f", "-", stdin=rendered,
                             check=False)

    assert (result.returncode == 0) == (free == 105)
    assert words in result.stderr
    assert not cluster.api.find("Job", "migrate", "shop")
    assert cluster.api.get("Deployment", "api", "shop")["metadata"]["generation"] == 1


def test_a_hook_that_cannot_fit_is_refused_before_it_runs(cluster, serve, release):
    release.install(free_millicores=40)
    server = serve()
    result = release.upgrade()

    assert result.returncode == 1
    for words in ("Job shop/migrate would stall", "50m cpu", "40m free"):
        assert words in result.stderr
    assert not cluster.api.find("Job", "migrate", "shop")
    assert cluster.pods(app="migrate") == []
    assert server.decisions(kind="Deployment") == []


def test_a_refused_atomic_upgrade_leaves_the_release_deployed(cluster, serve, release):
    release.install(free_millicores=65)
    serve()
    result = release.upgrade(ATOMIC[release.major])

    assert result.returncode == 1 and "65m free" in result.stderr
    latest = release.history()[-1]
    assert (latest["status"], latest["description"]) == ("deployed", "Rollback to 1")
    assert shop.running_images(cluster) == [image(1)]


def test_the_override_can_be_copied_when_helm_joins_two_refusals(cluster, serve, release):
    cluster.create(objects.node(), objects.namespace())

    def upgrade(cpu):
        items = [objects.deployment(name, objects.pod_spec(cpu)) for name in ("api", "web")]
        return cluster.helm(release.major, "upgrade", "--install", "shop", shop.CHART.with_name("anything"),
                            "-n", "shop", f"--set-json=objects={json.dumps(items)}", check=False)

    upgrade("100m")
    for name in ("api", "web"):
        cluster.wait_finished(objects.deployment(name))
    serve()
    error = upgrade("9").stderr.partition("Error: ")[2]
    commands = re.findall(r"to go ahead anyway: kubectl (.*)", error)
    assert len(commands) == 2
    for command in commands:
        cluster.kubectl(*command.split())
    assert upgrade("9").returncode == 0


def test_a_failed_atomic_upgrade_rolls_back_through_berth_on_a_full_cluster(cluster, serve, release):
    release.install(free_millicores=100)
    cluster.kubelet.hold(Hold.UNREADY, running_image(image(2)))
    server = serve()
    result = release.upgrade(ATOMIC[release.major], "--no-hooks", "--timeout=10s")

    assert result.returncode == 1 and "rolled back" in result.stderr
    assert len(server.decisions(kind="Deployment", operation="UPDATE", allowed=True)) >= 2
    assert server.decisions(allowed=False) == []
    latest = release.history()[-1]
    assert (latest["status"], latest["description"]) == ("deployed", "Rollback to 1")
    cluster.wait_finished(shop.api())
    assert shop.running_images(cluster) == [image(1)]


def test_an_upgrade_that_changes_nothing_passes_on_a_full_cluster(cluster, serve, release):
    release.install(free_millicores=0)
    serve()
    result = release.upgrade("--no-hooks", "--wait", version=1)
    assert (result.returncode, result.stderr) == (0, "")
    assert release.history()[-1]["status"] == "deployed"
