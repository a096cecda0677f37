"""A stand-in for the API server that lists a generated cluster and streams pod events, over plain HTTP.

Events replace the pods in turn: each pod's successor is added, then the pod is deleted. A resourceVersion
is a count of events, so a watch can resume anywhere.
"""
import json
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator, Optional
from urllib.parse import parse_qsl, urlsplit

from .cluster import Cluster, Collection, compact

EMPTY_KINDS = {
    "horizontalpodautoscalers": "HorizontalPodAutoscaler", "scaledobjects": "ScaledObject",
    "rollouts": "Rollout",
    "daemonsets": "DaemonSet", "deviceclasses": "DeviceClass",
    "statefulsets": "StatefulSet", "jobs": "Job", "cronjobs": "CronJob", "configmaps": "ConfigMap",
    "controllerrevisions": "ControllerRevision", "runtimeclasses": "RuntimeClass", "leases": "Lease",
    "poddisruptionbudgets": "PodDisruptionBudget",
    "csidrivers": "CSIDriver", "csistoragecapacities": "CSIStorageCapacity", "nodepools": "NodePool"}
EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old resource version"}}
ITEMS_PER_WRITE = 10


class Replay(ThreadingHTTPServer):
    """A context manager. `changed` guards the counts."""
    request_queue_size = 64

    def __init__(self, cluster: Cluster, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.cluster = cluster
        self.leases: dict[str, str] = {}
        self.changed = threading.Condition()
        self.events = 0  # that have happened
        self.resumed = 0  # where the latest watch of pods began
        self.expiries = self.pod_lists = 0
        self.flushing = False
        self.kubeconfig = folder / "replay.kubeconfig"
        self.kubeconfig.write_text(compact({
            "current-context": "replay", "contexts": [{"name": "replay", "context": {"cluster": "replay"}}],
            "clusters": [{"name": "replay", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}]}))

    def __enter__(self) -> "Replay":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def replace_pods(self, count: int) -> None:
        with self.changed:
            self.events += 2 * count
            self.changed.notify_all()

    def flush(self, timeout: float = 600) -> None:
        """End the watch of pods, and wait until the client shows by its next one that it took every event."""
        with self.changed:
            self.flushing = True
            self.changed.notify_all()
            caught_up = self.changed.wait_for(lambda: self.resumed == self.events, timeout)
            self.flushing = False
        assert caught_up, "the client did not take all events"

    def expire(self) -> None:
        """Make every open watch fail as too old."""
        with self.changed:
            self.expiries += 1
            self.changed.notify_all()

    @contextmanager
    def steady_events(self, per_second: int) -> Iterator[None]:
        stop = threading.Event()

        def pace() -> None:
            due = time.monotonic()
            while not stop.wait(due - time.monotonic()):
                self.replace_pods(1)
                due += 2 / per_second

        thread = threading.Thread(target=pace)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def event(self, number: int) -> str:
        batch, pod = divmod(number // 2, self.cluster.pods)
        kind, batch = ("DELETED", batch) if number % 2 else ("ADDED", batch + 1)
        text = self.cluster.pod(pod, batch)
        text = text.replace('"resourceVersion":"1"', f'"resourceVersion":"{number + 1}"', 1)
        return f'{{"type":"{kind}","object":{text}}}\n'

    def collection(self, plural: str, events: int) -> Optional[Collection]:
        if plural == "pods":
            batch, replaced = divmod(events // 2, self.cluster.pods)
            return Collection("Pod", self.cluster.pods, lambda n: self.cluster.pod(n, batch + (n < replaced)))
        if plural in EMPTY_KINDS:
            return Collection(EMPTY_KINDS[plural], 0, str)
        return self.cluster.collections.get(plural)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Replay

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query, name = dict(parse_qsl(url.query)), url.path.rpartition("/")[2]
        events, first = map(int, query.get("continue", f"{self.server.events}-0").split("-"))
        collection = self.server.collection(name, events)
        if collection and name == "namespaces" and "fieldSelector" in query:
            # A search of all would keep Berth waiting far longer than a real server does.
            number = query["fieldSelector"].partition("=team-")[2]
            texts = [collection.text(int(number))] if number else []
            collection = Collection(collection.kind, len(texts), texts.__getitem__)
        with self._answer(200 if collection or name in self.server.leases else 404):
            if not collection:
                self._send(self.server.leases.get(name, "{}"))
            elif "watch" in query:
                self._watch(name == "pods", int(query["resourceVersion"]), int(query["timeoutSeconds"]))
            else:
                self._list(collection, events, first, int(query.get("limit", collection.count)))

    def do_POST(self) -> None:
        """Grants every right and keeps Leases, so that Berth leads and its background thread runs."""
        item = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        item["status"] = {"allowed": True}
        if item.get("kind") == "Lease":
            item["metadata"]["resourceVersion"] = str(time.monotonic_ns())
            self.server.leases[item["metadata"]["name"]] = compact(item)
        with self._answer(200):
            self._send(compact(item))

    do_PUT = do_POST

    @contextmanager
    def _answer(self, status: int) -> Iterator[None]:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        yield
        self._send("")

    def _send(self, text: str) -> None:
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode("ascii"))

    def _list(self, collection: Collection, events: int, first: int, limit: int) -> None:
        self.server.pod_lists += collection.kind == "Pod" and first == 0
        end = min(first + limit, collection.count)
        metadata = {"resourceVersion": str(events),
                    "continue": f"{events}-{end}" if end < collection.count else ""}
        self._send(f'{{"kind":"{collection.kind}List","metadata":{compact(metadata)},"items":[')
        for start in range(first, end, ITEMS_PER_WRITE):
            numbers = range(start, min(start + ITEMS_PER_WRITE, end))
            self._send("," * (start > first) + ",".join(map(collection.text, numbers)))
        self._send("]}")

    def _watch(self, of_pods: bool, sent: int, seconds: int) -> None:
        replay = self.server
        deadline, expiries = time.monotonic() + seconds, replay.expiries
        if of_pods:
            with replay.changed:
                replay.resumed = sent
                replay.changed.notify_all()
        while time.monotonic() < deadline:
            if replay.expiries > expiries:
                self._send(compact(EXPIRED))
                return
            if not of_pods:
                # Waiting on `changed` would wake every kind's thread for each pod event.
                time.sleep(max(0, min(0.2, deadline - time.monotonic())))
                continue
            with replay.changed:
                due = range(sent, min(sent + ITEMS_PER_WRITE, replay.events))
                if not due and replay.flushing and replay.resumed < sent:
                    return
                if not due and replay.expiries == expiries:
                    replay.changed.wait(deadline - time.monotonic())
            if due:
                self._send("".join(map(replay.event, due)))
                sent = due.stop
