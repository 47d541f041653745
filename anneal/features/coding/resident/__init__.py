"""A process that stays between hooks, since importing ANNEAL and parsing the rules take most of a hook's time.

It keeps nothing of a session. For each hook it forks, and the fork takes over the hook's streams, folder and
environment, and runs the same code. Where it is absent, out of date or silent, the hook does the work itself.
"""
