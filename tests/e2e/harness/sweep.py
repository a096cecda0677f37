"""Removing what a test made. The namespace controller would do it too, but takes seconds."""
from .api import Api, ApiError, Object, address
from .wait import until

# What the API server keeps up by itself, and what no test depends on.
IGNORED = {"APIService", "Event", "FlowSchema", "IPAddress", "PriorityLevelConfiguration", "ServiceCIDR"}
# Admission goes first so that it refuses nothing, then owners before what they would make again.
FIRST = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding",
         "CronJob", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job")
LAST = ("CustomResourceDefinition", "Namespace")


def remove(api: Api, item: Object) -> None:
    """Delete an object now, whatever its grace period and finalizers."""
    try:
        if item["metadata"].get("finalizers") and item["kind"] != "CustomResourceDefinition":
            api.patch(*address(item), {"metadata": {"finalizers": None}})
        api.delete(*address(item), gracePeriodSeconds="0", propagationPolicy="Background")
        if item["kind"] == "Namespace":
            api.delete("ServiceAccount", "default", item["metadata"]["name"])
            ending = {**api.get(*address(item)), "spec": {"finalizers": []}}
            api.request("PUT", api.path(*address(item), "finalize"), ending)
    except ApiError as error:
        if error.status not in (404, 409):
            raise


class Sweeper:
    """Remembers the objects that exist now, and later removes all others."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._kept = {address(item) for kind in self._kinds() for item in api.items(kind)}

    def sweep(self) -> None:
        until(lambda: not self._remove_new(), "the objects of the last test to go away")

    def leftovers(self) -> list[tuple[str, str, str]]:
        return [address(item) for kind in self._kinds() for item in self._api.items(kind)
                if self._is_new(item)]

    def _is_new(self, item: Object) -> bool:
        """A default account goes with its namespace. Until then its controller would make it again."""
        return address(item) not in self._kept and address(item)[:2] != ("ServiceAccount", "default")

    def _kinds(self) -> list[str]:
        kinds = [kind for kind, resource in self._api.discover().items()
                 if {"list", "delete"} <= set(resource.verbs) and kind not in {*IGNORED, *FIRST, *LAST}]
        return [*FIRST, *kinds, *LAST]

    def _remove_new(self) -> bool:
        try:
            found = False
            for kind in self._kinds():
                for item in self._api.items(kind):
                    if self._is_new(item):
                        remove(self._api, item)
                        found = True
            return found
        except ApiError as error:
            # Discovery names a custom resource for a moment after its definition is gone.
            if error.status != 404:
                raise
            return True
