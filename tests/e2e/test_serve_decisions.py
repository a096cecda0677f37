"""How `berth serve` turns a verdict into a decision: modes, skips, passes, holds and rereads."""
import json
import re
import time

import pytest

from harness import objects, reviews, shop
from harness.api import ApiError
from harness.lag import LaggingProxy
from harness.reviews import ask, review, upgrade
from harness.wait import until


@pytest.fixture
def saved(start_server, tmp_path):
    """Starts Berth on the saved shop."""
    def start(*flags, free=65, mode="enforce", more=(), **config):
        (tmp_path / "cluster.json").write_text(json.dumps(reviews.saved_shop(free, *more)))
        (tmp_path / "berth.yaml").write_text(json.dumps(config))
        return start_server("--snapshot", tmp_path / "cluster.json", "--config", tmp_path / "berth.yaml",
                            "--mode", mode, *flags)

    return start


def outcome(server, document):
    """The verdict, the decision and the rule, on which the answer and the audit line must agree."""
    response = ask(server, document)
    line = server.last_decision(uid=response["uid"])
    told = [response["auditAnnotations"].get(key) for key in ("verdict", "decision", "rule")]
    assert told == [line.get(key) for key in ("verdict", "decision", "rule")]
    assert response["allowed"] == line["allowed"] == (line["decision"] != "refused")
    assert not response["allowed"] or ("warnings" in response) == (line["decision"] == "warned")
    return tuple(told)


def creation(name="web", cpu="2", namespace="shop", **fields):
    return review(objects.deployment(name, objects.pod_spec(cpu), namespace=namespace), **fields)


def hook(events):
    return review(objects.job(annotations={"helm.sh/hook": events}))


def in_an_hour():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))


REFUSED = ("stalls", "refused", None)
BY_MODE = {"off": ("skipped", "admitted", "mode-off"), "audit": ("stalls", "admitted", None),
           "warn": ("stalls", "warned", None), "enforce": REFUSED}


def test_a_refusal_is_a_403_that_offers_the_override(saved):
    status = ask(saved(), upgrade())["status"]
    lines = status["message"].splitlines()
    assert (status["code"], status["reason"]) == (403, "Forbidden")
    assert lines[0].startswith("Deployment shop/api would stall at 0 of 1 pods updated")
    assert re.fullmatch(r"  to go ahead anyway: kubectl annotate --overwrite namespace shop "
                        r"berth/overrideUntil=[-\dT:]+Z", lines[-2])


@pytest.mark.parametrize("flag", BY_MODE)
def test_the_namespace_label_overrides_the_mode(saved, flag):
    server = saved(mode=flag,
                   more=[objects.namespace(mode, {"berth/mode": mode}) for mode in (*BY_MODE, "loud")])
    assert outcome(server, creation()) == outcome(server, creation(namespace="loud")) == BY_MODE[flag]
    for mode, expected in BY_MODE.items():
        assert outcome(server, creation(namespace=mode)) == expected
        assert server.last_decision(namespace=mode)["wouldRefuse"] == (mode != "off")
    warnings = ask(server, creation(namespace="loud")).get("warnings", [])
    assert any('"loud" is not off, audit' in line for line in warnings) == (flag in ("warn", "enforce"))


def test_warn_mode_says_all_that_a_refusal_would(saved):
    warnings = "\n".join(ask(saved(mode="warn"), upgrade())["warnings"])
    for words in ("would stall", "65m free", "request at most 65m cpu", "enforce would refuse it"):
        assert words in warnings


def test_what_is_exempt_or_no_rollout_is_skipped(saved):
    server = saved("-n", "gate", exempt={"namespaces": ["infra"], "users": ["operator"]},
                   more=[objects.namespace("kube-system", {"berth/mode": "enforce"})])
    for document, rule in [
        *[(creation(namespace=name), "exempt-namespace") for name in ("kube-system", "gate", "infra")],
        (creation(user="operator"), "exempt-user"),
        (review(objects.job()), "not-a-rollout"),
        (upgrade(subResource="status"), "not-a-rollout"),
        (upgrade(operation="DELETE", object=None), "not-a-rollout"),
    ]:
        assert outcome(server, document) == ("skipped", "admitted", rule)
    assert outcome(server, creation(namespace="berth-system")) == REFUSED


@pytest.mark.parametrize("flags", [(), ("--strict",)])
def test_what_always_passes(saved, flags):
    server = saved(*flags, headroom={"holdFor": 0})
    restarted = shop.api()
    restarted["spec"]["template"]["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": "now"}
    for document, expected in [
        (upgrade(), REFUSED), (upgrade(restarted), REFUSED), (upgrade(shop.api(2, replicas=2)), REFUSED),
        (hook("pre-upgrade,pre-rollback"), REFUSED),
        (upgrade(shop.api(0)), ("stalls", "warned", "rollback")),
        (hook("pre-rollback, post-delete"), ("stalls", "warned", "recovery-hook")),
        (upgrade(shop.api(replicas=2)), ("stalls", "warned", "replicas")),
        (reviews.scale(2), ("stalls", "warned", "replicas")),
        (reviews.scale(0), ("fits", "admitted", "no-new-pods")),
        (upgrade(shop.api()), ("fits", "admitted", "no-new-pods")),
        (upgrade(shop.api(2, replicas=0)), ("fits", "admitted", "no-new-pods")),
        (upgrade(available=0), ("stalls", "warned", "degraded")),
        (upgrade(shop.api(2, annotations={"berth/overrideUntil": in_an_hour()})),
         ("stalls", "warned", "override")),
    ]:
        assert outcome(server, document) == expected, document
        assert server.last_decision()["wouldRefuse"] == (expected == REFUSED)


