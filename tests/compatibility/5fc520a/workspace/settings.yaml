# Every setting has a default; docs/workspace.md lists them. For example:
# error_pattern: '^(Error\b|\w+Error:)'
