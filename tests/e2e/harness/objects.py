"""Builders of manifests as a user writes them, without the API server's defaults."""
from typing import Any, Optional

from .api import Object

Labels = dict[str, str]
NAMESPACE = "shop"
NO_DOWNTIME = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


def image(version: int) -> str:
    return f"images.example/app:{version}"


def manifest(api_version: str, kind: str, name: str, namespace: str = "", labels: Optional[Labels] = None,
             annotations: Optional[Labels] = None, **fields: Any) -> Object:
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind,
            "metadata": {key: value for key, value in metadata.items() if value}, **fields}


def namespace(name: str = NAMESPACE, labels: Optional[Labels] = None,
              annotations: Optional[Labels] = None) -> Object:
    return manifest("v1", "Namespace", name, labels=labels, annotations=annotations)


def node(name: str = "node-1", cpu: str = "1", memory: str = "4Gi", pods: int = 110,
         labels: Optional[Labels] = None, extended: Optional[Labels] = None, ready: bool = True,
         **spec: Any) -> Object:
    room = {"cpu": cpu, "memory": memory, "pods": str(pods), **(extended or {})}
    status = {"capacity": dict(room), "allocatable": room,
              "conditions": [{"type": "Ready", "status": str(ready)}]}
    return manifest("v1", "Node", name, labels={"kubernetes.io/hostname": name, **(labels or {})},
                    spec=spec, status=status)


def container(name: str = "app", version: int = 1, **requests: str) -> Object:
    return {"name": name, "image": image(version), "resources": {"requests": requests}}


def pod_spec(cpu: str = "100m", memory: str = "64Mi", version: int = 1, **spec: Any) -> Object:
    return {"containers": [container(version=version, cpu=cpu, memory=memory)], **spec}


def pod(name: str, spec: Optional[Object] = None, namespace: str = NAMESPACE,
        labels: Optional[Labels] = None) -> Object:
    return manifest("v1", "Pod", name, namespace, labels, spec=spec or pod_spec())


def template(name: str, spec: Optional[Object]) -> Object:
    return {"metadata": {"labels": {"app": name}}, "spec": spec or pod_spec()}


def deployment(name: str = "api", pods: Optional[Object] = None, replicas: int = 1,
               namespace: str = NAMESPACE, annotations: Optional[Labels] = None, **spec: Any) -> Object:
    return manifest("apps/v1", "Deployment", name, namespace, annotations=annotations, spec={
        "replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template(name, pods),
        **spec})


def stateful_set(name: str = "db", pods: Optional[Object] = None, replicas: int = 1,
                 namespace: str = NAMESPACE, annotations: Optional[Labels] = None, **spec: Any) -> Object:
    built = deployment(name, pods, replicas, namespace, annotations, serviceName=name, **spec)
    return {**built, "kind": "StatefulSet"}


def daemon_set(name: str = "agent", pods: Optional[Object] = None, namespace: str = NAMESPACE,
               annotations: Optional[Labels] = None, **spec: Any) -> Object:
    return manifest("apps/v1", "DaemonSet", name, namespace, annotations=annotations, spec={
        "selector": {"matchLabels": {"app": name}}, "template": template(name, pods), **spec})


def job(name: str = "migrate", pods: Optional[Object] = None, namespace: str = NAMESPACE,
        annotations: Optional[Labels] = None, **spec: Any) -> Object:
    pods = {"restartPolicy": "Never", **(pods or pod_spec())}
    return manifest("batch/v1", "Job", name, namespace, annotations=annotations,
                    spec={"template": template(name, pods), **spec})


def quota(name: str, hard: Labels, namespace: str = NAMESPACE, **spec: Any) -> Object:
    return manifest("v1", "ResourceQuota", name, namespace, spec={"hard": hard, **spec})


def budget(name: str, namespace: str = NAMESPACE, **spec: Any) -> Object:
    return manifest("policy/v1", "PodDisruptionBudget", name, namespace,
                    spec={"selector": {"matchLabels": {"app": name}}, **spec})


def listing(items: list[Object]) -> Object:
    return {"apiVersion": "v1", "kind": "List", "items": items}
