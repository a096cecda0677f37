"""Features that delete a workload just before the change, and the steps that carry them out."""
import copy
from random import Random

from harness import objects
from harness.api import Api, Object, address
from harness.kubelet import labelled

from .case import CASE_LABEL, Case, Removal
from .draw import SHORT, chance

BACKGROUND, FOREGROUND, ORPHAN = "Background", "Foreground", "Orphan"


def recreation(case: Case, rng: Random) -> None:
    """A delete in the foreground keeps the name taken until the pods are gone, so it is not drawn here."""
    _sometimes_change_nothing(case, rng)
    _remove(case, rng, case.old_workload(case.old_pod), BACKGROUND)


def renaming(case: Case, rng: Random) -> None:
    case.old_name, case.old_app = "legacy", rng.choice(["legacy", "legacy", "api"])
    _remove(case, rng, case.old_workload(case.old_pod), rng.choice([BACKGROUND, FOREGROUND]))


def adopted_orphans(case: Case, rng: Random) -> None:
    if case.kind == "Deployment" and chance(rng, 0.25):
        case.old_name = "legacy"  # a Deployment adopts by its selector alone
    _sometimes_change_nothing(case, rng)
    _remove(case, rng, case.old_workload(case.old_pod), ORPHAN)


def unmatched_orphans(case: Case, rng: Random) -> None:
    differences = [("legacy", "legacy"), ("api", "legacy")]
    if case.kind == "StatefulSet":
        differences.append(("legacy", "api"))  # it adopts only pods that bear its name
    case.old_name, case.old_app = rng.choice(differences)
    _remove(case, rng, case.old_workload(case.old_pod), ORPHAN)


def deleted_neighbour(case: Case, rng: Random) -> None:
    spec = objects.pod_spec(f"{rng.choice([100, 250, 500, 1000])}m", f"{rng.choice([128, 512, 1024])}Mi",
                            nodeSelector={CASE_LABEL: case.name})
    build = rng.choice([objects.deployment, objects.stateful_set])
    namespace = rng.choice([case.namespace, case.other_namespace])
    neighbour = build("neighbour", spec, rng.randint(1, 4), namespace)
    case.early.append(neighbour)
    _remove(case, rng, neighbour, rng.choice([BACKGROUND, FOREGROUND]))


def _sometimes_change_nothing(case: Case, rng: Random) -> None:
    # An unready pod that the change leaves alone would pass for a stall.
    if chance(rng, 0.4) and not case.unready_old_pods and not case.unfinished_pod:
        case.new_pod, case.new_replicas = copy.deepcopy(case.old_pod), case.replicas


def _remove(case: Case, rng: Random, workload: Object, cascade: str) -> None:
    case.removal = Removal(workload, cascade, collected=cascade == ORPHAN or chance(rng, 0.5))
    if chance(rng, 0.6):  # so that the outcome turns on the room of its pods
        for room in case.node_room.values():
            room["cpu"] = rng.choice(SHORT)


def delete(api: Api, removal: Removal) -> None:
    api.delete(*address(removal.workload), propagationPolicy=removal.cascade)


def doomed_pods(api: Api, removal: Removal) -> list[Object]:
    """The pods that the garbage collector is to delete. Ask before the change makes others like them."""
    if removal.cascade == ORPHAN:
        return []
    pods = api.items("Pod", removal.workload["metadata"]["namespace"])
    return [pod for pod in filter(labelled(**removal.workload["spec"]["selector"]["matchLabels"]), pods)
            if "ownerReferences" in pod["metadata"]]


def is_collected(api: Api, removal: Removal) -> bool:
    """Whether the garbage collector has done all that it can while the pods are kept terminating."""
    if removal.cascade == ORPHAN:
        return not api.find(*address(removal.workload))
    return all("deletionTimestamp" in pod["metadata"] for pod in doomed_pods(api, removal))
