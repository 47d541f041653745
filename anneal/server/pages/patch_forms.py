"""A patch as the two forms that edit it: a few plain fields, or the whole of it as YAML."""

from collections.abc import Mapping

from anneal.errors import InputError
from anneal.model.adjustments import adjustables
from anneal.model.documents import Document, patches_in
from anneal.model.patch import Patch
from anneal.server.pages.fields import FieldError, FormField, fields_of, values_of
from anneal.services.proposals import without_old_numbers


def effect_fields(patch: Patch) -> list[FormField]:
    """A change to the graph has a shape of its own, and is edited as YAML."""
    return [] if patch.do.edit_graph else fields_of("do", patch.do.to_data(), {}, growing=True)


def check_values(patch: Patch, form: Mapping[str, str]) -> None:
    """Refuse a threshold or a list of values that cannot be read, beside its field."""
    for each in adjustables(patch):
        try:
            if form.get(each.name, each.text) != each.text:
                each.read(form[each.name])
        except InputError as error:
            raise FieldError(each.name, error.message, error.hint) from None


def edited(patch: Patch, form: Mapping[str, str]) -> Patch:
    if "yaml" in form:
        first, *others = patches_in(Document("patch", form["yaml"]))
        if others or first.patch.id != patch.id:
            raise InputError(f"the text must hold one patch, with the id {patch.id}")
        return first.patch
    texts = {name: form[name].strip() or None for name in ("description", "when", "if_unknown") if name in form}
    effect = {"do": values_of(fields, form)} if (fields := effect_fields(patch)) else {}
    changed = patch.changed(**texts, **effect, priority=form.get("priority", patch.priority) or 0)
    return without_old_numbers(patch, changed)
