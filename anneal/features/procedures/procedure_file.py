"""The procedure file that a person writes, which also holds the schemas for its graph."""

from anneal.errors import InputError, did_you_mean
from anneal.features.procedures.format import Procedure, ProcedureError
from anneal.features.procedures.program import recipe_from
from anneal.model.documents import Document
from anneal.model.formats import Name, validate
from anneal.model.graph import Schema, Tool


class ProcedureFile(Procedure):
    """Goals, and the rules that must hold before each."""

    process: Name | None = None
    description: str | None = None
    context: Schema = {}
    tools: dict[Name, Tool] = {}

    def check_links(self) -> None:
        """A file that lists tools lists them all, so that a mistyped one is caught."""
        super().check_links()
        used = [(("goals", tool), tool) for tool in self.goals]
        for name, rule in self.rules.items():
            recipes = [recipe_from(recipe.to_data()) for recipe in rule.check]
            used += [(("rules", name), lookup.tool) for recipe in recipes for lookup in recipe.lookups]
            used += [(("rules", name), call.tool) for call in rule.until]
        for keys, tool in used:
            if self.tools and tool not in self.tools:
                raise ProcedureError(keys, f"there is no tool {tool!r}", did_you_mean(tool, self.tools))


def procedure_in(document: Document) -> ProcedureFile:
    roots = [(index, root) for index, root in enumerate(document.roots) if root is not None]
    if len(roots) != 1:
        raise InputError(f"expected one procedure, found {len(roots)} documents", place=document.name)
    [(index, root)] = roots
    procedure = validate(ProcedureFile, root, lambda keys: document.place((index, *keys)))
    try:
        procedure.check_links()
    except ProcedureError as error:
        raise InputError(error.message, place=document.place((index, *error.keys)), hint=error.hint) from None
    return procedure
