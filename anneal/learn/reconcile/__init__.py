"""Stage 5: turn the chosen rules into patches, and compare them with the patches that exist."""
