"""Lines of Berth's audit log and of the API server's, for histories that take too long to play."""
import itertools
import json
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, Iterable

from .api import Object
from .berth import run_berth
from .process import Argument
from .webhook import WEBHOOK

START = datetime(2027, 1, 5, 10, tzinfo=timezone.utc)
STALLS = {"verdict": "stalls", "decision": "warned", "wouldRefuse": True, "cause": "insufficient-cpu",
          "reasons": ["the surge pod needs 100m cpu and no old pod may stop (maxUnavailable 0)",
                      "0/3 nodes fit: 2 insufficient cpu (closest: node-1, 65m free), 1 cordoned"],
          "fixes": [{"type": "request", "message": "request at most 65m cpu", "value": "65m"}]}
REFUSED = {**STALLS, "mode": "enforce", "decision": "refused", "allowed": False}
OVERRIDDEN = {**STALLS, "wouldRefuse": False, "rule": "override", "overrideReason": "hotfix for checkout"}
DELAYED = {"mode": "enforce", "decision": "delayed", "allowed": False, "stagger": "delayed",
           "retryAfterSeconds": 60}
ANNOTATED = ("uid", "name", "objectUid", "generation", "template", "change", "mode", "verdict", "decision",
             "wouldRefuse", "rule", "cause", "stagger", "forecast")
_serial = itertools.count(1)


def at(seconds: float) -> str:
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _uid() -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(next(_serial))))


def _rollout(name: str, generation: int) -> Object:
    return {"kind": "Deployment", "namespace": "shop", "name": name, "objectUid": f"uid-of-{name}",
            "generation": generation, "template": f"{generation:08x}"}


def review(seconds: float, name: str = "api", generation: int = 2, **fields: Any) -> Object:
    return {"schema": "berth.audit.v1", "time": at(seconds), "uid": _uid(), "user": "ci",
            "operation": "UPDATE", **_rollout(name, generation), "dryRun": False, "change": "rollout",
            "mode": "warn", "verdict": "fits", "decision": "admitted", "allowed": True, "wouldRefuse": False,
            "reasons": [], "notes": [], "fixes": [], "evidenceAgeMs": 840, "durationUs": 212, **fields}


def outcome(seconds: float, ending: str, name: str = "api", generation: int = 2, **fields: Any) -> Object:
    return {"schema": "berth.audit.outcome.v1", "time": at(seconds), "replica": "berth-0",
            **_rollout(name, generation), "lastGeneration": generation, "rescaled": False, "outcome": ending,
            "final": ending in ("completed", "superseded"), "durationMs": 41000, **fields}


def api_event(line: Object, code: int = 200, **fields: Any) -> Object:
    """What the API server logs of the request whose first review is `line`."""
    annotations = {f"{WEBHOOK}/{key}": line[key] if isinstance(line[key], str) else json.dumps(line[key])
                   for key in ANNOTATED if key in line}
    return {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "Metadata", "auditID": _uid(),
            "stage": "ResponseComplete", "requestURI": "/apis/apps/v1/namespaces/shop/deployments/api",
            "verb": "patch", "user": {"username": line["user"]},
            "objectRef": {"resource": "deployments", "namespace": line["namespace"], "name": line["name"]},
            "responseStatus": {"code": code}, "requestReceivedTimestamp": line["time"],
            "annotations": annotations, **fields}


def as_text(lines: Iterable[Object]) -> str:
    return "".join(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n" for line in lines)


def save(path: Path, lines: Iterable[Object]) -> Path:
    path.write_text(as_text(lines), encoding="utf-8")
    return path


def audit(*arguments: Argument, **options: Any) -> Object:
    """The report of `berth audit -o json`."""
    result = run_berth("audit", "-o", "json", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
