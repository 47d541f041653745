"""Bash's grammar, from text to a tree.

It is lenient, so that a guard never goes quiet on a syntax error: what is left open runs to the end of the text, and
a stray token is passed over. tree-sitter-bash is not used because it joins separate commands without reporting an
error, as in "a | b | c\\nd > f", and takes a tenth of a hook's time to import.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

MAX_DEPTH = 30
MAX_WORDS = 20_000

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"(?:\d{1,9}|\{\w+\})?(&>>?|>>|>\||>&|<&|<<<|<<-?|<>|[<>](?!\())")
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
# What needs no second look in quoted text, by what ends the text.
_QUOTED = {end: re.compile(rf"[^\\$`{marks}]+") for end, marks in {"": "", '"': '"', "}": '"}', ")": "()"}.items()}
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;&|\n]")
_BLOCKS = {"{": "}", "if": "fi", "while": "done", "until": "done", "do": "done"}
_FILLERS = ("then", "elif", "else", "do", "coproc")


class TooLargeError(Exception):
    """The text nests too deep, or has too many words."""


class Piece:
    """A part of a word: `text`, a `variable` with what follows its name, commands to `run`, or an `unknown` value."""

    def __init__(self, kind: str, text: str = "", quoted: bool = True, inside: "Sequence | None" = None) -> None:
        self.kind, self.text, self.quoted, self.inside = kind, text, quoted, inside or []


Word = list[Piece]


class Statement:
    """A `simple` command, a `group`, `subshell`, `branch`, `for` loop or `function`, or `words` to expand."""

    def __init__(self, kind: str, words: list[Word] | None = None, body: "Sequence | None" = None) -> None:
        self.kind, self.words, self.body = kind, words or [], body or []
        self.name = ""
        self.redirections: list[tuple[str, Word]] = []
        self.negated = False
        self.operator = ";"
        """What follows it: `;`, `&`, `&&`, `||` or `|`."""


Sequence = list[Statement]


class ShellParser:
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text, self.at, self.depth, self.count = text, 0, depth, 0
        self.documents: list[tuple[str, bool, bool, Word]] = []

    def sequence(self, *ends: str) -> Sequence:
        """The statements up to one of `ends`, which is left unread."""
        found: Sequence = []
        with self._deeper():
            while token := self._peek():
                if token in ends:
                    break
                if _OPERATOR.fullmatch(token):
                    self._take(token)
                    if found and token in ("&", "&&", "||", "|", "|&"):
                        found[-1].operator = token.replace("|&", "|")
                elif token in (")", *_FILLERS):
                    self._take(token)
                else:
                    found.append(self._statement())
        return found

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLargeError
        yield
        self.depth -= 1

    def _peek(self) -> str:
        """The next operator or keyword. For any other word it is something that is neither."""
        self.at = blank.end() if (blank := _BLANK.match(self.text, self.at)) else self.at
        if _REDIRECTION.match(self.text, self.at):
            return "<"
        if operator := _OPERATOR.match(self.text, self.at):
            return operator[0]
        if plain := _PLAIN.match(self.text, self.at):
            return "'" if self.text.startswith(("'", '"', "$", "`"), plain.end()) else plain[0]
        return self.text[self.at : self.at + 1]

    def _take(self, *tokens: str) -> bool:
        if (token := self._peek()) not in tokens:
            return False
        self.at += len(token)
        self._count()
        if token == "\n":
            documents, self.documents = self.documents, []
            for document in documents:
                self._document(*document)
        return True

    def _count(self) -> None:
        self.count += 1
        if self.count > MAX_WORDS:
            raise TooLargeError

    def _block(self, end: str) -> Sequence:
        body = self.sequence(end)
        self._take(end)
        return body

    def _statement(self) -> Statement:
        negated = False
        while self._take("!"):
            negated = True
        start = self.at
        if self._take("time") and self._peek() not in ("(", "for", *_BLOCKS):
            self.at = start
        token = self._peek()
        if self._take("("):
            arithmetic = self._arithmetic()
            found = Statement("words", [arithmetic]) if arithmetic else Statement("subshell", body=self._block(")"))
        elif self._take(*_BLOCKS):
            found = Statement("group" if token == "{" else "branch", body=self._block(_BLOCKS[token]))
        elif self._take("for", "select"):
            found = self._loop()
        elif self._take("case"):
            found = self._case()
        elif self._take("[["):
            found = Statement("words", self._words_until("]]"))
        elif self._take("function"):
            self._peek()
            found = self._function(self._word())
        else:
            found = self._simple()
        while self._peek() == "<" and self._redirection(found):
            pass
        found.negated = negated
        return found

    def _simple(self) -> Statement:
        found = Statement("simple")
        while (token := self._peek()) and token != ")" and not _OPERATOR.fullmatch(token):
            if token == "(":
                if len(found.words) == 1 and re.compile(r"\([ \t]*\)").match(self.text, self.at):
                    return self._function(found.words[0])
                break
            if not self._redirection(found):
                found.words.append(self._word())
        return found

    def _function(self, name: Word) -> Statement:
        if empty := re.compile(r"[ \t]*\([ \t]*\)").match(self.text, self.at):
            self.at = empty.end()
        while self._take("\n"):
            pass
        with self._deeper():
            found = Statement("function", body=[self._statement()])
        found.name = "".join(piece.text for piece in name)
        return found

    def _loop(self) -> Statement:
        found = Statement("for")
        if self._take("("):
            found.words = [self._arithmetic()]
        else:
            found.name = "".join(piece.text for piece in self._word())
            found.words = self._words_until(";", "\n") if self._take("in") else [[Piece("variable", "@")]]
        while self._take(";", "\n"):
            pass
        found.body = self._block("}" if self._take("{") else "done")
        return found

    def _case(self) -> Statement:
        found = Statement("branch", self._words_until("in"))
        while self._peek() and not self._take("esac"):
            if not self._take("\n", ";;", ";&", ";;&"):
                found.words += self._words_until(")")
                found.body += self.sequence(";;", ";&", ";;&", "esac")
        return found

    def _words_until(self, *ends: str) -> list[Word]:
        words = []
        while self._peek() and not self._take(*ends):
            if word := self._word():
                words.append(word)
            elif not self._take("\n"):
                self.at += 1
        return words

    def _redirection(self, statement: Statement) -> bool:
        if not (found := _REDIRECTION.match(self.text, self.at)):
            return False
        self.at = found.end()
        self._peek()
        operator, target = found[1], self._word()
        if operator in ("<<", "<<-"):
            end, expands = "".join(piece.text for piece in target), not any(piece.quoted for piece in target)
            self.documents.append((end, operator == "<<-", expands, target := []))
        statement.redirections.append((operator.rstrip("-"), target))
        return True

    def _document(self, end: str, strips_tabs: bool, expands: bool, body: Word) -> None:
        lines = []
        while self.at < len(self.text):
            start, line = self.at, self._until("\n")
            bare = line.lstrip("\t") if strips_tabs else line
            if bare.rstrip("\r") == end:
                break
            if self.depth > 1 and bare.startswith(f"{end})"):  # bash lets a substitution close on this line
                self.at = start + line.index(end) + len(end)
                break
            lines.append(f"{bare}\n")
        text = "".join(lines)
        body += ShellParser(text, self.depth)._quoted("") if expands else [Piece("text", text)]

    def _until(self, end: str) -> str:
        start, stop = self.at, self.text.find(end, self.at)
        self.at = (len(self.text) if stop < 0 else stop) + 1
        return self.text[start : self.at - 1]

    def _escaped_until(self, end: str) -> str:
        found = re.compile(rf"(?:[^\\{end}]|\\.)*+", re.DOTALL).match(self.text, self.at)
        text = found[0] if found else ""
        self.at += len(text) + 1
        return text

    def _word(self) -> Word:
        self._count()
        word: Word = []
        while letter := self.text[self.at : self.at + 1]:
            if plain := _PLAIN.match(self.text, self.at):
                word.append(Piece("text", plain[0], quoted=False))
                self.at = plain.end()
            elif letter == "'":
                self.at += 1
                word.append(Piece("text", self._until("'")))
            elif self.text.startswith("$'", self.at):
                self.at += 2
                word.append(Piece("text", unescaped(self._escaped_until("'"))))
            elif self.text.startswith(('"', '$"'), self.at):
                self._until('"')
                word += self._quoted('"') or [Piece("text")]
            elif self.text.startswith("\\\n", self.at):
                self.at += 2
            elif letter in "\\$`":
                word.append(self._special(quoted=False))
            elif self.text.startswith(("<(", ">("), self.at):
                self.at += 2
                word.append(Piece("unknown", inside=[Statement("subshell", body=self._block(")"))]))
            elif letter == "(" and word and not word[-1].quoted and word[-1].text.endswith("="):
                self.at += 1
                with self._deeper():
                    word.append(Piece("array", inside=[Statement("words", self._words_until(")"))]))
            else:
                break
        return word

    def _quoted(self, end: str) -> Word:
        """Text in which only `$`, backticks and some escapes are special, up to `end`."""
        word: Word = []
        brackets = 0
        while (letter := self.text[self.at : self.at + 1]) and (letter != end or (end == ")" and brackets)):
            brackets += (letter == "(") - (letter == ")")
            if letter in "$`" or self.text.startswith(("\\\\", "\\$", "\\`", "\\\n", f"\\{end or '$'}"), self.at):
                word.append(self._special(quoted=True))
            elif letter == '"' and end == "}":
                self.at += 1
                word += self._quoted('"')
            else:
                text = plain[0] if (plain := _QUOTED[end].match(self.text, self.at)) else letter
                word.append(Piece("text", text))
                self.at += len(text)
        self.at += 1
        return word

    def _arithmetic(self) -> Word:
        """What stands in `((...))`, after the first bracket. It is empty, and nothing is read, for two subshells."""
        start = self.at
        if self.text.startswith("(", start):
            self.at += 1
            with self._deeper():
                word = self._quoted(")")
            if self.text.startswith(")", self.at):
                self.at += 1
                return [Piece("unknown", inside=[Statement("words", [word])])]
        self.count, self.at = self.count + (self.at - start) // 10, start  # reading it again is work too
        return []

    def _special(self, *, quoted: bool) -> Piece:
        letter, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
        self.at += 1
        if letter == "\\":
            self.at += 1
            return Piece("text", following.strip("\n"))
        self._count()
        if letter == "`":
            text = re.sub(r"\\([\\`$])", r"\1", self._escaped_until("`"))
            return Piece("run", "", quoted, ShellParser(text, self.depth).sequence())
        if following == "(":
            self.at += 1
            if arithmetic := self._arithmetic():
                return arithmetic[0]
            waiting, self.documents = self.documents, []
            body, self.documents = self._block(")"), waiting
            return Piece("run", "", quoted, body)
        self.at += following == "{"
        name = found[0] if (found := _NAME.match(self.text, self.at)) else ""
        self.at += len(name)
        if following != "{":
            return Piece("variable", name, quoted) if name else Piece("text", "$")
        with self._deeper():
            rest = self._quoted("}")
        return Piece("variable", name, quoted, [Statement("words", [rest])] if rest else None)


def unescaped(text: str) -> str:
    """With the escapes of `$'...'` and `printf` undone."""

    def value(found: re.Match[str]) -> str:
        if (code := found[1])[0] in "01234567":
            return chr(int(code, 8))
        if len(code) > 1:
            return chr(min(int(code[1:], 16), 0x10FFFF))
        return dict(zip("abefnrtv\\'\"?", "\a\b\x1b\f\n\r\t\v\\'\"?", strict=True)).get(code, found[0])

    if "\\" not in text:
        return text
    return re.sub(r"\\([0-7]{1,3}|x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|.)", value, text)
