"""Why people go where they go: factors of the visit tensor, and the classifier that applies them."""
