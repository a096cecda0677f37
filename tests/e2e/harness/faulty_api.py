"""A stand-in API server on loopback, for the faults that the real one cannot be made to produce."""
import json
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Optional
from urllib.parse import parse_qsl, urlsplit

from .api import Object

KINDS = {f"{kind.lower()}s".replace("sss", "sses").replace("tys", "ties"): kind for kind in (
    "Namespace", "Node", "Pod", "Deployment", "StatefulSet", "Job", "ReplicaSet", "ControllerRevision",
    "ResourceQuota", "LimitRange", "PriorityClass", "RuntimeClass", "PersistentVolumeClaim",
    "PersistentVolume", "StorageClass", "CSIDriver", "CronJob", "ConfigMap", "DaemonSet", "ServiceAccount",
    "CSINode", "CSIStorageCapacity", "VolumeAttachment", "DeviceClass", "PodDisruptionBudget",
    "HorizontalPodAutoscaler")}
LONGEST_HANG_SECONDS = 120


@dataclass
class Answer:
    """After the body the answer ends ("end"), the socket closes ("cut"), or nothing happens ("hang")."""
    body: str = ""
    status: int = 200
    then: str = "end"
    retry_after: Optional[int] = None


@dataclass
class Request:
    time: float
    query: dict[str, str]
    headers: dict[str, str]


class FaultyApi(ThreadingHTTPServer):
    """Lists `items` and keeps watches quiet, except that answers in `script[verb, plural]` go first."""
    request_queue_size = 64

    def __init__(self, folder: Path, items: list[Object]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.items = items
        self.script: dict[tuple[str, str], list[Answer]] = defaultdict(list)
        self.requests: dict[tuple[str, str], list[Request]] = defaultdict(list)
        self.closing = threading.Event()
        self.kubeconfig = folder / "faulty.kubeconfig"
        self.kubeconfig.write_text(json.dumps({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}],
            "users": [{"name": "c", "user": {"token": "only-for-tls"}}]}))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: Any) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def page(self, plural: str, **metadata: str) -> Answer:
        items = [item for item in self.items if item["kind"] == KINDS[plural]]
        return Answer(json.dumps({"kind": f"{KINDS[plural]}List", "items": items,
                                  "metadata": {"resourceVersion": "1", **metadata}}))

    def answer(self, plural: str, request: Request) -> Answer:
        key = "watch" if "watch" in request.query else "list", plural
        self.requests[key].append(request)
        if self.script[key]:
            return self.script[key].pop(0)
        if plural not in KINDS:
            return Answer("404 page not found", 404)
        if key[0] == "list":
            return self.page(plural)
        self.closing.wait(int(request.query["timeoutSeconds"]))
        return Answer()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FaultyApi

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        answer = self.server.answer(url.path.rpartition("/")[2],
                                    Request(time.monotonic(), dict(parse_qsl(url.query)), dict(self.headers)))
        body = answer.body.encode()
        self.send_response(answer.status)
        self.send_header("Content-Length", str(len(body) + (answer.then != "end")))
        if answer.retry_after:
            self.send_header("Retry-After", str(answer.retry_after))
        self.end_headers()
        self.wfile.write(body)
        if answer.then == "hang":
            self.server.closing.wait(LONGEST_HANG_SECONDS)
        self.close_connection = answer.then != "end"

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # Berth hangs up when it stops, and on an answer that it cannot use.

    def log_message(self, *_: Any) -> None:
        pass
