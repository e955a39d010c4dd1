"""Training scripts and their settings, installed as `krtod_recipes`."""
