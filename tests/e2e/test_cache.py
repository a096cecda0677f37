"""Credentials, lists and watches against the real API server."""
import base64
import json
import os
import sys

import pytest

from harness import objects, probe
from harness.api import ApiError
from harness.berth import run_berth
from harness.control_plane import ADMIN, ControlPlane
from harness.faulty_api import KINDS
from harness.probe import NODE, TENANT
from harness.process import run
from harness.wait import until

EXEC_API = "client.authentication.k8s.io/v1"
RBAC_API = "rbac.authorization.k8s.io/v1"


@pytest.fixture(scope="module")
def module_plane(tools, tmp_path_factory):
    """Its own, since it restarts the API server. Only that and etcd run."""
    folder = tmp_path_factory.mktemp("cache-plane")
    with ControlPlane(tools, folder, api_server_flags=[f"--client-ca-file={folder}/serving.crt"]) as plane:
        plane.scheduler.stop()
        plane.controller_manager.stop()
        until(lambda: plane.api.find("Namespace", "default"), "the default namespace")
        plane.api.create(NODE)
        yield plane


@pytest.fixture
def plane(module_plane):
    module_plane.api.create(TENANT)
    yield module_plane
    if not module_plane.api_server.started:
        module_plane.start_api_server()
    remove_pods(module_plane)


@pytest.fixture
def kubeconfig(plane, tmp_path):
    def write(user, **cluster):
        cluster = {"server": plane.url, "certificate-authority": str(plane.ca), **cluster}
        path = tmp_path / "kubeconfig"
        path.write_text(json.dumps({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "c", "user": user}]}))
        return path

    return write


def remove_pods(plane):
    plane.api.delete("Pod", namespace="default", gracePeriodSeconds="0")


def check(*flags, **options):
    return run_berth("check", "-f", "-", "-o", "json", *flags, stdin=json.dumps(probe.ROLLOUT), **options)


def assert_reads_the_cluster(*flags, **options):
    result = check(*flags, **options)
    assert (result.returncode, result.stderr) == (1, "")


def assert_fails(kubeconfig, cause):
    result = check("--kubeconfig", kubeconfig)
    assert result.returncode == 2 and cause in result.stderr, result.stderr


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def make_pair(folder, *flags):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/O=system:masters/CN=ada", "-keyout", folder / "ada.key", "-out", folder / "ada.crt",
        *flags)
    return folder / "ada.crt", folder / "ada.key"


def plugin(folder, code, **fields):
    path = folder / "plugin"
    path.write_text(f"#!{sys.executable}\nimport json, os, sys\n{code}\n")
    path.chmod(0o700)
    return {"exec": {"apiVersion": EXEC_API, "command": "./plugin", **fields}}


def printing(status):
    return f"print(json.dumps(dict(apiVersion='{EXEC_API}', kind='ExecCredential', status={status})))"


def may_list(plane, token, plural):
    try:
        return bool(plane.client(token).request("GET", f"/api/v1/{plural}"))
    except ApiError:
        return False


def grant(plane, name, without=()):
    """The least that Berth needs, less some kinds."""
    rule = {"apiGroups": ["*"], "verbs": ["list", "watch"]}
    plane.api.apply(objects.manifest(RBAC_API, "ClusterRole", name, rules=[
        {**rule, "resources": sorted(set(KINDS) - {"configmaps", *without})},
        {**rule, "resources": ["configmaps"], "resourceNames": ["cluster-autoscaler-status"]}]))


def account(plane, name, without=()):
    """Makes a service account with those rights; returns a function that issues a token bound to a Secret."""
    grant(plane, name, without)
    plane.api.apply(objects.manifest("v1", "ServiceAccount", name, "default"))
    plane.api.apply(objects.manifest(
        RBAC_API, "ClusterRoleBinding", name, roleRef={"kind": "ClusterRole", "name": name},
        subjects=[{"kind": "ServiceAccount", "name": name, "namespace": "default"}]))

    def issue(secret=name):
        plane.api.apply(objects.manifest("v1", "Secret", secret, "default"))
        request = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": secret}}}
        path = plane.api.path("ServiceAccount", name, "default", "token")
        answer = plane.api.request("POST", path, request)
        until(lambda: may_list(plane, answer["status"]["token"], "namespaces"), "the role to take effect")
        return answer["status"]["token"]

    return issue


def short_lived(tmp_path):
    (tmp_path / "config.yaml").write_text("evidence: {liveMaxAge: 5s}")
    return "--mode", "enforce", "--config", tmp_path / "config.yaml"


def test_tokens(plane, kubeconfig, tmp_path):
    token = plane.tokens[ADMIN]
    (tmp_path / "token").write_text(token + "\n")
    assert_reads_the_cluster("--kubeconfig", kubeconfig({"token": token}))
    assert_reads_the_cluster(env={"KUBECONFIG": f"{tmp_path}/gone:{kubeconfig({'tokenFile': 'token'})}"})
    assert_fails(kubeconfig({"token": "wrong"}), "rejected the credentials")
    assert_fails(kubeconfig({"token": token, "as": "grace", "as-user-extra": {"a/b": ["c"]}}),
                 'User "grace" cannot list')


