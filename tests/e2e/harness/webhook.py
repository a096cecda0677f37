"""Registering Berth with the API server, and knowing when the registration is in effect."""
import base64
import secrets
from typing import Any

from .api import ApiError, Object
from .control_plane import ControlPlane
from .objects import manifest
from .wait import until

KIND = "ValidatingWebhookConfiguration"
WEBHOOK = "rollouts.berth.internal"


def rule(group: str, *resources: str) -> Object:
    return {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
            "resources": resources}


def client_config(url: str, ca: bytes) -> Object:
    return {"url": url, "caBundle": base64.b64encode(ca).decode()}


def configuration(title: str, kind: str = KIND, **webhook: Any) -> Object:
    return manifest("admissionregistration.k8s.io/v1", kind, title, webhooks=[{
        "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun", "failurePolicy": "Fail",
        "timeoutSeconds": 30, **webhook}])


def berths(**fields: Any) -> Object:
    """The failure policy is Fail, so that a broken Berth cannot pass for one that admits."""
    rules = [rule("apps", "deployments", "deployments/scale", "statefulsets", "statefulsets/scale",
                  "daemonsets"),
             rule("batch", "jobs")]
    return configuration("berth", **{"name": WEBHOOK, "rules": rules, **fields})


def register(plane: ControlPlane, url: str, ca: bytes, **overrides: Any) -> None:
    plane.api.apply(berths(**{"clientConfig": client_config(url, ca), **overrides}))
    settle(plane)


def ca_bundle(plane: ControlPlane) -> bytes:
    return base64.b64decode(plane.api.get(KIND, "berth")["webhooks"][0]["clientConfig"].get("caBundle", ""))


def settle(plane: ControlPlane) -> None:
    """Return once every earlier change to a validating webhook is in effect.

    The API server loads configurations in order, so it is enough to see a later one take effect.
    That one's match condition cannot be evaluated, which refuses a probe without calling anything.
    """
    name = f"probe-{secrets.token_hex(4)}"
    sentinel = configuration(
        name, name="probe.harness.test", rules=[rule("", "configmaps")], clientConfig={"url": plane.url},
        objectSelector={"matchLabels": {"probe": name}},
        matchConditions=[{"name": "unevaluable", "expression": "object.data.sentinel == ''"}])

    def refused() -> bool:
        try:
            plane.api.create(manifest("v1", "ConfigMap", name, "default", {"probe": name}), dryRun="All")
        except ApiError as error:
            if "sentinel" not in error.message:
                raise
            return True
        return False

    plane.api.create(sentinel)
    until(refused, "webhook configurations to take effect")
    plane.api.delete(KIND, name)
