"""What the checks on a coding agent look for: in source code, tests, manifests and commands."""