def test_client_certificates(plane, kubeconfig, tmp_path):
    crt, key = make_pair(tmp_path, "-CA", plane.ca, "-CAkey", plane.folder / "serving.key")
    status = {"clientCertificateData": crt.read_text(), "clientKeyData": key.read_text()}
    for user in ({"client-certificate": crt.name, "client-key": key.name},
                 {"client-certificate-data": encoded(crt), "client-key-data": encoded(key)},
                 plugin(tmp_path, printing(status))):
        assert_reads_the_cluster("--kubeconfig", kubeconfig(user))


def test_the_server_is_verified(plane, kubeconfig, tmp_path):
    user = {"token": plane.tokens[ADMIN]}
    for cluster in ({"certificate-authority-data": encoded(plane.ca), "tls-server-name": "localhost"},
                    {"certificate-authority": None, "insecure-skip-tls-verify": True}):
        assert_reads_the_cluster("--kubeconfig", kubeconfig(user, **cluster))
    for authority in (None, str(make_pair(tmp_path)[0])):
        assert_fails(kubeconfig(user, **{"certificate-authority": authority}), "certificate problem")
    assert_fails(kubeconfig(user, **{"tls-server-name": "other.localhost"}), "other.localhost")


def test_an_exec_plugin_runs_once_with_its_settings(plane, kubeconfig, tmp_path):
    code = ("print(os.environ['KUBERNETES_EXEC_INFO'], sys.stdin.read(), file=open(sys.argv[1], 'a'))\n"
            + printing("dict(token=os.environ['TOKEN'])"))
    user = plugin(tmp_path, code, args=[str(tmp_path / "runs")], provideClusterInfo=True,
                  env=[{"name": "TOKEN", "value": plane.tokens[ADMIN]}])
    assert_reads_the_cluster("--kubeconfig", kubeconfig(user), env={"TOKEN": "overridden"})
    spec = json.loads((tmp_path / "runs").read_text())["spec"]
    assert (spec["interactive"], spec["cluster"]["server"]) == (False, plane.url)
    assert spec["cluster"]["certificate-authority-data"] == encoded(plane.ca)


def test_a_failing_exec_plugin_is_explained(kubeconfig, tmp_path):
    for code, fields, cause in (
            ("sys.exit('please sign in')", {}, "please sign in"),
            ("sys.exit(3)", {}, "exited with status 3"),
            ("print('{}')", {}, "printed no ExecCredential"),
            (printing({}), {}, "neither a token nor a client certificate"),
            ("print('x' * 2000000)", {}, "output is too large"),
            ("", {"interactiveMode": "Always"}, "needs a terminal"),
            ("", {"command": "./gone", "installHint": "Ask for it."}, "or directory. Ask for it.")):
        assert_fails(kubeconfig(plugin(tmp_path, code, **fields)), cause)


@pytest.mark.threaded
def test_a_hanging_exec_plugin_does_not_hold_up_the_stop(kubeconfig, start_server, tmp_path):
    started = tmp_path / "started"
    code = f"import time\nopen('{started}', 'w').write(str(os.getpid()))\ntime.sleep(100)"
    server = start_server("--kubeconfig", kubeconfig(plugin(tmp_path, code)), probe="/healthz")
    pid = until(lambda: started.exists() and started.read_text(), "the plugin to start")
    server.stop()
    assert not os.path.exists(f"/proc/{pid}")


@pytest.mark.threaded
def test_rotated_tokens_of_a_pod_and_of_a_plugin_are_picked_up(plane, kubeconfig, start_server, tmp_path):
    issue = account(plane, "rotated")
    old = issue("first")
    (tmp_path / "token").write_text(old)
    (tmp_path / "ca.crt").write_bytes(plane.ca.read_bytes())
    user = plugin(tmp_path, printing(f"dict(token=open('{tmp_path}/token').read())"))
    servers = [start_server(*short_lived(tmp_path), "--kubeconfig", kubeconfig(user)),
               start_server(*short_lived(tmp_path), env={
                   "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port),
                   "BERTH_SERVICE_ACCOUNT_DIR": str(tmp_path)})]
    for server in servers:
        probe.wait_verdict(server, "stalls")
    plane.api.delete("Secret", "first", "default")
    for server in servers:
        until(lambda: "rejected the credentials" in server.log(), "the old token to be rejected")
    remove_pods(plane)
    (tmp_path / "token").write_text(issue("second"))
    for server in servers:
        probe.wait_verdict(server, "fits")


def test_every_page_is_read(plane):
    for index in range(510):
        plane.api.create(objects.pod(f"p{index}", objects.pod_spec("0"), "default"))
    saved = json.loads(run_berth("snapshot", "--kubeconfig", plane.kubeconfig).stdout)
    assert len({item["metadata"]["name"] for item in saved["items"] if item["kind"] == "Pod"}) == 511
    assert_reads_the_cluster("--kubeconfig", plane.kubeconfig)  # the tenant is on the second page


