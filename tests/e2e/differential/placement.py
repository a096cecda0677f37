"""Features that restrict which nodes a pod may use."""
from random import Random

from harness import objects
from harness.api import Object
from harness.tools import kubernetes_at_least

from .case import HOSTNAME, ZONE, Case
from .draw import add_tenant, chance, changed_pods, some

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
OWN_PODS = {"matchLabels": {"app": "api"}}
CORDON = "node.kubernetes.io/unschedulable"
NOT_READY = "node.kubernetes.io/not-ready"


def _zone_of(node: Object) -> str:
    return node["metadata"]["labels"][ZONE]


def _require(pod: Object, kind: str, term: Object) -> None:
    pod.setdefault("affinity", {}).setdefault(kind, {}).setdefault(REQUIRED, []).append(term)


def _select_namespace(name: str) -> Object:
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def _per_revision(case: Case, rng: Random) -> Object:
    key = {"Deployment": "pod-template-hash", "StatefulSet": "controller-revision-hash"}.get(case.kind)
    return {"matchLabelKeys": [key]} if key and chance(rng, 0.35) else {}


def _affinity_per_revision(case: Case, rng: Random) -> Object:
    """An older API server would drop it."""
    return _per_revision(case, rng) if kubernetes_at_least(31) else {}


def _one_pod_for_each(case: Case, rng: Random, domains: int) -> None:
    """Bring the replicas close to the number of places that can hold one each."""
    growth = max(-1, min(1, case.new_replicas - case.replicas))
    case.replicas = max(1, domains - rng.choice([0, 0, 1]))
    case.new_replicas = max(1, case.replicas + growth)


def taints(case: Case, rng: Random) -> None:
    for name in some(rng, case.node_names):
        taint = {"key": "dedicated", "value": rng.choice(["batch", "web"]),
                 "effect": rng.choice(["NoSchedule", "NoSchedule", "NoSchedule", "PreferNoSchedule"])}
        case.late_taints.setdefault(name, []).append(taint)
    toleration = rng.choice([None, None, {"key": "dedicated", "operator": "Exists"}, {"operator": "Exists"},
                             {"key": "dedicated", "value": "web", "effect": "NoSchedule"},
                             {"key": "dedicated", "operator": "Exists", "effect": "NoExecute"}])
    if toleration:
        for pod in changed_pods(case, rng):
            pod["tolerations"] = [toleration]


def cordons(case: Case, rng: Random) -> None:
    for name in some(rng, case.node_names)[:2]:
        taint = {"key": rng.choice([CORDON, CORDON, NOT_READY]), "effect": "NoSchedule"}
        case.late_taints.setdefault(name, []).append(taint)


def node_selector(case: Case, rng: Random) -> None:
    disk = rng.choice(case.nodes)["metadata"]["labels"].get("disk", "ssd")
    for pod in changed_pods(case, rng):
        pod["nodeSelector"]["disk"] = disk


def node_affinity(case: Case, rng: Random) -> None:
    def term() -> Object:
        node = rng.choice(case.nodes)
        if chance(rng, 0.15):
            return {"matchFields": [{"key": "metadata.name", "operator": rng.choice(["In", "NotIn"]),
                                     "values": [node["metadata"]["name"]]}]}
        expressions = [{"key": ZONE, "operator": rng.choice(["In", "NotIn"]), "values": [_zone_of(node)]},
                       {"key": "disk", "operator": rng.choice(["Exists", "DoesNotExist"])},
                       {"key": "generation", "operator": rng.choice(["Gt", "Lt"]), "values": ["3"]}]
        return {"matchExpressions": rng.sample(expressions, rng.choice([1, 1, 2]))}

    terms = [term() for _ in range(rng.randint(1, 2))]
    for pod in changed_pods(case, rng):
        pod.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}


def host_ports(case: Case, rng: Random) -> None:
    _one_pod_for_each(case, rng, len(case.nodes))
    host_network = chance(rng, 0.3)
    port = {"containerPort": 8080} if host_network else {"containerPort": 80, "hostPort": 8080}
    for pod in changed_pods(case, rng):
        pod["containers"][0]["ports"] = [port]
        if host_network:
            pod["hostNetwork"] = True
    if chance(rng, 0.4):
        other = rng.choice([{}, {"protocol": "UDP"}, {"hostIP": "127.0.0.1"}, {"hostPort": 8081}])
        ports = [{"containerPort": 80, "hostPort": 8080, **other}]
        add_tenant(case, rng)["spec"]["containers"][0]["ports"] = ports


