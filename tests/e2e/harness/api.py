"""A small Kubernetes client with one keep-alive connection for each thread."""
import http.client
import json
import select
import ssl
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional
from urllib.parse import urlencode

Object = dict[str, Any]


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status
        self.message = message


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...]


def api_root(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


class Api:
    """Objects are addressed by kind, name and namespace. Keyword arguments become query parameters."""

    def __init__(self, port: int, ca: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=ca)
        self._token = token
        self._local = threading.local()
        self._resources: dict[str, Resource] = {}

    @property
    def warnings(self) -> list[str]:
        """The Warning headers of this thread's latest response."""
        return self._local.warnings

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json",
                **query: str) -> Any:
        connection = self._kept_connection()
        try:
            response = self._send(connection, method, path, query, body, content_type)
            text = response.read().decode()
        except (OSError, http.client.HTTPException):
            connection.close()
            raise
        self._local.warnings = response.headers.get_all("Warning", [])
        is_json = "json" in response.headers.get("Content-Type", "")
        if response.status >= 400:
            raise ApiError(response.status, json.loads(text).get("message", text) if is_json else text)
        return json.loads(text) if is_json else text

    def discover(self) -> dict[str, Resource]:
        groups = self.request("GET", "/apis")["groups"]
        found: dict[str, Resource] = {}
        for version in ["v1", *(group["preferredVersion"]["groupVersion"] for group in groups)]:
            for entry in self.request("GET", api_root(version))["resources"]:
                if "/" not in entry["name"]:
                    resource = Resource(version, entry["name"], entry["namespaced"], tuple(entry["verbs"]))
                    found.setdefault(entry["kind"], resource)
        self._resources = found
        return found

    def resource(self, kind: str) -> Resource:
        return self._resources.get(kind) or self.discover()[kind]

    def path(self, kind: str, name: str = "", namespace: str = "", subresource: str = "") -> str:
        resource = self.resource(kind)
        scope = f"namespaces/{namespace}" if namespace and resource.namespaced else ""
        parts = api_root(resource.api_version), scope, resource.plural, name, subresource
        return "/".join(filter(None, parts))

    def create(self, item: Object, **query: str) -> Object:
        path = self.path(item["kind"], namespace=item["metadata"].get("namespace", ""))
        created = self.request("POST", path, item, **query)
        if item["kind"] == "Namespace" and "dryRun" not in query:
            self.create_default_account(created["metadata"]["name"])
        return created

    def create_default_account(self, namespace: str) -> None:
        """No pod is admitted without it, and its controller may be stopped or still starting."""
        try:
            self.request("POST", self.path("ServiceAccount", namespace=namespace),
                         {"metadata": {"name": "default"}})
        except ApiError as error:
            if error.status != 409:
                raise

    def replace(self, item: Object, **query: str) -> Object:
        return self.request("PUT", self.path(*address(item)), item, **query)

    def apply(self, item: Object, **query: str) -> Object:
        """Server-side apply."""
        return self.request("PATCH", self.path(*address(item)), item, "application/apply-patch+yaml",
                            fieldManager="harness", force="true", **query)

    def get(self, kind: str, name: str, namespace: str = "") -> Object:
        return self.request("GET", self.path(kind, name, namespace))

    def find(self, kind: str, name: str, namespace: str = "") -> Optional[Object]:
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def items(self, kind: str, namespace: str = "", **query: str) -> list[Object]:
        """List objects, each with its kind and apiVersion as kubectl prints them."""
        listing = self.request("GET", self.path(kind, namespace=namespace), **query)
        found = listing.get("items", ())  # Kubernetes 1.30 leaves it out of some empty lists
        return [{"apiVersion": listing["apiVersion"], "kind": kind, **item} for item in found]

    def patch(self, kind: str, name: str, namespace: str, change: Object, subresource: str = "",
              **query: str) -> Object:
        """JSON merge patch: lists are replaced whole, and None removes a field."""
        return self.request("PATCH", self.path(kind, name, namespace, subresource), change,
                            "application/merge-patch+json", **query)

    def delete(self, kind: str, name: str = "", namespace: str = "", **query: str) -> None:
        """Delete one object or, without a name, the collection. What is gone already is no error."""
        try:
            self.request("DELETE", self.path(kind, name, namespace), **query)
        except ApiError as error:
            if error.status != 404:
                raise

    def watch(self, kind: str, seconds: int = 300, **query: str) -> Iterator[Object]:
        connection = self._connect(timeout=seconds + 30)
        try:
            query = {"watch": "true", "timeoutSeconds": str(seconds), **query}
            response = self._send(connection, "GET", self.path(kind), query)
            if response.status != 200:
                raise ApiError(response.status, response.read().decode())
            yield from (json.loads(line) for line in response if line.endswith(b"\n"))
        finally:
            connection.close()

    def _connect(self, timeout: float = 90) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)

    def _kept_connection(self) -> http.client.HTTPSConnection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._connect()
        connection = self._local.connection
        if connection.sock:
            # An idle connection is readable only when the server has closed it.
            closed = select.poll()
            closed.register(connection.sock, select.POLLIN)
            if closed.poll(0):
                connection.close()
        return connection

    def _send(self, connection: http.client.HTTPSConnection, method: str, path: str, query: dict[str, str],
              body: Any = None, content_type: str = "application/json") -> http.client.HTTPResponse:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type,
                   "User-Agent": "harness"}
        connection.request(method, f"{path}?{urlencode(query)}" if query else path,
                           None if body is None else json.dumps(body).encode(), headers)
        return connection.getresponse()


def address(item: Object) -> tuple[str, str, str]:
    """An object's kind, name and namespace, in the order that Api's methods take them."""
    return item["kind"], item["metadata"]["name"], item["metadata"].get("namespace", "")
