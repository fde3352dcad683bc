"""wayfold learns people's mobility habits and predicts where they go next."""
