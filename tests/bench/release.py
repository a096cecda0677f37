"""The record of a Helm release with many workloads."""
import base64
import json
import random

from harness import objects, records

from . import shapes
from .cluster import VERSIONS, Cluster, compact, placement
from .reviews import Batch

WORKLOADS = 50
RECORD_BYTES = 500_000
NAMESPACE = "team-1"


def _chart_file(draw: random.Random, words: list[str]) -> dict[str, str]:
    lines = (" " * draw.randrange(0, 12, 2) + " ".join(draw.choices(words, k=4)) for _ in range(40))
    text = "\n".join(draw.choices(list(lines), k=200))
    return {"name": draw.choice(words), "data": base64.b64encode(text.encode()).decode()}


def release(cluster: Cluster) -> Batch:
    """It upgrades every Deployment of one namespace, and adds more. The chart's files make up its size."""
    live = [workload for workload in cluster.workloads if workload.ns == NAMESPACE]
    items = []
    for number in range(WORKLOADS):
        workload = live[number % len(live)]
        name = workload.name if number < len(live) else f"added-{number}"
        spec = json.loads(cluster.deployment(workload.number))["spec"]
        spec["selector"] = {"matchLabels": {shapes.APP: name}} if number >= len(live) else spec["selector"]
        spec["replicas"] = spec["replicas"] if number < len(live) else 1
        spec["template"] = shapes.template(name, str(VERSIONS), f"{workload.millicores}m",
                                           placement(workload.placement, name))
        items += [objects.manifest("v1", "ServiceAccount", name),
                  objects.manifest("apps/v1", "Deployment", name, spec=spec),

                  objects.manifest("v1", "Service", name, spec={"ports": [{"port": 80}]}),
                  objects.manifest("v1", "Secret", name, stringData={"key": name * 50})]
    hooks = [objects.job(namespace=NAMESPACE, annotations={"helm.sh/hook": "pre-upgrade"})]
    draw = random.Random(0)
    words = [draw.randbytes(4).hex() for _ in range(300)]
    files: list[dict[str, str]] = []
    while len(stored := records.release(items, hooks, chart={"templates": files})) < RECORD_BYTES:
        files += [_chart_file(draw, words) for _ in range(1 + (RECORD_BYTES - len(stored)) // 5000)]
    # On a few nodes, so many rollouts at once are tight.
    verdicts = ("fits",) if cluster.nodes > 500 else ("fits", "at-risk")
    return Batch("release", [compact(records.creation(stored, namespace=NAMESPACE))], verdicts)
