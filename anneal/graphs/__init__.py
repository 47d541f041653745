"""Making and drawing process graphs."""
