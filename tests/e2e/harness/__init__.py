"""A real Kubernetes control plane and the real Berth binary, on loopback. See docs/development.md."""
