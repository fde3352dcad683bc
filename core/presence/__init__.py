"""What a user is doing now: when they will leave, where they are heading, and what is due."""