def anti_affinity(case: Case, rng: Random) -> None:
    key = rng.choice([HOSTNAME, HOSTNAME, ZONE])
    _one_pod_for_each(case, rng, len({node["metadata"]["labels"][key] for node in case.nodes}))
    term = {"labelSelector": OWN_PODS, "topologyKey": key, **_affinity_per_revision(case, rng)}
    for pod in changed_pods(case, rng) if chance(rng, 0.85) else [case.old_pod]:
        _require(pod, "podAntiAffinity", term)


def repelling_tenant(case: Case, rng: Random) -> None:
    """Another pod's anti-affinity, which reaches this namespace only if it says so."""
    reach = rng.choice([{}, {"namespaces": [case.namespace]}, _select_namespace(case.namespace)])
    tenant = add_tenant(case, rng, namespace=rng.choice([case.namespace, case.other_namespace]))
    term = {"labelSelector": OWN_PODS, "topologyKey": rng.choice([HOSTNAME, ZONE]), **reach}
    _require(tenant["spec"], "podAntiAffinity", term)
    case.late.insert(0, case.early.pop())


def pod_affinity(case: Case, rng: Random) -> None:
    term = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": rng.choice([HOSTNAME, ZONE])}
    kind = rng.choice(["podAffinity", "podAffinity", "podAntiAffinity"])
    if kind == "podAffinity" and chance(rng, 0.3):
        term.update(labelSelector=OWN_PODS, **_affinity_per_revision(case, rng))
    else:
        namespace = rng.choice([case.namespace, case.other_namespace])
        for _ in range(rng.randint(1, 2)):
            add_tenant(case, rng, namespace=namespace, labels={"app": "cache"})
        if chance(rng, 0.7):
            term.update(rng.choice([{"namespaces": [namespace]}, _select_namespace(namespace)]))
    for pod in changed_pods(case, rng):
        _require(pod, kind, term)


def topology_spread(case: Case, rng: Random) -> None:
    constraint = {"maxSkew": rng.choice([1, 1, 1, 2]), "topologyKey": rng.choice([HOSTNAME, ZONE, case.rack]),
                  "whenUnsatisfiable": "DoNotSchedule" if chance(rng, 0.9) else "ScheduleAnyway",
                  "labelSelector": OWN_PODS, **_per_revision(case, rng)}
    if chance(rng, 0.3):
        constraint["nodeTaintsPolicy"] = "Honor"
    if chance(rng, 0.25):
        # With any other key, this policy would count the nodes of other cases.
        constraint.update(nodeAffinityPolicy="Ignore", topologyKey=case.rack)
    if chance(rng, 0.2) and constraint["whenUnsatisfiable"] == "DoNotSchedule":
        constraint["minDomains"] = rng.choice([2, 3])
    constraints = [constraint]
    if chance(rng, 0.2) and constraint["topologyKey"] != HOSTNAME:
        constraints.append({"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule",
                            "labelSelector": OWN_PODS})
    for pod in changed_pods(case, rng):
        pod["topologySpreadConstraints"] = constraints


def add_volume(case: Case, claim: str, mode: str, zone: str = "") -> None:
    name = f"{case.name}-{claim}"
    common = {"accessModes": [mode], "storageClassName": ""}
    volume = {**common, "capacity": {"storage": "1Gi"},
              "claimRef": {"namespace": case.namespace, "name": claim},
              "csi": {"driver": "disks.example", "volumeHandle": name}}
    if zone:
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    request = {**common, "resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    case.early += [objects.manifest("v1", "PersistentVolume", name, spec=volume),
                   objects.manifest("v1", "PersistentVolumeClaim", claim, case.namespace, spec=request)]


def mount(pod: Object, claim: str) -> None:
    pod.setdefault("volumes", []).append({"name": claim, "persistentVolumeClaim": {"claimName": claim}})


def zonal_volume(case: Case, rng: Random) -> None:
    if case.kind != "StatefulSet":
        add_volume(case, "shared", "ReadWriteMany", _zone_of(rng.choice(case.nodes)))
        for pod in changed_pods(case, rng):
            mount(pod, "shared")
        return
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    case.settings["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    for ordinal in range(max(case.replicas, case.new_replicas)):
        add_volume(case, f"data-api-{ordinal}", "ReadWriteOnce", _zone_of(rng.choice(case.nodes)))


def single_pod_volume(case: Case, rng: Random) -> None:
    _one_pod_for_each(case, rng, 1)
    add_volume(case, "exclusive", "ReadWriteOncePod")
    if case.kind == "Job" and chance(rng, 0.5):
        mount(add_tenant(case, rng, namespace=case.namespace)["spec"], "exclusive")
    for pod in changed_pods(case, rng):
        mount(pod, "exclusive")
