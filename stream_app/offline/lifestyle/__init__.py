"""The inputs and outputs of `wayfold lifestyle`."""
