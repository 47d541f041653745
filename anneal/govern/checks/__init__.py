"""The static checks: what can be known of patches before any of them runs."""

from anneal.govern.checks.cases import boundary_cases, implies, separating_case
from anneal.govern.checks.predecessors import with_predecessors
from anneal.govern.checks.rivals import Rivals
from anneal.govern.checks.suite import check, check_removal

__all__ = ["Rivals", "boundary_cases", "check", "check_removal", "implies", "separating_case", "with_predecessors"]
