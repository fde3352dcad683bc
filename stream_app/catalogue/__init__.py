"""The catalogue of places outside the engine: reading it, keeping its versions, and applying it."""