@pytest.mark.threaded
def test_the_cache_follows_events_goes_stale_and_recovers_through_a_410(plane, start_server, tmp_path):
    server = start_server("--kubeconfig", plane.kubeconfig, *short_lived(tmp_path))
    probe.wait_verdict(server, "stalls")
    remove_pods(plane)
    probe.wait_verdict(server, "fits")
    plane.api.create(TENANT)
    probe.wait_verdict(server, "stalls")
    assert probe.counter(server, "berth_cache_lists_total", "Pod") == 1

    plane.api_server.stop()
    probe.wait_verdict(server, "unknown")
    response = probe.review(server)
    assert response["allowed"] and "too old" in str(response["warnings"])
    assert server.get("/healthz")[0] == server.get("/readyz")[0] == 200

    with server.daemon.frozen():  # The second restart forgets the deletion, so only a list can show it.
        plane.start_api_server()
        remove_pods(plane)
        plane.api_server.stop()
        plane.start_api_server()
    probe.wait_verdict(server, "fits")
    assert probe.counter(server, "berth_cache_lists_total", "Pod") >= 2


@pytest.mark.threaded
def test_a_missing_right_is_named_and_a_later_grant_is_noticed(plane, start_server, tmp_path):
    token = account(plane, "limited", without=["persistentvolumes"])()
    limited = plane.write_kubeconfig("limited", token)
    result = check("--kubeconfig", limited)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "cannot list persistentvolumes" in result.stderr
    saved = json.loads(run_berth("snapshot", "--kubeconfig", limited).stdout)
    assert saved["metadata"]["annotations"]["berth/unreadableKinds"] == "PersistentVolume"

    grant(plane, "limited", without=["persistentvolumes", "nodes"])
    until(lambda: not may_list(plane, token, "nodes"), "the right to go")
    assert_fails(limited, "cannot list nodes")
    server = start_server("--kubeconfig", limited, *short_lived(tmp_path), probe="/healthz")
    until(lambda: "cannot list nodes" in server.log(), "the right to be named")
    assert (server.get("/readyz")[0], probe.verdict(server)) == (503, "unknown")

    grant(plane, "limited", without=["persistentvolumes"])
    probe.wait_verdict(server, "stalls")
    until(lambda: server.answers("/readyz"), "the kinds that this verdict does not need")


def test_an_optional_api_counts_once_it_is_installed(plane):
    limited = plane.write_kubeconfig("optional", account(plane, "optional")())
    plane.api.create(objects.manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "nodepools.karpenter.sh", spec={
            "group": "karpenter.sh", "scope": "Cluster", "names": {"kind": "NodePool", "plural": "nodepools"},
            "versions": [{"name": "v1", "served": True, "storage": True,
                          "schema": {"openAPIV3Schema": {"type": "object"}}}]}))
    try:
        until(lambda: "cannot list nodepools" in check("--kubeconfig", limited).stderr, "the API to appear")
        plane.api.request("POST", "/apis/karpenter.sh/v1/nodepools",
                          objects.manifest("karpenter.sh/v1", "NodePool", "spare"))
        assert '"kind":"NodePool"' in run_berth("snapshot", "--kubeconfig", plane.kubeconfig).stdout
    finally:
        plane.api.delete("CustomResourceDefinition", "nodepools.karpenter.sh")


def test_no_pod_that_kubernetes_stores_keeps_berth_from_reading_the_others(plane):
    # The API server keeps another manager's entry, and allows 10,000 levels in it.
    deep = objects.pod("deep", namespace="default")
    deep["metadata"]["managedFields"] = [{"manager": "other", "operation": "Update", "apiVersion": "v1",
                                          "fieldsType": "FieldsV1", "fieldsV1": "FIELDS"}]
    stored = run(plane.tools.kubectl, "--kubeconfig", plane.kubeconfig, "create", "-f", "-", "--raw",
                 "/api/v1/namespaces/default/pods",
                 stdin=json.dumps(deep).replace('"FIELDS"', '{"f:a":' * 1500 + "{}" + "}" * 1500)).stdout
    assert stored.count("f:a") >= 1500
    try:
        assert_reads_the_cluster("--kubeconfig", plane.kubeconfig)
    finally:  # Python cannot parse it either.
        run(plane.tools.kubectl, "--kubeconfig", plane.kubeconfig, "delete", "--raw",
            "/api/v1/namespaces/default/pods/deep?gracePeriodSeconds=0")

    # Each takes two bytes in etcd.
    terms = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}] * 550_000}}
    plane.api.create(objects.pod("wide", objects.pod_spec(affinity={"nodeAffinity": terms}), "default"))
    result = check("--kubeconfig", plane.kubeconfig)
    assert result.returncode == 1 and "Pod default/wide is too large" in result.stderr, result.stderr
