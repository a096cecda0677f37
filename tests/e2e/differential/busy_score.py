"""Scores busy cases by the webhook's own answers, since its work budget is a tenth of `berth check`'s."""
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from harness.api import Object, address
from harness.berth import Server
from harness.reviews import ask, review


@dataclass(frozen=True)
class Answer:
    name: str
    stalled: bool
    verdict: str
    cause: str
    forecast: str
    warned: bool


@dataclass(frozen=True)
class Measure:
    title: str
    among: Callable[[Answer], bool]
    counts: Callable[[Answer], bool]
    least: float = 0
    most: float = 1


MEASURES = (
    Measure("good rollouts refused", lambda one: not one.stalled,
            lambda one: one.verdict == "stalls", most=0),
    Measure("stalls called fits", lambda one: one.stalled, lambda one: one.verdict == "fits", most=0),
    Measure("proved", lambda _: True, lambda one: one.verdict in ("fits", "stalls"), least=0.85),
    Measure("stalls foreseen", lambda one: one.stalled,
            lambda one: "stalls" in (one.verdict, one.forecast), least=0.97),
    Measure("good rollouts warned of", lambda one: not one.stalled,
            lambda one: one.verdict != "fits" and one.warned, most=0.03),
    Measure("out of budget", lambda _: True, lambda one: one.cause == "work-budget", most=0.02),
)


def ask_webhook(record: Object) -> Answer:
    change = record["change"]
    old = next((item for item in record["cluster"]["items"] if address(item) == address(change)), None)
    new = {**change, "metadata": {**old["metadata"], **change["metadata"]}} if old else change
    with tempfile.TemporaryDirectory() as folder:
        snapshot = Path(folder, "cluster.json")
        snapshot.write_text(json.dumps(record["cluster"]))
        server = Server(Path(folder), ["--snapshot", snapshot])
        try:
            server.start()
            warnings = ask(server, review(new, old)).get("warnings")
            line = server.last_decision()
        finally:
            server.stop()

    return Answer(record["name"], record["outcome"] == "stalls", line["verdict"], line.get("cause") or "",
                  line.get("forecast") or "", bool(warnings))


@dataclass
class BusyScore:
    answers: list[Answer] = field(default_factory=list)

    def add(self, records: list[Object]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.answers += pool.map(ask_webhook, records)

    @property
    def disagreements(self) -> list[tuple[str, str]]:
        return [(one.verdict, str(one)) for one in self.answers
                if one.verdict != ("stalls" if one.stalled else "fits")]

    def count(self, measure: Measure) -> tuple[int, int]:
        among = list(filter(measure.among, self.answers))
        return sum(map(measure.counts, among)), len(among)

    def meets_target(self) -> bool:
        return bool(self.answers) and all(
            measure.least * whole <= part <= measure.most * whole
            for measure in MEASURES for part, whole in [self.count(measure)])

    def summary(self) -> str:
        return "\n".join(f"{measure.title + ':':25}{part} of {whole} ({part / max(whole, 1):.1%})"
                         for measure in MEASURES for part, whole in [self.count(measure)])
