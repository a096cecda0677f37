"""A mutating webhook on loopback that changes pods, as a service mesh or a policy engine does."""
import base64
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Iterator

from . import objects, webhook
from .api import Object
from .control_plane import ControlPlane
from .wait import until

KIND = "MutatingWebhookConfiguration"


def _handler(patch: list[Object]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            review["response"] = {"uid": review.pop("request")["uid"], "allowed": True,
                                  "patchType": "JSONPatch",
                                  "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return Handler


@contextmanager
def _serving(plane: ControlPlane, patch: list[Object]) -> Iterator[str]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.ca, plane.serving_key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _handler(patch)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def mutating_pods(plane: ControlPlane, patch: list[Object], **labels: str) -> Iterator[None]:
    """Inside the block, each new pod with these labels gets this JSON patch."""
    def sample() -> Object:
        # The token's volume would have another name each time.
        pod = objects.pod("sample", objects.pod_spec(automountServiceAccountToken=False), "default", labels)
        return plane.api.create(pod, dryRun="All")["spec"]

    unchanged = sample()
    with _serving(plane, patch) as url:
        plane.api.create(webhook.configuration(
            "mutator", KIND, name="mutator.harness.test", objectSelector={"matchLabels": labels},
            rules=[{**webhook.rule("", "pods"), "operations": ["CREATE"]}],
            clientConfig=webhook.client_config(url, plane.ca.read_bytes())))
        try:
            until(lambda: sample() != unchanged, "the mutating webhook to take effect")
            yield
        finally:
            plane.api.delete(KIND, "mutator")
            until(lambda: sample() == unchanged, "the mutating webhook to go")
