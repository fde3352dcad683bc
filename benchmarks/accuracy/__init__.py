"""Accuracy on public data, beside published methods."""
