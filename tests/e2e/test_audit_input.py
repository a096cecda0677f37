"""What `berth audit` reads: compression, encodings, other lines, damage, long logs and real audit events."""
import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import audit_lines as log
from harness import objects, shop
from harness.audit_lines import api_event, as_text, audit, outcome, review
from harness.berth import run_berth
from harness.wait import until

LINES = [review(0, user="zoë 🚢", **log.STALLS), outcome(60, "stalled"), review(70, "web")]
TEXT = as_text(LINES)
PLAIN = TEXT.encode()


@pytest.fixture
def read(tmp_path):
    def read_bytes(content):
        (tmp_path / "log").write_bytes(content)
        return audit(tmp_path / "log")

    return read_bytes


def prefixed(prefix):
    return "".join(f"{prefix}{line}\n" for line in TEXT.splitlines()).encode()


def faults(report):
    assert report["input"]["unreadable"] == len(report["input"]["unreadableAt"])
    return [(fault["line"], fault["error"]) for fault in report["input"]["unreadableAt"]]


FORMS = {
    "gzip": gzip.compress(PLAIN),
    "gzip members that split a line": gzip.compress(PLAIN[:99]) + gzip.compress(PLAIN[99:]),
    "gzip and then plain": gzip.compress(PLAIN[:99]) + PLAIN[99:],
    "no last newline": PLAIN[:-1],
    "mark and CRLF": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "gzipped big-endian UTF-16": gzip.compress(TEXT.encode("utf-16-be")),
    "copytruncate's hole": bytes(9 << 20) + PLAIN,
    "kubectl": prefixed("[pod/berth-6d9f-x2k4p/berth] 2027-01-05T10:30:00.123456789Z "),
    "container runtime": prefixed("2027-01-05T11:30:00.123456789+01:00 stdout F "),
    "other lines": b'Defaulted container {berth}\n\n{"level":"info"}\n[1]\n\xff\n' + PLAIN,
    "an array, as from jq --slurp": json.dumps(LINES, indent=2).encode(),
    "a gzipped array in UTF-16": gzip.compress(json.dumps(LINES).encode("utf-16")),
    "an array of lines": json.dumps(TEXT.splitlines(keepends=True)).encode(),
    "a logging service's entries": json.dumps([
        {"jsonPayload": LINES[0]}, {"timestamp": 1, "message": json.dumps(LINES[1])}, {"message": "starting"},
        None, {"line": json.dumps(LINES[2])}]).encode(),
    "an array and then lines": (json.dumps(LINES[:1]) + "\n" + as_text(LINES[1:])).encode(),
    "spaces and later fields": "".join(json.dumps({"new": [1], **line}) + "\n" for line in LINES).encode(),
    "overlapping copies": PLAIN + PLAIN,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_gives_the_same_decisions(read, form):
    report = read(FORMS[form])
    assert [(write["name"], write["user"], write["reviews"]) for write in report["decisions"]] == [
        ("web", "ci", 1), ("api", "zoë 🚢", 1)]
    assert report["scorecard"]["total"]["wouldRefuse"]["stalled"] == 1
    assert faults(report) == []


def test_an_unreadable_line_is_named_and_the_rest_is_read(read):
    good = as_text([review(80, "db")])
    damaged = {
        good[:50] + good[:-1]: "invalid JSON",
        json.dumps(review(0, time="noon")): "time is missing or not an RFC 3339 time",
        json.dumps(review(0, verdict="maybe")): 'unknown verdict "maybe"',
        json.dumps(review(0, namespace=7)): "namespace is missing or not a string",
        json.dumps(review(0, schema="berth.audit.v9")): 'does not know the schema "berth.audit.v9"',
        "refused a request of " + as_text([review(0, "quoted")])[:-1]: "unexpected text before the JSON",
        '{"a":' + "[" * 20000: "nesting is too deep",
        '{"a":"' + "x" * (24 << 20) + '"}': "longer than 24 MiB",
    }
    report = read(("\n".join(damaged) + "\n" + TEXT + good[:-20]).encode())
    assert [line for line, _ in faults(report)] == [*range(1, 9), 12]
    for (_, error), words in zip(faults(report), [*damaged.values(), "ends too early"]):
        assert words in error
    assert [write["name"] for write in report["decisions"]] == ["db", "web", "api"]


@pytest.mark.parametrize("content, cause", [
    (gzip.compress(PLAIN) + gzip.compress(PLAIN)[:30], "the gzip data ends too early"),
    (gzip.compress(PLAIN)[:-8] + bytes(8), "the gzip data is damaged"),
    (TEXT.encode("utf-16") + b"{", "invalid UTF-16")], ids=["cut", "checksum", "UTF-16"])
def test_what_precedes_damage_is_kept(read, content, cause):
    report = read(content)
    [(line, error)] = faults(report)
    assert (line, len(report["decisions"])) == (4, 2) and cause in error


def test_lines_with_random_damage_never_end_the_review(read):
    draw = random.Random(1)
    odd_values = [None, -1, 2 ** 53, 1e300, "", "\0", [[]], {}, True, "0000-01-01T00:00:00Z"]
    lines = []
    for _ in range(1500):
        line = dict(draw.choice([*LINES, api_event(LINES[0]), review(0, **log.DELAYED)]))
        for key in draw.sample(sorted(line), 2):
            line[key] = draw.choice(odd_values)
        text = bytearray(json.dumps(line).encode())
        text[draw.randrange(len(text))] = draw.randrange(14, 256)
        lines.append(bytes(text))
    counts = read(b"\n".join(lines))["input"]
    kinds = [counts[kind] for kind in ("reviews", "apiEvents", "outcomes", "foreign", "unreadable")]
    assert all(kinds) and sum(kinds) == counts["lines"] == 1500


def test_a_long_log_is_joined_through_temporary_files_or_without(tmp_path):
    rollouts = 17000  # more than one sorted run of reviews, and two of reviews with outcomes
    lines = [line for number in range(rollouts) for line in (
        review(number, f"app-{number}", **(log.STALLS if number % 2 else {})),
        outcome(number + 40, "stalled" if number % 2 and number != 1 else "completed", f"app-{number}"))]
    random.Random(1).shuffle(lines)
    path = log.save(tmp_path / "log", lines)
    report = audit(path, "--limit", "3", env={"TMPDIR": str(tmp_path)})
    total = report["scorecard"]["total"]
    assert (total["fits"]["completed"], total["wouldRefuse"]["stalled"]) == (8500, 8499)
    assert [write["name"] for write in report["decisions"]] == ["app-16999", "app-16998", "app-16997"]
    [oldest] = report["scorecard"]["mistakes"]
    assert (oldest["name"], oldest["reasons"]) == ("app-1", log.STALLS["reasons"])
    assert (report["decisionsOmitted"], list(tmp_path.iterdir())) == (rollouts - 3, [path])

    result = run_berth("audit", path, "--limit", "3", "-o", "json", env={"TMPDIR": f"{tmp_path}/absent"})
    assert json.loads(result.stdout) == report and "cannot use a temporary file" in result.stderr


def test_only_the_last_stage_of_an_event_about_berth_counts():
    line = review(0)
    foreign = {"failed-open.validating.webhook.admission.k8s.io/round_0_index_0": "other.example.com"}
    report = audit("-", stdin=as_text([
        api_event(line, stage="ResponseStarted"), api_event(line, annotations=foreign),
        api_event(line, annotations={}), api_event(line, impersonatedUser={"username": "ada"})]))
    assert ([write["user"] for write in report["decisions"]], report["input"]["foreign"]) == (["ada"], 3)


def test_nothing_of_an_events_bodies_is_shown():
    event = api_event(review(0), requestObject={"env": "hunter2"},
                      responseStatus={"code": 422, "message": 'Invalid value: "hunter2"'})
    for flags in (["-o", "json"], ["--html", "-"], []):
        shown = run_berth("audit", "-", "--uid", event["auditID"], *flags, stdin=as_text([event])).stdout
        assert event["auditID"] in shown and "hunter2" not in shown


def test_the_api_servers_log_tells_what_berths_does_and_what_failed_open(cluster, serve, tmp_path):
    shop.deploy_api(cluster, free_millicores=65)
    server = serve()
    server.register(cluster.plane, failurePolicy="Ignore")
    web = objects.deployment("web", objects.pod_spec("1m"))
    cluster.api.create(web)
    assert "AlreadyExists" in cluster.kubectl("create", "-f", "-", stdin=json.dumps(web), check=False).stderr
    assert cluster.kubectl_apply(shop.api(2), check=False).returncode == 1
    cluster.api.create(objects.deployment("trial", objects.pod_spec("1m")), dryRun="All")
    server.stop()
    cluster.api.create(objects.deployment("unseen", objects.pod_spec("1m")))
    cluster.api.create(objects.deployment("last", objects.pod_spec("1m")), dryRun="All")
    until(lambda: "last" in json.dumps(cluster.audit_events()[-20:]), "the last event")
    events = log.save(tmp_path / "events", cluster.audit_events())

    def told(report):
        return [(write["name"], write["verdict"], write["allowed"], write["dryRun"], "notStored" in write)
                for write in reversed(report["decisions"])]

    alone, both = audit(events), audit(events, server.audit_log)
    assert told(alone) == told(both) == [
        ("web", "fits", True, False, False), ("web", "fits", True, False, True),
        ("api", "stalls", False, False, False), ("trial", "fits", True, True, False),
        ("unseen", "unknown", True, False, False), ("last", "unknown", True, True, False)]
    assert [write["source"] for write in both["decisions"]] == 2 * ["api-server"] + 4 * ["berth"]
    assert alone["unchecked"] == [{"name": "failed-open", "count": 1}]
    assert "insufficient cpu" in " ".join(alone["refusals"]["latest"][0]["reasons"])


def test_writes_that_conflict_count_once_each(cluster, serve):
    shop.prepare_node(cluster, free_millicores=500)
    cluster.deploy(shop.api())
    server = serve(mode="warn")
    with ThreadPoolExecutor(6) as clients:
        list(clients.map(lambda version: cluster.api.patch(
            "Deployment", "api", "shop", {"spec": shop.api(version)["spec"]}), range(2, 8)))
    server.stop()
    # A busy machine may pause between two reviews for longer than a retry takes, so close the gaps.
    reviews = [{**line, "time": log.at(number / 100)}
               for number, line in enumerate(server.decisions(schema="berth.audit.v1"))]
    writes = audit("-", stdin=as_text(reviews))["decisions"]
    assert sorted(write["generation"] for write in writes) == [2, 3, 4, 5, 6, 7]
    assert sum(write["reviews"] for write in writes) == len(reviews)


def test_an_array_that_is_cut_short_gives_what_it_has(read):
    report = read(json.dumps(LINES, indent=2).encode()[:-30])
    assert report["input"]["reviews"] == report["input"]["outcomes"] == 1
    assert "the rest of the file is lost" in faults(report)[0][1]
