"""Completion is worked out from the command table. tests/packaging tries it in each shell."""
import re

import pytest

from harness.berth import run_berth

FILES, NO_FILES = ":0", ":4"


def complete(line):
    result = run_berth("__complete", *line.split(" "))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_it_offers_what_the_help_lists():
    listing = run_berth("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = re.findall(r"^  (\w+(?: \w+)?) ", listing, re.MULTILINE)
    assert set(complete("")) == {name.split()[0] for name in commands} | {NO_FILES}
    for command in commands:
        assert command.split()[-1] in complete(command)
        flags = run_berth("help", *command.split()).stdout.split("Flags:")[1]
        listed = re.findall(r"^  (?:-\w,|   ) (--[a-z-]+)", flags, re.MULTILINE)
        assert complete(f"{command} -") == [*listed, NO_FILES]


@pytest.mark.parametrize("line, offers", [
    ("sc", ["scan", NO_FILES]),
    ("help sc", ["scan", NO_FILES]),
    ("-n shop sc", ["scan", NO_FILES]),
    ("--ver", ["--version", NO_FILES]),
    ("serve --mode ", ["off", "audit", "warn", "enforce", NO_FILES]),
    ("serve --mode=e", ["enforce", NO_FILES]),
    ("scan -o ", ["text", "json", "markdown", NO_FILES]),
    ("scan -o=json --stri", ["--strict", NO_FILES]),
    ("audit ", [FILES]),
    ("audit log --verdict s", ["stalls", "skipped", NO_FILES]),
    ("scan -n ", [NO_FILES]),
    ("serve --cert-secret ", [NO_FILES]),
    ("check -f ", [FILES]),
    ("check -f a.yaml ", [FILES]),
    ("serve --cert-dir=", [FILES]),
    ("check --helm -- upgrade --", [FILES]),
    ("scan --unknown ", [NO_FILES]),
    ("unknown ", [NO_FILES]),
])
def test_candidates(line, offers):
    assert complete(line) == offers
