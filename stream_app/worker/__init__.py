"""The live path: from a log, through the engine, to the outputs and the store."""
