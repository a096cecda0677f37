"""Two replicas under mixed load, while one thing after another goes wrong. See docs/development.md."""
