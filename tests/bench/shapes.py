"""Objects of real size, with every field that the API server, controllers and kubelets add."""
from typing import Any

from harness.api import Object

TIME = "2025-03-04T05:06:07Z"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
APP = "app.kubernetes.io/name"
DIGEST = "9f2c41d7" * 8


def _fields(value: Any) -> Object:
    if isinstance(value, dict):
        return {f"f:{key}": _fields(member) for key, member in value.items()}
    if isinstance(value, list):
        return {f'k:{{"{key}":"{item[key]}"}}': _fields(item) for item in value for key in ("name", "type")
                if isinstance(item, dict) and key in item}
    return {}


def stored(api_version: str, kind: str, metadata: Object, spec: Object, status: Object) -> Object:
    written = {key: metadata[key] for key in ("labels", "annotations") if key in metadata}
    entry = {"operation": "Update", "apiVersion": api_version, "time": TIME, "fieldsType": "FieldsV1"}
    managed = [{"manager": "helm", **entry, "fieldsV1": _fields({"metadata": written, "spec": spec})},
               {"manager": "controller", **entry, "fieldsV1": _fields({"status": status}),
                "subresource": "status"}]
    return {"kind": kind, "apiVersion": api_version, "spec": spec, "status": status,
            "metadata": {**metadata, "resourceVersion": "1", "creationTimestamp": TIME,
                         "managedFields": managed}}


def _conditions(status: str, *types: str, **more: str) -> list[Object]:
    return [{"type": name, "status": status, "lastTransitionTime": TIME, **more} for name in types]


def _owner(kind: str, name: str, uid: str) -> list[Object]:
    return [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": True,
             "blockOwnerDeletion": True}]


def namespace(name: str, uid: str) -> Object:
    return stored("v1", "Namespace",
                  {"name": name, "uid": uid, "labels": {"kubernetes.io/metadata.name": name}},
                  {"finalizers": ["kubernetes"]}, {"phase": "Active"})


def quota(ns: str, uid: str, used: Object) -> Object:
    hard = {"requests.cpu": "100k", "pods": "100k"}
    return stored("v1", "ResourceQuota", {"name": "team", "namespace": ns, "uid": uid},
                  {"hard": hard}, {"hard": hard, "used": used})


def limit_range(ns: str, uid: str) -> Object:
    limits = [{"type": "Container", "default": {"memory": "1Gi"},
               "defaultRequest": {"cpu": "100m", "memory": "256Mi"}}]
    return stored("v1", "LimitRange", {"name": "defaults", "namespace": ns, "uid": uid},
                  {"limits": limits}, {})


def priority_class(name: str, uid: str, value: int) -> Object:
    return {"kind": "PriorityClass", "apiVersion": "scheduling.k8s.io/v1", "value": value,
            "metadata": {"name": name, "uid": uid}, "preemptionPolicy": "PreemptLowerPriority"}


