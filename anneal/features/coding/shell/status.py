"""What the exit status of a list of statements says of each of them."""

from anneal.features.coding.shell.grammar import Statement


def decisive(statements: list[Statement]) -> tuple[set[int], set[int]]:
    """The places of the statements that must succeed for the sequence to, and of those that `set -e` watches."""
    needed, watched = set[int](), set[int]()
    chain: list[int] = []  # the statements that have succeeded if the list so far has
    pipeline: list[int] = []
    before = ";"
    for at, statement in enumerate(statements):
        pipeline.append(at)
        if statement.operator == "|":
            continue
        if before == "||" and fails(statement):
            needed.update(chain)
        else:
            chain = [] if before == "||" else chain + pipeline
        if statement.operator == ";":
            following = statements[at + 1 : at + 2]
            if not following or _literal(following[0]) in (["exit"], ["exit", "?"]):
                needed.update(chain)
            watched.update(chain if before == ";" and statement.kind != "group" else ())
        if statement.operator in (";", "&"):
            chain = []
        before, pipeline = ";" if statement.operator == "&" else statement.operator, []
    return needed, watched


def _literal(statement: Statement) -> list[str]:
    return ["".join(piece.text for piece in word) for word in statement.words] if statement.kind == "simple" else []


def leaves(statement: Statement) -> bool:
    return _literal(statement)[:1] in (["exit"], ["return"], ["exec"]) and _literal(statement) != ["exec"]


def fails(statement: Statement, *, bare: bool = True) -> bool:
    """Whether it ends the shell with an error. After `||`, a `bare` exit passes on the error before it."""
    if statement.kind == "group" and statement.body:
        *earlier, last = statement.body
        is_reached = all(each.kind == "simple" and each.operator == ";" and not leaves(each) for each in earlier)
        return is_reached and fails(last, bare=False)
    match _literal(statement):
        case ["exit"] | ["exit", "?"]:
            return bare
        case ["exit", status]:
            return status.isdecimal() and status.strip("0") != ""
    return False
