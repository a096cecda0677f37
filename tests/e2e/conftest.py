"""Fixtures: one control plane for the session, emptied after each test, and Berth's servers."""
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

import pytest

from harness import webhook
from harness.berth import Server, berth_binary
from harness.cluster import Cluster
from harness.control_plane import ControlPlane
from harness.install import Installation
from harness.kubelet import Kubelet
from harness.process import Argument
from harness.replicas import Replicas
from harness.sweep import Sweeper
from harness.switches import Switches
from harness.tools import MissingTool, Tools, find_tools, tools_cache


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Iterator[None]:
    """In CI, a test that did not run is a failure."""
    outcome: Any = yield
    report = outcome.get_result()
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI=true allows no skip. {report.longrepr[2]}"


@pytest.fixture(scope="session")
def tools() -> Tools:
    try:
        return find_tools()
    except MissingTool as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def promtool() -> Path:
    path = Path(os.environ.get("PROMTOOL") or tools_cache() / "promtool" / "usr" / "bin" / "promtool")
    if not path.is_file():
        pytest.skip(f"there is no {path}: run tests/run, or set PROMTOOL")
    return path


@pytest.fixture(scope="session")
def control_plane(tools: Tools, tmp_path_factory: pytest.TempPathFactory) -> Iterator[ControlPlane]:
    with ControlPlane(tools, tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture(scope="module")
def stock_controllers(control_plane: ControlPlane) -> Iterator[None]:
    """For a whole file of tests, because each change of controller manager takes seconds."""
    with control_plane.stock_controllers():
        yield


@pytest.fixture(scope="session")
def kubelet(control_plane: ControlPlane) -> Iterator[Kubelet]:
    with Kubelet(control_plane.api) as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def sweeper(control_plane: ControlPlane) -> Sweeper:
    return Sweeper(control_plane.api)


@pytest.fixture
def cluster(control_plane: ControlPlane, kubelet: Kubelet, sweeper: Sweeper) -> Iterator[Cluster]:
    """A cluster with no nodes and only the system's namespaces."""
    yield Cluster(control_plane, kubelet)
    if not control_plane.api_server.started:
        control_plane.start_api_server()
    kubelet.release()
    control_plane.api.delete(webhook.KIND)
    webhook.settle(control_plane)
    sweeper.sweep()


@pytest.fixture
def start_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Server]]:
    """Starts `berth serve FLAGS...`; needs no control plane. Each server must exit cleanly."""
    with ExitStack() as servers:
        def start(*flags: Argument, probe: str = "/readyz", **options: Any) -> Server:
            server = Server(tmp_path_factory.mktemp("berth"), flags, **options)
            servers.callback(server.stop)
            server.start(probe)
            return server

        yield start


@pytest.fixture
def serve(cluster: Cluster, start_server: Callable[..., Server]) -> Callable[..., Server]:
    """Starts Berth on the cluster and makes it the webhook. Its cache holds all that was made before."""
    def start(*flags: Argument, mode: str = "enforce", kubeconfig: Optional[Path] = None,
              register: bool = True, **options: Any) -> Server:
        server = start_server("--kubeconfig", kubeconfig or cluster.plane.kubeconfig, "--mode", mode,
                              *flags, **options)
        if register:
            server.register(cluster.plane)
        return server

    return start


@pytest.fixture
def replicas(cluster: Cluster, serve: Callable[..., Server], tmp_path: Path) -> Replicas:
    """Makes Berth's own namespace, so that the replicas that it starts can elect a leader."""
    return Replicas(cluster, serve, tmp_path)


@pytest.fixture
def switches(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Switches:
    """Every Berth that the test then starts is the build whose allocations and clock it controls."""
    monkeypatch.setenv("BERTH", str(berth_binary().with_name("berth-faulty")))
    monkeypatch.setenv("BERTH_SWITCHES", str(tmp_path / "switches"))
    return Switches.at(tmp_path / "switches")


@pytest.fixture
def installation(cluster: Cluster, tmp_path: Path) -> Iterator[Installation]:
    """For the shipped manifests or chart. Nothing is installed yet."""
    with Installation(cluster, tmp_path) as made:
        yield made
