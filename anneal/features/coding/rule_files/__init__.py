"""The rule files that people already have, such as CLAUDE.md: reading them, and following their changes."""
