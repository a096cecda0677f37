"""What must hold for the replicas and their audit logs."""
import json
import os
from typing import Iterator

from harness.api import Object
from harness.berth import Server, assert_no_sanitizer_report
from harness.replicas import seconds

from .scene import Scene

# A replica may read what the API server last sent this long after an outage began.
LATE_READ_SECONDS = 1
MOST_DESCRIPTORS = 200


def check_replicas(scene: Scene) -> None:
    for server in scene.servers:
        server.daemon.assert_running()
        assert_no_sanitizer_report(server.log())
        descriptors = len(os.listdir(f"/proc/{server.daemon.pid}/fd"))
        assert descriptors <= MOST_DESCRIPTORS
        scene.counts["most open descriptors"] = max(scene.counts["most open descriptors"], descriptors)


def _lines(server: Server) -> Iterator[Object]:
    with server.audit_log.open("rb") as log:
        yield from map(json.loads, log)


def _check_decision(scene: Scene, server: Server, line: Object) -> None:
    scene.count(f"reviews: {line['verdict']}, {line['decision']}")
    scene.counts["slowest review, ms"] = max(scene.counts["slowest review, ms"], line["durationUs"] // 1000)
    began = seconds(line["time"]) - line["durationUs"] / 1e6
    ended = began + line["durationUs"] / 1e6
    outages = [span for cut_off, span in scene.outages if cut_off is server]
    if any(span.start + LATE_READ_SECONDS < began and ended < span.end for span in outages):
        assert line["decision"] != "refused", line
    if any(span.start + scene.max_age + LATE_READ_SECONDS < began < span.end for span in outages):
        scene.count("reviews on stale evidence")
        assert line["verdict"] in ("unknown", "skipped") and line["decision"] != "refused", line
    if line["decision"] == "refused":
        assert line["name"] == "huge" and line["evidenceAgeMs"] <= 1000 * scene.max_age, line
    assert line["name"] != "huge" or line["verdict"] != "fits", line


def check_logs(scene: Scene) -> None:
    """Once the replicas have stopped."""
    for server in scene.servers:
        for line in _lines(server):
            assert line["schema"] != "berth.audit.dropped.v1", line
            if line["schema"] == "berth.audit.v1":
                _check_decision(scene, server, line)
            elif line["schema"] == "berth.audit.write.v1":
                scene.count(f"writes: {line['action']}, {line['result']}")
