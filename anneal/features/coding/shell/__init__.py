"""What a line of shell text would do. Nothing here runs a command or looks at a file."""

from anneal.features.coding.shell.reader import Command, commands
from anneal.features.coding.shell.words import HOLE
from anneal.features.coding.shell.wrappers import program, unversioned

__all__ = ["HOLE", "Command", "commands", "program", "unversioned"]
