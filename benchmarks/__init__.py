"""Our paths timed against the papers' way of computing the same things."""
