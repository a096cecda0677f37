"""Where the Kubernetes programs are. tests/tools.sh installs them in the same places."""
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

DEFAULT_KUBERNETES = "1.34.3"


class MissingTool(Exception):
    pass


@dataclass(frozen=True)
class Tools:
    etcd: Path
    api_server: Path
    controller_manager: Path
    scheduler: Path
    kubectl: Path
    helm3: Path
    helm4: Path


def kubernetes_version() -> str:
    return os.environ.get("BERTH_KUBERNETES") or DEFAULT_KUBERNETES


def kubernetes_at_least(minor: int) -> bool:
    return int(kubernetes_version().split(".")[1]) >= minor


def tools_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth"


def find_tools(version: Optional[str] = None) -> Tools:
    """BERTH_TOOLS holds either the programs themselves or the folders k8s-VERSION and helm3."""
    version = version or kubernetes_version()
    root = Path(os.environ.get("BERTH_TOOLS") or tools_cache()).absolute()

    def find(name: str, installed: str = "") -> Path:
        for path in (root / (installed or f"k8s-{version}/bin/{name}"), root / name):
            if path.is_file() and os.access(path, os.X_OK):
                return path
        raise MissingTool(f"no control plane: {name} for Kubernetes {version} is not in {root}. "
                          "Install micromamba and run tests/run, or set BERTH_TOOLS (docs/development.md)")

    return Tools(find("etcd"), find("kube-apiserver"), find("kube-controller-manager"),
                 find("kube-scheduler"), find("kubectl"), find("helm3", "helm3/bin/helm"),
                 find("helm4", f"k8s-{version}/bin/helm"))
