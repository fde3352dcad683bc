"""The HTTP API and the dashboard, which every node serves."""
