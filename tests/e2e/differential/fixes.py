"""Sets stalled cases up again, takes one of the fixes that Berth offers, and sees whether it works."""
import copy
from dataclasses import dataclass
from random import Random
from typing import Iterator

from harness.api import Api, ApiError, Object, address
from harness.tools import Tools
from harness.wait import until

from .case import Case
from .demand import parse, quantity
from .placement import CORDON
from .play import outcomes, submit
from .prepare import prepare
from .score import ask
from .stage import open_stage
from .storage import ATTACH_LIMIT, raise_attach_limit


@dataclass
class Trial:
    case: Case
    fix: Object
    change: Object
    failure: str = ""

    def __str__(self) -> str:
        return f"{self.case.name}: the fix '{self.fix['message']}' fails: {self.failure}"


def try_fixes(tools: Tools, cases: list[Case]) -> list[Trial]:
    """The scheduler may place the old pods differently this time, so Berth is asked afresh."""
    with open_stage(tools) as stage:
        trials = []
        for case, cluster in zip(cases, prepare(stage, cases)):
            report = ask(cluster, case.change())
            finding = report["workloads"][0]
            promised = not any("a fix may not be enough" in reason for reason in finding["reasons"])
            if report["verdict"] == "stalls" and finding["fixes"] and promised:
                fix = Random(case.name).choice(finding["fixes"])
                trials.append(Trial(case, fix, copy.deepcopy(case.change())))
        stage.each(lambda trial: _apply(stage.api, trial), trials)
        stage.drain()
        stage.each(lambda trial: _submit(stage.api, trial), trials)
        submitted = [trial for trial in trials if not trial.failure]
        for trial, end in zip(submitted, outcomes(stage, [trial.change for trial in submitted])):
            trial.failure = "; ".join(end["evidence"])
    return trials


def _apply(api: Api, trial: Trial) -> None:
    fix, spec = trial.fix, trial.change["spec"]
    match fix["type"]:
        case "request":
            _set_request(spec["template"]["spec"], fix)
        case "maxUnavailable":
            strategy = spec.setdefault("strategy", {})
            strategy.setdefault("rollingUpdate", {})["maxUnavailable"] = int(fix["value"])
        case "recreate":
            spec["strategy"] = {"type": "Recreate"}
        case "replicas":
            spec["replicas"] = int(fix["value"])
        case "free":
            for resource, value in _columns(fix, "resource", "value"):
                _add_room(api, fix["node"], resource, value)
        case "quota":
            for name, resource, value in _columns(fix, "quota", "resource", "value"):
                api.patch("ResourceQuota", name, trial.case.namespace, {"spec": {"hard": {resource: value}}})
        case "uncordon":
            taints = [taint for taint in api.get("Node", fix["node"])["spec"].get("taints", ())
                      if taint["key"] != CORDON]
            api.patch("Node", fix["node"], "", {"spec": {"unschedulable": False, "taints": taints}})
        case "deletePod":
            pass  # Only after the change, or the pod would come back as it was.
        case unknown:
            raise ValueError(f"{trial.case.name}: no way to apply a fix of type {unknown}")


def _columns(fix: Object, *keys: str) -> Iterator[tuple[str, ...]]:
    """A fix that needs several resources lists them with commas, position by position."""
    return zip(*(fix[key].split(",") for key in keys), strict=True)


def _set_request(pod: Object, fix: Object) -> None:
    containers = {each["name"]: each for each in pod["containers"] + pod.get("initContainers", [])}
    owner = containers[fix["container"]] if fix.get("container") else pod
    resources = owner.setdefault("resources", {})
    # Kubernetes wants an extended resource's limit to equal its request.
    for side in ("requests", "limits") if "/" in fix["resource"] else ("requests",):
        resources.setdefault(side, {})[fix["resource"]] = fix["value"]


def _add_room(api: Api, node: str, resource: str, value: str) -> None:
    if resource == ATTACH_LIMIT:
        raise_attach_limit(api, node, int(value))
        return
    allocatable = api.get("Node", node)["status"]["allocatable"].get(resource, "0")
    raised = quantity(resource, parse(resource, allocatable) + parse(resource, value))
    api.patch("Node", node, "", {"status": {"allocatable": {resource: raised}}}, "status")


def _submit(api: Api, trial: Trial) -> None:
    try:
        submit(api, trial.change)
    except ApiError as error:
        trial.failure = str(error)
        return
    if trial.fix["type"] == "deletePod":
        until(lambda: _is_observed(api.get(*address(trial.change))), "the controller to see the change")
        api.delete("Pod", trial.fix["pod"], trial.case.namespace)


def _is_observed(workload: Object) -> bool:
    return workload["status"].get("observedGeneration") == workload["metadata"]["generation"]
