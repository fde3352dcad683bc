"""The compiled part of the engine: one batch of events through the users' records."""
