"""Where a user goes next, and when."""
