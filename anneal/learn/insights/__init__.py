"""What an agent keeps getting wrong, from its recorded runs alone.

`outlines` shrinks each run to what the rest needs. `habits` finds what one run shows, `partings` what sets a failed run
apart from the successful ones of its task, and `breaches` what patches would have changed. `ranking` puts those
`problems` in order, and `trends` follows them over time. `reading` has a model check runs against a policy.
"""