def node(name: str, uid: str, zone: str, cordoned: bool) -> Object:
    labels = {"beta.kubernetes.io/arch": "amd64", "beta.kubernetes.io/instance-type": "m6i.4xlarge",
              "beta.kubernetes.io/os": "linux", "failure-domain.beta.kubernetes.io/region": "north",
              "failure-domain.beta.kubernetes.io/zone": zone, "kubernetes.io/arch": "amd64", HOSTNAME: name,
              "kubernetes.io/os": "linux", "node.kubernetes.io/instance-type": "m6i.4xlarge",
              "pool.example.com/name": "general", "topology.kubernetes.io/region": "north", ZONE: zone}
    annotations = {"csi.volume.kubernetes.io/nodeid": f'{{"disk.csi.example.com":"{uid}"}}',
                   "node.alpha.kubernetes.io/ttl": "0",
                   "volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    room = {"cpu": "15890m", "ephemeral-storage": "95491281146", "hugepages-1Gi": "0", "hugepages-2Mi": "0",
            "memory": "61788880Ki", "pods": "110"}
    beat = {"lastHeartbeatTime": TIME, "reason": "KubeletReport", "message": "kubelet is posting its status"}
    images = [{"names": [f"registry.example.com/team/image-{number}@sha256:{DIGEST}",
                         f"registry.example.com/team/image-{number}:1.2.3"], "sizeBytes": 48211934}
              for number in range(40)]
    cordon = {"unschedulable": True,
              "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]}
    return stored(
        "v1", "Node", {"name": name, "uid": uid, "labels": labels, "annotations": annotations},
        {"providerID": f"cloud:///{zone}/{uid}", **(cordon if cordoned else {})},
        {"capacity": {**room, "cpu": "16"}, "allocatable": room, "images": images,
         "conditions": [*_conditions("False", "MemoryPressure", "DiskPressure", "PIDPressure", **beat),
                        *_conditions("True", "Ready", **beat)],
         "addresses": [{"type": "InternalIP", "address": "192.0.2.1"}, {"type": "Hostname", "address": name}],
         "nodeInfo": {"machineID": uid, "systemUUID": uid, "bootID": uid, "kernelVersion": "6.1.0",
                      "osImage": "Linux", "containerRuntimeVersion": "containerd://1.7.27",
                      "kubeletVersion": "v1.34.3", "operatingSystem": "linux", "architecture": "amd64"}})


def pod_term(app: str, key: str) -> Object:
    return {"labelSelector": {"matchLabels": {APP: app}}, "topologyKey": key}


def required(*terms: Object) -> Object:
    return {"requiredDuringSchedulingIgnoredDuringExecution": list(terms)}


def spread(app: str, key: str) -> Object:
    return {**pod_term(app, key), "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}


def template(app: str, version: str, cpu: str, placement: Object) -> Object:
    def probe(path: str) -> Object:
        return {"httpGet": {"path": path, "port": "http", "scheme": "HTTP"}, "timeoutSeconds": 1,
                "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}

    container = {
        "name": "app", "image": f"registry.example.com/team/{app}:1.{version}.0",
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "env": [{"name": name, "value": f"{app}-{name.lower()}"}
                for name in ("SERVICE", "DATABASE", "QUEUE", "BUCKET", "TRACING", "FEATURES")],
        "resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": cpu, "memory": "1Gi"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
        "livenessProbe": probe("/healthz"), "readinessProbe": probe("/readyz"),
        "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent"}
    labels = {"app.kubernetes.io/instance": app, APP: app, "app.kubernetes.io/version": f"1.{version}.0"}
    return {"metadata": {"labels": labels, "annotations": {"checksum/config": f"{app}-{version}-{DIGEST}"}},
            "spec": {"volumes": [{"name": "config", "configMap": {"name": app, "defaultMode": 420}}],
                     "containers": [container], "restartPolicy": "Always", "dnsPolicy": "ClusterFirst",
                     "terminationGracePeriodSeconds": 30, "serviceAccountName": app, "serviceAccount": app,
                     "securityContext": {"runAsNonRoot": True}, "schedulerName": "default-scheduler",
                     **placement}}


def _release(ns: str, revision: str) -> Object:
    return {"deployment.kubernetes.io/revision": revision, "meta.helm.sh/release-name": ns,
            "meta.helm.sh/release-namespace": ns}


def deployment(ns: str, name: str, uid: str, pods: Object, replicas: int, updated: int, ready: int) -> Object:
    labels = {**pods["metadata"]["labels"], "app.kubernetes.io/managed-by": "Helm"}
    return stored(
        "apps/v1", "Deployment",
        {"name": name, "namespace": ns, "uid": uid, "generation": 3, "labels": labels,
         "annotations": _release(ns, "3")},
        {"replicas": replicas, "selector": {"matchLabels": {APP: name}}, "template": pods,
         "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": "25%"}},
         "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600},
        {"observedGeneration": 3, "replicas": replicas, "updatedReplicas": updated, "readyReplicas": ready,
         "availableReplicas": ready,
         "conditions": _conditions("True", "Available", "Progressing", lastUpdateTime=TIME,
                                   reason="MinimumReplicasAvailable", message="It has enough pods.")})


def replica_set(owner: Object, uid: str, pods: Object, digest: str, revision: str, replicas: int) -> Object:
    ns, app = owner["metadata"]["namespace"], owner["metadata"]["name"]
    labels = {**pods["metadata"]["labels"], "pod-template-hash": digest}
    return stored(
        "apps/v1", "ReplicaSet",
        {"name": f"{app}-{digest}", "namespace": ns, "uid": uid, "generation": 2, "labels": labels,
         "annotations": _release(ns, revision),
         "ownerReferences": _owner("Deployment", app, owner["metadata"]["uid"])},
        {"replicas": replicas, "selector": {"matchLabels": {APP: app, "pod-template-hash": digest}},
         "template": {**pods, "metadata": {**pods["metadata"], "labels": labels}}},
        {"replicas": replicas, "fullyLabeledReplicas": replicas, "readyReplicas": replicas,
         "availableReplicas": replicas, "observedGeneration": 2})


def pod(owner: Object, suffix: str, uid: str, batch: str, node_name: str) -> Object:
    """Without a node, it is Pending."""
    parent, written = owner["metadata"], owner["spec"]["template"]
    container = written["spec"]["containers"][0]
    token = {"name": f"kube-api-access-{suffix}", "projected": {"defaultMode": 420, "sources": [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [
            {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}}]}}
    mounts = [*container["volumeMounts"], {"name": token["name"], "readOnly": True,
                                           "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]
    running = {
        "phase": "Running", "hostIP": "192.0.2.1", "podIP": "198.51.100.1", "startTime": TIME,
        "conditions": _conditions("True", "PodReadyToStartContainers", "Initialized", "Ready",
                                  "ContainersReady", "PodScheduled"),
        "containerStatuses": [{
            "name": "app", "state": {"running": {"startedAt": TIME}}, "lastState": {}, "ready": True,
            "restartCount": 0, "image": container["image"], "started": True,
            "imageID": f"{container['image']}@sha256:{DIGEST}", "containerID": f"containerd://{DIGEST}",
            "resources": container["resources"]}]}
    result = stored(
        "v1", "Pod",
        {"name": f"{parent['name']}-{suffix}", "generateName": f"{parent['name']}-", "uid": uid,
         "namespace": parent["namespace"], "annotations": written["metadata"]["annotations"],
         "labels": {"batch": batch, **written["metadata"]["labels"]},
         "ownerReferences": _owner("ReplicaSet", parent["name"], parent["uid"])},
        written["spec"], {**(running if node_name else {"phase": "Pending"}), "qosClass": "Burstable"})
    result["spec"] = {
        **written["spec"], "volumes": [*written["spec"]["volumes"], token],
        "containers": [{**container, "volumeMounts": mounts}], "priority": 0, "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority", **({"nodeName": node_name} if node_name else {}),
        "tolerations": [{"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute",
                         "tolerationSeconds": 300} for key in ("not-ready", "unreachable")]}
    return result


DRIVER = "disk.csi.example.com"
STORAGE = "storage.k8s.io/v1"
CLAIMED = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk", "volumeMode": "Filesystem"}
CLAIM_SPEC = {**CLAIMED, "resources": {"requests": {"storage": "20Gi"}}}


def storage_class(uid: str) -> Object:
    return {"kind": "StorageClass", "apiVersion": STORAGE, "provisioner": DRIVER,
            "volumeBindingMode": "WaitForFirstConsumer",
            "metadata": {"name": "disk", "uid": uid, "resourceVersion": "1", "creationTimestamp": TIME}}


def csi_node(name: str, uid: str) -> Object:
    driver = {"name": DRIVER, "nodeID": uid, "topologyKeys": [ZONE], "allocatable": {"count": 25}}
    return stored(STORAGE, "CSINode", {"name": name, "uid": uid}, {"drivers": [driver]}, {})


def claim(namespace: str, name: str, uid: str, node_name: str) -> Object:
    annotations = {"pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/selected-node": node_name,
                   "volume.kubernetes.io/storage-provisioner": DRIVER}
    return stored("v1", "PersistentVolumeClaim",
                  {"name": name, "namespace": namespace, "uid": uid, "annotations": annotations},
                  {**CLAIM_SPEC, "volumeName": f"pvc-{uid}"},
                  {"phase": "Bound", "capacity": {"storage": "20Gi"}})


def volume(namespace: str, name: str, uid: str, zone: str) -> Object:
    """Of the claim with that name and UID."""
    term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    return stored("v1", "PersistentVolume", {"name": f"pvc-{uid}", "uid": uid},
                  {**CLAIMED, "capacity": {"storage": "20Gi"},
                   "csi": {"driver": DRIVER, "volumeHandle": f"disk-{uid}", "fsType": "ext4"},
                   "claimRef": {"namespace": namespace, "name": name, "uid": uid},
                   "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}, {"phase": "Bound"})


def attachment(digest: str, uid: str, node_name: str) -> Object:
    """Of the volume of the claim with that UID."""
    return stored(STORAGE, "VolumeAttachment", {"name": f"csi-{digest}", "uid": uid},
                  {"attacher": DRIVER, "nodeName": node_name,
                   "source": {"persistentVolumeName": f"pvc-{uid}"}}, {"attached": True})
