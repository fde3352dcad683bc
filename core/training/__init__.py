"""Making a model from stored users."""
