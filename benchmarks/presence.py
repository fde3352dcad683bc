"""Presence in time to act on: python -m benchmarks.presence [FOLDER_OF_TRACKS ...]

Simulated commuters are judged against their true stays. Real tracks are judged against the stays that wayfold
finds in them, on the last fifth of each user's.
"""
