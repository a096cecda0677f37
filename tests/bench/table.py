"""The figures as the Markdown table of docs/performance.md."""
from dataclasses import dataclass
from typing import Callable, Optional

from .measure import Figures


def duration(seconds: float) -> str:
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if abs(seconds) * scale < 999.5:
            return f"{seconds * scale:.{0 if abs(seconds) * scale >= 9.95 else 1}f} {unit}"
    return f"{seconds:.1f} s"


def size(mib: float) -> str:
    return f"{mib:.0f} MiB"


@dataclass(frozen=True)
class Row:
    figure: str
    title: str
    show: Callable[[float], str] = duration
    base: str = ""  # the figure that it is a multiple of
    limit: Optional[Callable[[int], float]] = None  # by nodes; a multiple, where there is a base
    target: str = ""

    def cell(self, nodes: int, figures: Figures) -> str:
        if self.figure not in figures:
            return ""
        value = figures[self.figure]
        text = self.show(value)
        if self.base:
            value /= figures[self.base]
            text += f" ({value:.{2 if value < 1.1 else 1}f}×)"
        return f"**{text}**" if self.limit and value > self.limit(nodes) else text


def times(figure: str, title: str, base: str, limit: float) -> Row:
    return Row(figure, title, base=base, limit=lambda _: limit, target=f"{limit:g}×")


def peak(figure: str, title: str) -> Row:
    return Row(figure, title, size, limit=lambda nodes: 32 if nodes <= 500 else 128,
               target="128 MiB; 32 at 500 nodes")


ROWS = (
    Row("bare", "CPU per review: a bare server that only parses"),
    Row("floor", "the floor: Berth in an exempt namespace (× bare)", base="bare"),
    times("admitted", "an admitted rollout (× floor)", "floor", 2),
    times("anti-affinity", "a rollout with anti-affinity", "floor", 10),
    times("spread", "a rollout with zone spread", "floor", 10),
    times("refused", "a refusal with fixes", "floor", 10),
    times("daemon set", "a new DaemonSet", "floor", 20),
    Row("busy admitted", "with 1 workload in 500 in mid-rollout: an admitted rollout", base="busy floor"),
    Row("busy held", "the same with 128 holds besides", base="busy floor"),
    times("busy refused", "a refusal with fixes", "busy floor", 20),
    Row("forecast", "a review that needs a forecast", limit=lambda nodes: 0.005 if nodes <= 500 else 0.05,
        target="5 ms at 500 nodes"),
    Row("worst", "the worst review", limit=lambda _: 0.05, target="50 ms"),
    Row("release", "a Helm release of 50 workloads in a record of 500 KB", limit=lambda _: 0.05,
        target="50 ms"),
    Row("rate", "reviews a second on 16 connections", lambda rate: f"{round(rate, -2):,.0f}"),
    Row("p99", "their p99"),
    times("p99 events", "with 1,000 pod events a second", "p99", 2),
    times("p99 relist", "during a relist", "p99", 2),
    Row("p99 beside", "while another process lists instead", base="p99"),
    peak("first list", "peak memory: the first list"),
    peak("relist", "a relist"),
    peak("snapshot", "loading `--snapshot`"),
    Row("loaded", "all the reviews above", size),
    Row("after events", "memory after 200 events a node (× before)", size, "before events", lambda _: 1.005,
        "no growth"),
    times("fill", "CPU to fill the cache (× fetching and parsing)", "parse", 2),
    times("scan", "CPU of `berth scan -A` after loading (× loading)", "load", 1),
    Row("write", "real API server: the median write without Berth"),
    Row("added", "what Berth adds to it"),
    Row("real fill", "CPU to fill the cache"),
    peak("real memory", "peak memory"),
)


def table(by_nodes: dict[int, Figures]) -> str:
    lines = [["", *(f"{nodes:,} nodes" for nodes in by_nodes), "target"], ["---"] * (len(by_nodes) + 2)]
    for row in ROWS:
        cells = [row.cell(nodes, figures) for nodes, figures in by_nodes.items()]
        if any(cells):
            lines.append([row.title, *cells, row.target])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