def test_an_override_is_recorded_and_a_bad_one_is_quoted(saved):
    until_then = in_an_hour()
    server = saved(more=[objects.namespace("ops", annotations={
        "berth/overrideUntil": until_then, "berth/overrideReason": "incident 7"})])
    assert outcome(server, creation(namespace="ops")) == ("stalls", "warned", "override")
    line = server.last_decision()
    assert (line["overrideUntil"], line["overrideReason"]) == (until_then, "incident 7")
    response = ask(server, upgrade(shop.api(2, annotations={"berth/overrideUntil": "soon\n"})))
    assert not response["allowed"]
    assert r'on the workload is ignored: "soon\n" is not' in response["warnings"][0]


def test_only_a_configured_users_dry_run_refusal_becomes_a_warning(saved):
    server = saved(dryRunUsers=["flux"])
    assert outcome(server, upgrade(dryRun=True)) == outcome(server, upgrade(user="flux")) == REFUSED
    assert outcome(server, upgrade(user="flux", dryRun=True)) == ("stalls", "warned", "dry-run-user")


def verdict(server, document):
    return ask(server, document)["auditAnnotations"]["verdict"]


@pytest.mark.threaded
def test_only_an_admitted_real_change_holds_room_and_only_once(saved):
    server = saved(free=500, headroom={"holdFor": "1h"})

    def rival(cpu):
        return verdict(server, creation("rival", cpu, dryRun=True))

    assert verdict(server, creation(cpu="300m", dryRun=True)) == "fits"
    assert verdict(server, creation(cpu="600m")) == "stalls"
    assert rival("500m") == "fits"
    assert [verdict(server, creation(cpu="300m")) for _ in range(3)] == ["fits"] * 3
    assert [rival(cpu) for cpu in ("200m", "201m", "501m")] == ["fits", "at-risk", "stalls"]
    assert verdict(server, reviews.scale(2)) == "fits"
    assert [rival(cpu) for cpu in ("100m", "101m")] == ["fits", "at-risk"]


@pytest.fixture
def lagging(cluster, serve, tmp_path):
    """Starts Berth behind a proxy that holds back the watch of one resource."""
    proxies = []

    def start(resource, *flags):
        proxies.append(LaggingProxy(cluster.plane, resource))
        return serve(*flags, kubeconfig=proxies[-1].write_kubeconfig(tmp_path / "kubeconfig")), proxies[-1]

    yield start
    for proxy in proxies:
        proxy.close()


@pytest.mark.threaded
def test_a_hold_ends_when_the_watch_shows_the_change(cluster, lagging, tmp_path):
    shop.deploy_api(cluster, free_millicores=500)
    (tmp_path / "berth.yaml").write_text("headroom: {holdFor: 1h}")
    server, proxy = lagging("deployments", "--config", tmp_path / "berth.yaml")

    def holds(count):
        until(lambda: f"\nberth_holds {count}\n" in server.get("/metrics")[1], f"{count} holds")

    cluster.deploy(objects.deployment("web"))
    cluster.kubectl("scale", "-n", "shop", "deployment/api", "--replicas=2")
    holds(2)
    proxy.caught_up.set()
    holds(0)


@pytest.mark.threaded
def test_a_quota_is_reread_before_it_refuses(cluster, lagging):
    shop.deploy_api(cluster, free_millicores=500)
    cluster.create(objects.quota("cpu", {"requests.cpu": "150m"}))

    def set_quota(cpu):
        cluster.api.patch("ResourceQuota", "cpu", "shop", {"spec": {"hard": {"requests.cpu": cpu}}})
        until(lambda: cluster.api.get("ResourceQuota", "cpu", "shop")["status"].get("hard") ==
              {"requests.cpu": cpu}, "the quota's status")

    def admitted():
        try:
            return bool(cluster.api.apply(shop.api(2), dryRun="All"))
        except ApiError as error:
            assert "quota" in error.message.lower()
            return False

    set_quota("150m")
    server, proxy = lagging("resourcequotas")
    assert not admitted()
    set_quota("500m")
    assert admitted()
    assert server.last_decision(allowed=True)["verdict"] == "fits"
    set_quota("150m")
    proxy.failing = True
    assert admitted() and "could not be reread" in "".join(cluster.api.warnings)
    assert server.last_decision(rule="unconfirmed")["verdict"] == "stalls"


def test_the_correction_of_a_stuck_stateful_set_passes(cluster, serve):
    def db(cpu):
        return objects.stateful_set(pods=objects.pod_spec(cpu), replicas=3)

    cluster.create(objects.node())
    cluster.deploy(db("100m"))
    cluster.api.apply(db("2"))
    cluster.wait_unschedulable(app="db")

    def stuck():
        status = cluster.api.get("StatefulSet", "db", "shop")["status"]
        return (status.get("updatedReplicas"), status.get("availableReplicas")) == (1, 2)

    until(stuck, "the update to stop at its first pod")
    server = serve()
    assert "db-2" in cluster.kubectl_apply(db("200m")).stderr
    line = server.last_decision(name="db")
    assert (line["verdict"], line["rule"]) == ("stalls", "degraded")
