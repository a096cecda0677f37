"""Dumps that other tools made give the verdict that the live cluster gives."""
import json
import re

import pytest

from harness import objects, shop
from harness.berth import run_berth


def check(snapshot):
    change = snapshot.parent / "change.json"
    change.write_text(json.dumps(shop.api(2)))
    result = run_berth("check", "--snapshot", snapshot, "-f", change, "-o", "json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)["verdict"], result.stderr


@pytest.fixture
def full(cluster):
    shop.deploy_api(cluster, 65)
    return lambda *words: cluster.kubectl(*words).stdout


def test_a_cluster_info_dump(full, tmp_path):
    for form in ("json", "yaml"):
        full("cluster-info", "dump", "--all-namespaces", "--output-directory", tmp_path / form, "-o", form)
        assert check(tmp_path / form)[0] == "stalls"

    printed = full("cluster-info", "dump", "--all-namespaces")
    assert "==== START logs" in printed
    noise = '{"kind": "Pod"\n===== END logs\n' + "long " * 30000 + "no newline ="
    printed = printed.replace("==== END logs", noise + "==== END logs")
    for encoding, newline in (("utf-8", "\n"), ("utf-16", "\r\n")):
        (tmp_path / "printed").write_bytes(printed.replace("\n", newline).encode(encoding))
        verdict, warning = check(tmp_path / "printed")
        assert verdict == "stalls" and "leaves out quotas" in warning

    (tmp_path / "whole.json").write_text(full(*re.search(r"kubectl (get .*)", warning)[1].split()))
    assert check(tmp_path / "whole.json") == ("stalls", "")


def test_a_dump_of_two_namespaces_is_not_taken_for_an_empty_cluster(full, tmp_path):
    full("cluster-info", "dump", "--output-directory", tmp_path / "dump")
    verdict, warning = check(tmp_path / "dump")
    assert verdict == "unknown" and "--all-namespaces" in warning


def test_a_support_bundle(cluster, full, tmp_path):
    """The API server's lists, laid out as Troubleshoot's clusterResources collector does."""
    cluster.create(objects.quota("few", {"pods": "9"}))
    resources = tmp_path / "bundle" / "cluster-resources"
    files = {"nodes.json": full("get", "--raw", "/api/v1/nodes"), "groups.json": '[{"name": "apps"}]',
             "pods/logs/shop/api/app.log": "started", "pods-errors.json": "null", "../version.yaml": "a: b"}
    for namespace in ("shop", "platform"):
        for name, path in (("pods", "api/v1/%s/pods"), ("resource-quota", "api/v1/%s/resourcequotas"),
                           ("deployments", "apis/apps/v1/%s/deployments"),
                           ("replicasets", "apis/apps/v1/%s/replicasets")):
            files[f"{name}/{namespace}.json"] = full("get", "--raw", "/" + path % f"namespaces/{namespace}")
    for name, text in files.items():
        (resources / name).parent.mkdir(parents=True, exist_ok=True)
        (resources / name).write_text(text)
    assert check(resources.parent)[0] == check(resources)[0] == "stalls"

    (resources / "pods-errors.json").write_text('{"platform": "pods is forbidden"}')
    assert check(resources.parent)[0] == "unknown"
