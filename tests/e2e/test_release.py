"""`berth check` on whole releases, against what Helm 3 and 4 and the control plane then really do."""
import json
from pathlib import Path

import pytest

from harness import objects, shop
from harness.berth import run_berth
from harness.objects import NO_DOWNTIME, deployment, job, pod_spec
from harness.wait import until


CHART = Path(__file__).parent / "charts" / "anything"


def hook(name, events, cpu="50m", weight=0):
    return job(name, pod_spec(cpu), annotations={"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)})


def app(name, cpu, version=1, **options):
    return deployment(name, pod_spec(cpu, version=version), strategy=NO_DOWNTIME, **options)


def verdicts(report):
    return {workload["name"]: workload["verdict"] for workload in report["workloads"]}


class Release:
    """The release `shop` in the namespace `shop`, on one node with 1000m."""

    def __init__(self, cluster, major, folder):
        self.cluster, self.major, self.folder = cluster, major, folder
        program = getattr(cluster.plane.tools, f"helm{major}")
        self.env = {**cluster.env, "HELM_BIN": str(program)}
        cluster.create(objects.node(cpu="1"), objects.namespace())

    def arguments(self, items, verb="upgrade --install"):
        values = self.folder / "values.json"
        values.write_text(json.dumps({"objects": {item["metadata"]["name"]: item for item in items}}))
        return [*verb.split(), "shop", CHART, "-n", "shop", "-f", values]

    def helm(self, *arguments):
        return self.cluster.helm(self.major, *arguments).stdout

    def apply(self, *items, wait=True):
        self.helm(*self.arguments(items))
        for item in items:
            if wait and item["kind"] == "Deployment":
                self.cluster.wait_finished(item)

    def berth(self, *arguments, stdin=""):
        result = run_berth("check", "-o", "json", *arguments, env=self.env, stdin=stdin)
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        assert result.returncode == (0 if report["ok"] else 1)
        return report

    def check(self, *items, flags=(), helm_flags=()):
        return self.berth(*flags, "--helm", "--", *self.arguments(items), *helm_flags)

    def pipe(self, *items, flags=()):
        rendered = self.helm(*self.arguments(items, "template"))
        return self.berth(*flags, "-n", "shop", "-f", "-", stdin=rendered)

    def saved(self):
        """Flags that judge against a snapshot, and leave Helm and Berth no cluster to ask."""
        path = self.folder / "snapshot.json"
        path.write_text(run_berth("snapshot", env=self.env).stdout)
        return ["--snapshot", path, "--kubeconfig", "/dev/null"]

    def switch(self, name):
        path = self.folder / "berth.yaml"
        path.write_text(f"strict: {{{name}: true}}")
        return ["--config", path]


@pytest.fixture(params=[3, 4], ids=["helm3", "helm4"])
def release(cluster, request, tmp_path):
    return Release(cluster, request.param, tmp_path)


@pytest.fixture
def helm4(cluster, tmp_path):
    """For what does not depend on Helm's version."""
    return Release(cluster, 4, tmp_path)


def test_a_stall_is_found_before_the_migration_and_nothing_is_written(cluster, release):
    release.apply(app("api", "100m"))
    cluster.occupy("node-1", "835m")
    upgrade = [app("api", "100m", 2), hook("migrate", "pre-upgrade")]
    for flags in ([], ["--dry-run=none", "--wait", "--timeout", "5s", "-o", "table", "--force=false"]):
        assert verdicts(release.check(*upgrade, helm_flags=flags)) == {"migrate": "fits", "api": "stalls"}
    assert verdicts(release.pipe(*upgrade)) == {"migrate": "fits", "api": "stalls"}

    assert len(json.loads(release.helm("history", "shop", "-n", "shop", "-o", "json"))) == 1
    assert cluster.api.get("Deployment", "api", "shop")["metadata"]["generation"] == 1
    assert not cluster.api.find("Job", "migrate", "shop")
    release.apply(*upgrade, wait=False)
    assert "Insufficient cpu" in cluster.wait_unschedulable(app="api")


def test_hooks_are_listed_in_the_order_that_helm_runs_them(cluster, release):
    items = [hook("late", "pre-install", weight=10), hook("tie-b", "pre-install", weight=2),
             hook("tie-a", "pre-upgrade, PRE-INSTALL", weight=2), hook("after", "post-install", weight=-9),
             hook("smoke", "test", "9"), hook("undo", "pre-rollback,pre-delete", "9"),
             hook("later", "pre-upgrade", "9")]
    report = release.check(*items)
    assert (report["verdict"], report["hookOrder"]) == ("fits", ["tie-a", "tie-b", "late", "after"])
    assert release.check(*items, helm_flags=["--no-hooks"])["hookOrder"] == []

    release.apply(*items)
    ran = sorted(cluster.api.items("Job", "shop"), key=lambda item: int(item["metadata"]["resourceVersion"]))
    assert [item["metadata"]["name"] for item in ran] == report["hookOrder"]


def test_an_install_is_told_from_an_upgrade(cluster, release):
    items = [app("api", "100m"), hook("seed", "pre-install"), hook("migrate", "pre-upgrade")]

    def seen():
        reports = [release.check(*items, flags=flags) for flags in ([], release.saved())]
        return {(report["operation"], *report["hookOrder"]) for report in reports}

    assert seen() == {("install", "seed")}
    assert release.helm("list", "-n", "shop", "-q") == ""
    release.apply(items[0])
    assert seen() == {("upgrade", "migrate")}
    release.helm("uninstall", "shop", "-n", "shop", "--keep-history")
    assert seen() == {("install", "seed")}


def test_the_example_of_the_manual(cluster):
    """docs/simulation.md works it through."""
    def api(version):
        return app("api", "1200m", version, replicas=3)

    cluster.create(objects.namespace(), *(objects.node(f"node-{number}", cpu="2") for number in (1, 2, 3)))
    cluster.deploy(api(1))
    result = run_berth("check", "-o", "json", "-f", "-", env=cluster.env, stdin=json.dumps(api(2)))
    (workload,) = json.loads(result.stdout)["workloads"]
    assert {fix["type"]: fix["value"] for fix in workload["fixes"]} == {
        "request": "800m", "maxUnavailable": "1"}


def test_a_dropped_workload_frees_its_room(cluster, release):
    release.apply(app("old", "700m"))
    new = app("new", "700m")
    assert release.pipe(new)["verdict"] == "stalls"
    for flags in ([], release.saved()):
        report = release.check(new, flags=flags)
        assert report["verdict"] == "fits"
        assert "deletes Deployment shop/old" in report["notes"][0]
    assert verdicts(release.check(new, hook("migrate", "pre-upgrade", "400m")))["migrate"] == "stalls"
    release.apply(new)


def test_what_helm_keeps_frees_nothing(cluster, release):
    release.apply(app("kept", "400m", annotations={"helm.sh/resource-policy": "keep"}))
    cluster.deploy(app("stray", "400m", annotations={"meta.helm.sh/release-name": "shop",
                                                     "meta.helm.sh/release-namespace": "shop"}))
    new = app("new", "500m")
    assert release.check(new)["verdict"] == "stalls"
    release.apply(new, wait=False)
    assert "Insufficient cpu" in cluster.wait_unschedulable(app="new")
    assert cluster.api.find("Deployment", "kept", "shop") and cluster.api.find("Deployment", "stray", "shop")


def test_reused_values_are_rendered(cluster, release):
    release.helm("install", "shop", shop.CHART, "-n", "shop", "--set", "cpu=600m")
    cluster.wait_finished(shop.api())
    upgrade = ["--helm", "--", "upgrade", "shop", shop.CHART, "-n", "shop", "--set", "version=2"]
    assert release.berth(*upgrade)["verdict"] == "fits"
    assert release.berth(*upgrade, "--reuse-values")["verdict"] == "stalls"
    offline = run_berth("check", *release.saved(), *upgrade, "--reuse-values", env=release.env)
    assert offline.returncode == 2 and "values that Helm would reuse" in offline.stderr


def test_a_snapshot_cannot_tell_what_an_upgrade_without_values_will_be(cluster, helm4):
    helm4.helm("install", "shop", shop.CHART, "-n", "shop", "--set", "cpu=600m")
    cluster.wait_finished(shop.api())
    upgrade = [*helm4.saved(), "--helm", "--", "upgrade", "shop", shop.CHART, "-n", "shop"]
    assert {workload["cause"] for workload in helm4.berth(*upgrade)["workloads"]} == {"reused-values"}
    assert helm4.berth(*upgrade, "--reset-values")["verdict"] == "fits"


def test_recreated_pods_may_make_room(cluster, tmp_path):
    release = Release(cluster, 3, tmp_path)
    release.apply(app("api", "600m"))
    new = app("api", "600m", 2)
    assert release.check(new)["verdict"] == "stalls"
    report = release.check(new, helm_flags=["--recreate-pods"])
    assert (report["verdict"], report["workloads"][0]["cause"]) == ("at-risk", "recreated-pods")


def test_a_hook_hangs_without_the_account_that_the_release_creates_later(cluster, release):
    account = objects.manifest("v1", "ServiceAccount", "migrator", "shop")
    migrate = hook("migrate", "pre-install")
    migrate["spec"]["template"]["spec"]["serviceAccountName"] = "migrator"
    (workload,) = release.check(account, migrate)["workloads"]
    assert (workload["verdict"], workload["cause"]) == ("stalls", "created-too-late")
    assert [(fix["type"], fix["resource"]) for fix in workload["fixes"]] == [
        ("createEarlier", "ServiceAccount migrator")]

    with pytest.raises(AssertionError, match="pre-install"):
        release.helm(*release.arguments([account, migrate]), "--timeout", "1s")
    until(lambda: any("migrator" in event["message"] for event in cluster.api.items("Event", "shop")),
          "the Job controller to miss the account")
    release.helm("uninstall", "shop", "-n", "shop")

    account["metadata"]["annotations"] = {"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "-1"}
    assert release.check(account, migrate)["verdict"] == "fits"
    release.apply(account, migrate)


def test_a_first_install_does_not_wait_for_an_upgrade_hook(release):
    account = objects.manifest("v1", "ServiceAccount", "migrator", "shop")
    migrate = hook("migrate", "post-install,pre-upgrade")
    migrate["spec"]["template"]["spec"]["serviceAccountName"] = "migrator"
    assert release.pipe(account, migrate)["verdict"] == "at-risk"
    release.apply(account, migrate)


def test_what_helm_prints_before_the_release_is_passed_over(release, tmp_path):
    for name, flags in (("live", []), ("saved", release.saved())):
        chart = tmp_path / name
        chart.mkdir()
        needs = {"name": "shop", "version": "1.0.0", "repository": f"file://{shop.CHART}"}
        (chart / "Chart.yaml").write_text(
            json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": [needs]}))
        report = release.berth(*flags, "--helm", "--", "install", "shop", chart, "--dependency-update")
        assert verdicts(report) == {"api": "fits"}


def test_a_failure_of_helm_cannot_pass(release):
    def check(**env):
        result = run_berth("check", "--helm", "--", *release.arguments([], "upgrade"),
                           env={**release.env, **env})
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    assert "has no deployed releases" in check()
    assert "cannot run no-such-helm" in check(HELM_BIN="no-such-helm")


def test_the_atomic_switch(release):
    api = app("api", "100m")
    atomic = {3: "--atomic", 4: "--rollback-on-failure"}[release.major]
    switch = release.switch("requireAtomic")
    refused = release.check(api, flags=switch)
    assert (refused["ok"], refused["verdict"]) == (False, "fits")
    assert atomic in refused["reasons"][0]
    for look_alike in (["--description", atomic], [atomic, f"{atomic}=false"]):
        assert not release.check(api, flags=["--strict"], helm_flags=look_alike)["ok"]
    assert release.check(api, flags=switch, helm_flags=[atomic])["ok"]
    assert release.check(api)["ok"]


def test_workloads_that_fit_alone_stall_together(cluster, helm4):
    one, two = app("one", "600m"), app("two", "600m")
    assert [helm4.pipe(alone)["verdict"] for alone in (one, two)] == ["fits", "fits"]
    assert helm4.pipe(one, two)["verdict"] == "stalls"
    helm4.apply(one, two, wait=False)
    assert "Insufficient cpu" in cluster.wait_unschedulable()


def test_surges_that_take_turns_get_a_note_and_finish(helm4):
    helm4.apply(app("one", "300m"), app("two", "300m"))
    upgrade = [app("one", "300m", 2), app("two", "300m", 2)]
    report = helm4.check(*upgrade)
    assert report["verdict"] == "fits"
    assert any("turn" in note for workload in report["workloads"] for note in workload["notes"])
    helm4.apply(*upgrade)


def test_a_post_hook_meets_the_rolled_out_release(helm4):
    api = app("api", "800m")
    assert helm4.check(api, hook("job", "pre-install", "300m"))["verdict"] == "fits"
    after = hook("job", "post-install", "300m")
    assert verdicts(helm4.check(api, after, helm_flags=["--wait"])) == {"api": "fits", "job": "stalls"}
    # Without --wait it may get the room first.
    assert verdicts(helm4.check(api, after)) == {"api": "fits", "job": "at-risk"}


def test_the_release_brings_its_own_quota(helm4):
    helm4.apply(objects.quota("cpu", {"requests.cpu": "150m"}), app("api", "100m"))
    api = app("api", "100m", 2)
    assert helm4.check(objects.quota("cpu", {"requests.cpu": "150m"}), api)["verdict"] == "stalls"
    raised = objects.quota("cpu", {"requests.cpu": "200m"})
    assert helm4.check(raised, api)["verdict"] == "fits"
    assert verdicts(helm4.check(raised, api, hook("migrate", "pre-upgrade", "80m")))["migrate"] == "stalls"
    helm4.apply(raised, api)


def assert_only_strictness_refuses(release, switch, item):
    assert [release.pipe(item, flags=flags)["ok"]
            for flags in ([], release.switch(switch), ["--strict"])] == [True, False, False]


def test_strict_refuses_at_risk(helm4):
    elsewhere = deployment(pods=pod_spec(schedulerName="another"))
    assert helm4.pipe(elsewhere)["verdict"] == "at-risk"
    assert_only_strictness_refuses(helm4, "refuseAtRisk", elsewhere)


def test_strict_sets_pending_demand_aside(cluster, helm4):
    cluster.create(objects.pod("waiting", pod_spec("950m", nodeSelector={"pool": "none"}), "platform"))
    cluster.wait_unschedulable("platform")
    assert helm4.pipe(deployment())["pendingDemand"]["cpuMillicores"] == 950
    assert_only_strictness_refuses(helm4, "reservePending", deployment())


@pytest.mark.parametrize("fault", [{"unschedulable": True}, {"ready": False}], ids=["cordoned", "not-ready"])
def test_strict_requires_healthy_nodes(cluster, helm4, fault):
    cluster.create(objects.node("node-2", **fault))
    assert_only_strictness_refuses(helm4, "requireHealthyNodes", deployment())


def test_strict_refuses_unknown(cluster, tmp_path):
    config = tmp_path / "berth.yaml"
    config.write_text("strict: {refuseUnknown: true}")
    for flags, refused in (([], False), (["--config", config], True), (["--strict"], True)):
        result = run_berth("check", *flags, "-o", "json", "-f", "-", stdin=json.dumps(deployment()),
                           env=cluster.env)
        [workload] = json.loads(result.stdout)["workloads"]
        assert (result.returncode, workload["verdict"], workload["refused"]) == (2, "unknown", refused)
