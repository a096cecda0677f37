"""Runs the commands of a guide in docs/guides, and compares what they print with what it shows."""
import os
import re
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from .berth import assert_no_sanitizer_report, berth_binary
from .cluster import Cluster
from .examples import ROOT
from .process import run

GUIDES = ROOT / "docs" / "guides"
# Times, ages, and the random ends of pods' names differ from run to run.
VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d+(ms|s)\b|-[a-z0-9]{6,10}-[a-z0-9]{5}\b")
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*[\\|&]\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
ONLY_READS = re.compile(r"berth (why|scan|status|check|simulate)|kubectl (get|logs)")


def shell_environment(cluster: Cluster, folder: Path) -> dict[str, str]:
    """With berth, helm and kubectl on PATH. No kubelet serves logs, so `kubectl logs` prints `folder`'s."""
    programs = folder / "bin"
    programs.mkdir()
    (programs / "berth").symlink_to(berth_binary())
    (programs / "helm").symlink_to(cluster.plane.tools.helm4)
    (programs / "kubectl").write_text(
        f'#!/bin/sh\n[ "$1" != logs ] || exec cat {shlex.quote(str(folder))}/replica-*/audit.jsonl\n'
        f'exec {shlex.quote(str(cluster.plane.tools.kubectl))} "$@"\n')
    (programs / "kubectl").chmod(0o755)
    return {**cluster.env, "PATH": f"{programs}:{os.environ['PATH']}", "COLUMNS": ""}


@dataclass(frozen=True)
class Step:
    command: str
    shown: str

    def matches(self, status: int, output: str) -> bool:
        """`...` stands for any text. A command that shows no output must succeed."""
        if not self.shown.strip():
            return status == 0
        parts = (re.escape(_plain(part)) for part in self.shown.split("..."))
        return bool(re.fullmatch(".*".join(parts), _plain(output)))


def _plain(text: str) -> str:
    return " ".join(VARYING.sub("#", text).split())


def steps_of(page: Path) -> list[Step]:
    text = page.read_text()
    assert "```sh" not in text, f"{page.name} must have its commands in console blocks, which are run"
    return [Step(command, shown)
            for block in re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
            for command, shown in COMMAND_AND_OUTPUT.findall(block)]


class Guide:
    """Commands run in `folder`, in the order of the guide."""

    def __init__(self, name: str, cluster: Cluster, folder: Path) -> None:
        self._steps = steps_of(GUIDES / name)
        self._folder = folder
        self._env = shell_environment(cluster, folder)
        for shared in ("docs", "manifests"):
            (folder / shared).symlink_to(ROOT / shared)

    def run(self) -> None:
        """Run all the commands that are left."""
        while self._steps:
            self._run(self._steps.pop(0))

    def run_until(self, words: str) -> None:
        """Run the commands before the next one that has these words."""
        while words not in self._steps[0].command:
            self._run(self._steps.pop(0))

    def _run(self, step: Step) -> None:
        """A reader is slower than the controllers, so a command that only reads is tried until it agrees."""
        deadline = time.monotonic() + (60 if ONLY_READS.match(step.command) else 0)
        while True:
            result = run("env", "-C", self._folder, "bash", "-o", "pipefail", "-c",
                         f"exec 2>&1\n{step.command}", env=self._env, check=False)
            assert_no_sanitizer_report(result.stdout)
            if step.matches(result.returncode, result.stdout):
                return
            assert time.monotonic() < deadline, f"$ {step.command}\n{result.stdout}\nShown:\n{step.shown}"
            time.sleep(0.2)
