"""Features about claims and volumes, and a stand-in for the provisioner that they need."""
from random import Random
from typing import Any

from harness import objects
from harness.api import Api, ApiError, Object

from .case import HOSTNAME, ZONE, Case
from .draw import add_tenant, chance, changed_pods, some
from .placement import add_volume, mount

DRIVER = "disks.example"
STATIC = "kubernetes.io/no-provisioner"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
ATTACH_LIMIT = f"attachable-volumes-csi-{DRIVER}"
GIGABYTE = 2**30


def storage_object(kind: str, name: str, namespace: str = "", **fields: Any) -> Object:
    return objects.manifest("storage.k8s.io/v1", kind, name, namespace, **fields)


def storage_class(name: str, provisioner: str = DRIVER) -> Object:
    return storage_object("StorageClass", name, provisioner=provisioner,
                          volumeBindingMode="WaitForFirstConsumer")


def csi_node(name: str, limit: int) -> Object:
    driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": limit}}
    return storage_object("CSINode", name, spec={"drivers": [driver]})


def claim_spec(class_name: str, mode: str = "ReadWriteOnce") -> Object:
    return {"accessModes": [mode], "storageClassName": class_name,
            "resources": {"requests": {"storage": "1Gi"}}}


def _volume(name: str, claim: Object, size: str = "1Gi", driver: str = DRIVER, **spec: Any) -> Object:
    return objects.manifest("v1", "PersistentVolume", name, spec={
        "accessModes": claim["accessModes"], "storageClassName": claim["storageClassName"],
        "capacity": {"storage": size}, "csi": {"driver": driver, "volumeHandle": name}, **spec})


def provision(api: Api, claims: list[Object]) -> None:
    """Make a volume, usable anywhere, for each claim whose pod the scheduler has found a node for."""
    for claim in claims:
        metadata = claim["metadata"]
        if SELECTED_NODE not in metadata.get("annotations", {}) or claim["spec"].get("volumeName"):
            continue
        driver = api.get("StorageClass", claim["spec"]["storageClassName"])["provisioner"]
        reference = {key: metadata[key] for key in ("namespace", "name", "uid")}
        try:
            api.create(_volume(f"{metadata['namespace']}-{metadata['uid']}", claim["spec"], driver=driver,
                               claimRef=reference))
        except ApiError as error:
            if error.status != 409:
                raise


def _claim_for_each_pod(case: Case, rng: Random, name: str, provisioner: str = DRIVER,
                        old_pods_too: bool = False) -> Object:
    """From a StatefulSet's template, or else as an ephemeral volume. Return the claims' spec."""
    spec = claim_spec(f"{case.name}-{name}")
    case.early.append(storage_class(spec["storageClassName"], provisioner))
    if case.kind == "StatefulSet":
        templates = case.settings.setdefault("volumeClaimTemplates", [])
        templates.append({"metadata": {"name": name}, "spec": spec})
        case.new_replicas += rng.choice([0, 1, 1, 2])
        return spec
    volume = {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}
    for pod in changed_pods(case, rng) if old_pods_too else [case.new_pod]:
        pod.setdefault("volumes", []).append(volume)
    return spec


def attach_limit(case: Case, rng: Random) -> None:
    for name in case.node_names:
        if chance(rng, 0.95):
            case.attach_room[name] = rng.choice([0, 0, 0, 1, 1, 2])
    for name in ("theirs", "first", "second"):
        add_volume(case, name, "ReadWriteMany")
    for _ in range(rng.randint(0, 2)):
        mount(add_tenant(case, rng, namespace=case.namespace)["spec"], "theirs")
    own = chance(rng, 0.8 if case.kind == "StatefulSet" else 0.3)
    if own:
        _claim_for_each_pod(case, rng, "attached", old_pods_too=True)
    if not own or chance(rng, 0.25):
        old, new = rng.choice([("first", "first"), ("first", "second"), ("", "first"), ("", "theirs")])
        mount(case.new_pod, new)
        if old:
            mount(case.old_pod, old)


