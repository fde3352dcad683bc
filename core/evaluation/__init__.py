"""Judging predictions against what happened, beside simple baselines."""
