"""The steps from a sentence to checks. `forms` puts them together."""
