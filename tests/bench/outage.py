"""`berth simulate` on a saved cluster, against the CPU of loading that."""
import json
import resource
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import objects
from harness.berth import berth_binary

from .cluster import Cluster, Collection, compact
from .shapes import APP, ZONE
from .table import duration

# The nodes are two thirds full, so one node can go, and the two other zones cannot take a whole one.
ROWS = (("`drain --each node`", ("drain", "--each", "node"), "completes"),
        ("`loss --each node`", ("loss", "--each", "node"), "completes"),
        ("`loss` of a zone", ("loss", "-l", f"{ZONE}=north-0"), "stalls"))


def _cluster_with_budgets(nodes: int) -> Cluster:
    cluster = Cluster(nodes, managed_fields=False)

    def budget(number: int) -> str:
        workload = cluster.workloads[number]
        return compact(objects.budget(workload.name, workload.ns, maxUnavailable=1,
                                      selector={"matchLabels": {APP: workload.name}}))

    cluster.collections["budgets"] = Collection("PodDisruptionBudget", len(cluster.workloads), budget)
    return cluster


def _simulate(path: Path, *arguments: str) -> tuple[float, str]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = cpu()
    result = subprocess.run([berth_binary(), "simulate", *arguments, "--snapshot", path, "-o", "json"],
                            capture_output=True, text=True)
    return cpu() - before, result.stdout or result.stderr


def outage_table(nodes: int) -> str:
    with tempfile.TemporaryDirectory(prefix="berth-bench-") as folder:
        path = Path(folder) / "snapshot.json"
        _cluster_with_budgets(nodes).save(path)
        loading, error = _simulate(path, "loss", "absent")  # it loads the cluster, and then stops
        assert "there is no node" in error, error
        lines = [[f"`berth simulate` at {nodes:,} nodes", "CPU (× loading)", "verdicts"], ["---"] * 3,
                 ["loading the cluster", duration(loading), ""]]
        for title, arguments, expected in ROWS:
            seconds, output = _simulate(path, *arguments)
            verdicts = Counter(outage["verdict"] for outage in json.loads(output)["outages"])
            assert not verdicts["fits" if expected == "stalls" else "stalls"], f"{title}: {verdicts}"
            beyond = max(0, seconds - loading)
            figure = f"{duration(beyond)} more ({beyond / loading:.2f}×)"
            lines.append([title, figure if beyond < loading else f"**{figure}**",
                          ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
