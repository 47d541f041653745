"""Stage 4: find the conditions that separate mistakes from good calls."""
