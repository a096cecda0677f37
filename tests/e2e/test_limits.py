"""The limits in docs/performance.md, from both sides. A process past its cap on memory or time is ended."""
import http.client
import json
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from harness import examples, objects, reviews, shop
from harness.berth import assert_no_sanitizer_report, berth_binary
from harness.process import run
from harness.reviews import ask

MIB = 1 << 20
ETCD_BYTES = 3 * MIB // 2
CONNECTIONS = 512


def memory_cap(mebibytes):
    """AddressSanitizer cannot run under a limit on address space, so it watches the memory itself."""
    usual = os.environ.get("ASAN_OPTIONS", "")
    return {"ASAN_OPTIONS": f"{usual}:hard_rss_limit_mb={mebibytes}:quarantine_size_mb=8"}


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def nested(levels):
    return '{"f:a":' * levels + "{}" + "}" * levels


@pytest.fixture
def capped_server(start_server, tmp_path):
    def start(mebibytes):
        snapshot = tmp_path / "cluster.json"
        snapshot.write_text(json.dumps(reviews.saved_shop(65)))
        return start_server("--snapshot", snapshot, "--mode", "enforce", env=memory_cap(mebibytes))

    return start


def connect(server, stack, count):
    tls = ssl.create_default_context(cafile=server.cert_dir / "ca.crt")
    return [stack.enter_context(closing(
        http.client.HTTPSConnection("127.0.0.1", server.port, context=tls, timeout=60)))
        for _ in range(count)]


def answer_on(connection):
    response = connection.getresponse()
    return response.status, response.read().decode()


def alias_bomb():
    return "kind: X\na0: &a0 [x]\n" + "".join(
        f"a{level}: &a{level} [{f'*a{level - 1},' * 9}]\n" for level in range(1, 30))


@pytest.mark.parametrize("flag, make, cause, mebibytes", [
    ("-f", alias_bomb, "aliases expand too far: the limit is 32 MiB", 200),
    ("-f", lambda: "a: " + "[" * MIB, "the limit is 12,000 levels", 100),
    ("-f", lambda: '{"a":' * MIB, "the limit is 12,000 levels", 100),
    ("-f", lambda: '{"a":"' + "x" * 17 * MIB, "an object is larger than 16 MiB", 200),
    ("-f", lambda: ('{"kind":"X","a":[' + "0," * 5 * MIB + "0]}") * 2, "memory allowed, 512 MiB", 900),
    ("--snapshot", lambda: '{"a":[' + "0," * 7 * MIB + "0]}", "memory allowed, 96 MiB", 300),
], ids=["aliases", "YAML depth", "JSON depth", "text", "manifests", "object"])
def test_a_file_past_a_limit_is_refused_with_the_limit(flag, make, cause, mebibytes, tmp_path):
    path = tmp_path / "input"
    path.write_text(make())
    files = {"-f": examples.API, "--snapshot": examples.CLUSTER, flag: path}
    result = run("prlimit", "--cpu=20", berth_binary(), "check", *sum(files.items(), ()),
                 env=memory_cap(mebibytes), check=False)
    assert_no_sanitizer_report(result.stderr)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{path}: line " in result.stderr and cause in result.stderr


def test_the_costliest_objects_that_etcd_stores_are_judged(capped_server):
    server = capped_server(500)
    for fields in (nested(10_000),
                   '{"f:a":"' + "\\u003c" * ETCD_BYTES + '"}',  # Go escapes each <
                   "[" + '"",' * (ETCD_BYTES // 2) + '""]'):  # protobuf takes two bytes for each
        review = reviews.upgrade()
        for key in ("object", "oldObject"):
            review["request"][key]["metadata"]["managedFields"] = [{"fieldsV1": "FIELDS"}]
        status, answer = server.post(compact(review).replace('"FIELDS"', fields).encode())
        assert status == 200 and "65m free" in answer, answer
    status, answer = server.post(reviews.padded(4 * MIB))
    assert status == 400 and "too large for the memory allowed, 192 MiB" in answer


def test_deep_managed_fields_do_not_slip_past_the_webhook(cluster, serve):
    shop.deploy_api(cluster, free_millicores=65)
    serve()
    deep = objects.deployment("deep", objects.pod_spec("500m"))
    deep["metadata"]["managedFields"] = [{"manager": "other", "operation": "Update", "apiVersion": "apps/v1",
                                          "fieldsType": "FieldsV1", "fieldsV1": "FIELDS"}]
    result = run(cluster.plane.tools.kubectl, "create", "-f", "-", "--raw",
                 "/apis/apps/v1/namespaces/shop/deployments", env=cluster.env, check=False,
                 stdin=compact(deep).replace('"FIELDS"', nested(1500)))
    assert "65m free" in result.stderr


def test_short_bodies_that_are_costly_to_parse_wait_their_turn(capped_server):
    """Each takes 5 MiB, and all get their last byte while the server is stopped."""
    server, body = capped_server(250), reviews.padded(60_000)
    with ExitStack() as stack:
        clients = connect(server, stack, 100)
        for client in clients:
            client.request("POST", "/validate", body[:-1], {"Content-Length": len(body)})
        with server.daemon.frozen():
            for client in clients:
                client.send(body[-1:])
        assert all("65m free" in answer_on(client)[1] for client in clients)


def test_many_large_bodies_are_answered_or_turned_away(capped_server):
    server, body = capped_server(400), reviews.padded(MIB // 2) + b" " * 7 * MIB

    def send(_):
        try:
            return server.post(body)[0]
        except OSError:
            return "dropped as slow"

    with ThreadPoolExecutor(40) as clients:
        endings = clients.map(send, range(40))
        assert not ask(server, reviews.upgrade())["allowed"]
        assert {200} <= set(endings) <= {200, 503, "dropped as slow"}
    assert send(0) == 200


def test_idle_and_slow_clients_do_not_lock_others_out(capped_server):
    server, body = capped_server(600), compact(reviews.upgrade()).encode()
    with ExitStack() as stack:
        regular, *slow = connect(server, stack, 20)
        regular.request("POST", "/validate", body)
        assert answer_on(regular)[0] == 200
        for client in slow:
            client.request("POST", "/validate", b"{", {"Content-Length": 100})
        for port, count in ((server.port, CONNECTIONS + 50), (server.ops_port, 100)):
            for _ in range(count):
                stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))

        assert not ask(server, reviews.upgrade())["allowed"]
        regular.request("POST", "/validate", body)
        assert answer_on(regular)[0] == 200
        with pytest.raises(OSError):
            answer_on(slow[0])
        assert 'berth_connections_dropped_total{limit="connections"}' in server.get("/metrics")[1]
