"""What a release makes public, and whether a later one still offers all of it."""
