"""Objects in the shapes that Karpenter and the cluster autoscaler write. Tests add the nodes themselves."""
import time
from typing import Any, Optional

from . import objects
from .api import ApiError, Object
from .cluster import Cluster
from .wait import until

STATUS_NAME = "cluster-autoscaler-status"


def install_karpenter(cluster: Cluster) -> None:
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
    cluster.create(objects.manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "nodepools.karpenter.sh",
        spec={"group": "karpenter.sh", "scope": "Cluster", "versions": [version],
              "names": {"kind": "NodePool", "plural": "nodepools"}}))

    def served() -> bool:
        try:
            return "NodePool" in cluster.api.discover() and cluster.api.items("NodePool") == []
        except ApiError as error:
            if error.status not in (404, 429):
                raise
            return False

    until(served, "NodePools to be served")


def node_pool(provider: str = "karpenter.k8s.aws", nodes: int = 0, cpu: int = 0, ready: bool = True,
              node: Optional[Object] = None, **spec: Any) -> Object:
    """`nodes` and `cpu` are what its status counts, and `node` is added to its template's spec."""
    template = {"nodeClassRef": {"group": provider, "kind": "NodeClass", "name": "default"},
                "expireAfter": "720h", "requirements": [], **(node or {})}
    return objects.manifest(
        "karpenter.sh/v1", "NodePool", "general",
        spec={"disruption": {"consolidateAfter": "0s"}, "template": {"spec": template}, **spec},
        status={"nodes": nodes, "conditions": [{"type": "Ready", "status": str(ready)}],
                "resources": {"cpu": str(cpu), "memory": f"{4 * cpu}Gi", "nodes": str(nodes)}})


def yaml_status(target: int = 1, most: int = 3, scale_up: str = "status: NoActivity") -> str:
    """For one group, `node`, of which one node has registered."""
    return f"""autoscalerStatus: Running
clusterWide:
  health:
    lastTransitionTime: null
    status: Healthy
nodeGroups:
- health:
    cloudProviderTarget: {target}
    maxSize: {most}
    minSize: 0
    nodeCounts:
      longUnregistered: 0
      registered:
        notStarted: 0
        ready: 1
        total: 1
      unregistered: {target - 1}
    status: Healthy
  name: node
  scaleUp: {{{scale_up}}}
"""


def text_status(target: int = 1, most: int = 3) -> str:
    """The same, as versions up to 1.29 write it."""
    counts = "ready=1 unready=0 (resourceUnready=0) notStarted=0 registered=1 longUnregistered=0"
    return f"""Cluster-wide:
  Health:      Healthy ({counts})

NodeGroups:
  Name:        node
  Health:      Healthy ({counts} cloudProviderTarget={target} (minSize=0, maxSize={most}))
  ScaleUp:     NoActivity (ready=1 cloudProviderTarget={target})
"""


def status(text: str, namespace: str = "platform", name: str = STATUS_NAME, age_s: float = 0) -> Object:
    updated = time.strftime("%Y-%m-%d %H:%M:%S.25 +0000 UTC", time.gmtime(time.time() - age_s))
    return objects.manifest("v1", "ConfigMap", name, namespace, data={"status": text},
                            annotations={"cluster-autoscaler.kubernetes.io/last-updated": updated})
