"""Times Basketry beside the fastest other tools. Run it with `just bench`."""
