"""The condition language: its tree, parser, printer, reference evaluator and table of functions."""
