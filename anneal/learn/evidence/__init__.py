"""Stage 1: sort recorded calls into good ones and mistakes."""