def static_volumes(case: Case, rng: Random) -> None:
    spec = _claim_for_each_pod(case, rng, "static", STATIC)
    for ordinal in range(case.replicas if case.kind == "StatefulSet" and case.installed else 0):
        reference = {"namespace": case.namespace, "name": f"static-api-{ordinal}"}
        case.early.append(_volume(f"{case.name}-reserved-{ordinal}", spec, claimRef=reference))
    key = rng.choice([HOSTNAME, HOSTNAME, HOSTNAME, ZONE])
    for number in range(rng.randint(0, 2 * case.new_replicas + 2)):
        value = rng.choice(case.nodes)["metadata"]["labels"][key]
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        size = rng.choice(["1Gi", "1Gi", "2Gi", "1023Mi"])
        case.late.append(_volume(f"{case.name}-free-{number}", spec, size,
                                 nodeAffinity={"required": {"nodeSelectorTerms": [term]}}))


def storage_capacity(case: Case, rng: Random) -> None:
    """The stand-in never runs out, so a node's capacity is too small for one claim or enough for all."""
    driver = f"{case.name}-{DRIVER}"
    spec = _claim_for_each_pod(case, rng, "reported", driver)
    case.late.append(storage_object("CSIDriver", driver, spec={"storageCapacity": True}))
    for name in some(rng, case.node_names):
        sizes = rng.choice([{"capacity": "1Ti"}, {"capacity": "1Ti"}, {"maximumVolumeSize": "1Gi"},
                            {"capacity": "1023Mi"}, {"capacity": "1Ti", "maximumVolumeSize": "512Mi"}])
        case.late.append(storage_object("CSIStorageCapacity", name, case.other_namespace, **sizes,
                                        storageClassName=spec["storageClassName"],
                                        nodeTopology={"matchLabels": {HOSTNAME: name}}))


def claim_quota(case: Case, rng: Random) -> None:
    prefix = _claim_for_each_pod(case, rng, "counted")["storageClassName"] + ".storageclass.storage.k8s.io/"
    key = rng.choice(["requests.storage", "persistentvolumeclaims", "count/persistentvolumeclaims",
                      prefix + "requests.storage", prefix + "persistentvolumeclaims"])
    case.claim_room[key] = rng.choice([0, 1, 2, 3, 8])


def claim_limit_range(case: Case, rng: Random) -> None:
    _claim_for_each_pod(case, rng, "bounded")
    bound = rng.choice([{"max": {"storage": "1Gi"}}, {"max": {"storage": "1023Mi"}},
                        {"min": {"storage": "1Gi"}}, {"min": {"storage": "2Gi"}}])
    case.late.append(objects.manifest("v1", "LimitRange", "claims", case.namespace,
                                      spec={"limits": [{"type": "PersistentVolumeClaim", **bound}]}))


def limit_storage(api: Api, case: Case, pods: list[Object]) -> None:
    """Set attach limits and quotas on claims so far above what is in use."""
    for name, room in case.attach_room.items():
        used = {volume.get("persistentVolumeClaim", {}).get("claimName", pod["metadata"]["name"])
                for pod in pods if pod["spec"].get("nodeName") == name
                for volume in pod["spec"].get("volumes", ())}
        api.create(csi_node(name, len(used) + room))
    for key, room in case.claim_room.items():
        class_name = key.partition(".storageclass.")[0] if ".storageclass." in key else None
        claims = sum(class_name in (None, claim["spec"].get("storageClassName"))
                     for claim in api.items("PersistentVolumeClaim", case.namespace))
        hard = (claims + room) * (GIGABYTE if key.endswith("storage") else 1)
        api.create(objects.quota("claims", {key: str(hard)}, case.namespace))


def raise_attach_limit(api: Api, node: str, volumes: int) -> None:
    """A CSINode's entry cannot be changed, only made anew."""
    limit = api.get("CSINode", node)["spec"]["drivers"][0]["allocatable"]["count"]
    api.delete("CSINode", node)
    api.create(csi_node(node, limit + volumes))
