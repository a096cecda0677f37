"""Reading a rollout's state from the objects that the controllers and the scheduler write."""
from .api import Object
from .kubelet import condition


def is_finished(workload: Object) -> bool:
    """Whether a Job is complete, or every pod that the workload should replace is new and available."""
    if workload["kind"] == "Job":
        return condition(workload, "Complete").get("status") == "True"
    spec, status = workload["spec"], workload["status"]
    if workload["kind"] == "DaemonSet":
        counts = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
        return (status.get("observedGeneration") == workload["metadata"]["generation"]
                and len({status.get(count, 0) for count in counts}) == 1)
    replicas = spec["replicas"]
    strategy = spec.get("updateStrategy", {})
    partition = strategy.get("rollingUpdate", {}).get("partition", 0)
    to_update = 0 if strategy.get("type") == "OnDelete" else replicas - partition
    return (status.get("observedGeneration") == workload["metadata"]["generation"]
            and status.get("replicas", 0) == status.get("availableReplicas", 0) == replicas
            and status.get("updatedReplicas", 0) >= to_update)


def unschedulable_reason(pod: Object) -> str:
    """The scheduler's words for a pod that it could not place, or ""."""
    scheduled = condition(pod, "PodScheduled")
    return scheduled.get("message", "") if scheduled.get("reason") == "Unschedulable" else ""
