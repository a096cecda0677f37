"""A kubeconfig's socks5 proxy resolves the server's name, as it does for kubectl."""
import json
import socket
from concurrent.futures import ThreadPoolExecutor

from harness.berth import run_berth

NO_AUTHENTICATION = b"\x05\x00"
CONNECT_BY_NAME = b"\x05\x01\x00\x03"


def first_request(listener):
    """Agrees to no authentication, reads one request and hangs up."""
    with listener, listener.accept()[0] as client:
        client.settimeout(60)
        _, methods = client.recv(2, socket.MSG_WAITALL)
        client.recv(methods, socket.MSG_WAITALL)
        client.sendall(NO_AUTHENTICATION)
        return client.recv(512)


def test_the_proxy_gets_the_name_and_not_an_address(tmp_path):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(60)
    port = listener.getsockname()[1]
    cluster = {"server": f"https://localhost:{port}", "proxy-url": f"socks5://127.0.0.1:{port}"}
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(json.dumps({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": cluster}]}))
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(first_request, listener)
        assert run_berth("snapshot", "--kubeconfig", kubeconfig).returncode == 2
        assert request.result() == CONNECT_BY_NAME + b"\x09localhost" + port.to_bytes(2, "big")
