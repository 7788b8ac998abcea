"""Walks a bash script."""

import re
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice, product

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from kbproj.base import paths
from kbproj.shell import programs
from kbproj.shell.machine import MAX_MATCHES, UNKNOWN, Machine, Output

_QUOTED = str.maketrans("*?[{,~", "\ue010\ue011\ue012\ue013\ue014\ue015")
_UNQUOTED = {protected: plain for plain, protected in _QUOTED.items()}
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_EXPANSION = re.compile(r"\$\{(\w+|@)(?:\[[@*]\])?(?:(:?[-=?]|%%?|##?|//?)(.*))?\}", re.DOTALL)
_SIMPLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def run(machine: Machine, script: str) -> Output:
    return _Bash(machine).walk(Parser(_language()).parse(f"{script}\n".encode(errors="replace")).root_node)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Bash:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.functions: dict[str, Node] = {}

    def walk(self, node: Node, stdin: Output | None = None, redirects: tuple[Node, ...] = ()) -> Output:
        """Give what the node prints. The grammar hangs a list's last redirections on the whole list."""
        machine, children = self.machine, node.named_children
        if node.type == "redirected_statement":
            own = tuple(child for child in children if child.type in _REDIRECTS)
            body = node.child_by_field_name("body")
            if body is not None:
                return self.walk(body, stdin, own + redirects)
            redirects, children = own + redirects, []
        if node.type in ("list", "pipeline", "negated_command"):
            output: Output = []
            for child in children:
                last = redirects if child == children[-1] else ()
                if node.type == "pipeline":
                    with machine.subshell():
                        stdin = output = self.walk(child, stdin, last)
                else:
                    output = self.walk(child, stdin, last)
            return output
        if node.type == "command":
            return self._command(node, stdin, redirects)
        stdin = self._redirect((node,) if node.type in _REDIRECTS else redirects, [])[0] or stdin
        match node.type:
            case "variable_assignment":
                value = node.child_by_field_name("value")
                items = value.named_children if value and value.type == "array" else None
                found = self._words(items) if items else [" ".join(self._plain(value))] if value else [""]
                machine.variables[text(node.child_by_field_name("name"))] = found
            case "function_definition":
                self.functions[text(children[0])] = children[-1]
            case "for_statement":
                for value_ in self._words(node.children_by_field_name("value")) or [UNKNOWN]:
                    machine.variables[text(node.child_by_field_name("variable"))] = [value_]
                    self.walk(children[-1])
            case "while_statement":
                for line in stdin or [UNKNOWN]:
                    self._each(children, [line])
            case "subshell" | "command_substitution" | "process_substitution":
                with machine.subshell():
                    return self._each(children, stdin)
            case kind if kind not in _REDIRECTS:
                return self._each(children, stdin)
        return []

    def _each(self, nodes: list[Node], stdin: Output | None) -> Output:
        return [line for node in nodes for line in self.walk(node, stdin)]

    def _redirect(self, redirects: tuple[Node, ...], words: list[str]) -> tuple[Output | None, list[Node]]:
        """Note the writes. Gives the input, and the commands that the grammar put inside a here-document."""
        stdin, after = None, []
        for redirect in redirects:
            parts = [child for child in redirect.named_children if child.type != "file_descriptor"]
            if redirect.type == "heredoc_redirect":
                self._redirect(tuple(part for part in parts if part.type in _REDIRECTS), words)
                after += [p for p in parts if p.type not in _REDIRECTS and not p.type.startswith("heredoc_")]
                for body in (part for part in parts if part.type == "heredoc_body"):
                    self._each(body.named_children, None)
                    expanded = _SIMPLE.sub(lambda name: " ".join(self._variable(name[1] or name[2])), text(body))
                    stdin = expanded.splitlines()
                continue
            operator = next((text(child) for child in redirect.children if not child.is_named), "")
            pipe = next((at for at, part in enumerate(parts) if part.type == "ERROR"), len(parts))
            target, *more = self._words(parts[:pipe]) or [""]
            if ">" in operator and not (operator.endswith("&") and re.fullmatch(r"\d*-?", target)):
                self.machine.write(target if parts and parts[0].type != "process_substitution" else "")
            elif operator == "<<<" or (parts and parts[0].type == "process_substitution"):
                stdin, more = [target, *more], []
            words += more
            programs.run(self.machine, self._words(parts[pipe + 1 :]))
        return stdin, after

    def _command(self, node: Node, stdin: Output | None, redirects: tuple[Node, ...]) -> Output:
        machine, children = self.machine, node.named_children
        words = self._words([child for child in children if child.type not in (*_REDIRECTS, "variable_assignment")])
        written = len(machine.writes)
        given, after = self._redirect((*(child for child in children if child.type in _REDIRECTS), *redirects), words)
        stdin = given or stdin
        name, *arguments = words or [""]
        operands = [word for word in arguments if word == "-" or not word.startswith("-")]
        output: Output = []
        if name == "cat" and not operands and stdin:
            machine.scripts |= {paths.join(write.path, "."): "\n".join(stdin) for write in machine.writes[written:]}
        file = machine.resolve(operands[0] if name in ("bash", "sh", "source", ".") and operands else name)
        if script := machine.scripts.get(file and paths.join(file, ".")):
            machine.step()
            with machine.subshell():
                output = machine.script("bash", script)
        elif name in self.functions:
            machine.step()
            machine.variables |= {str(at): [word] for at, word in enumerate(arguments, 1)} | {"@": arguments}
            body = self.functions.pop(name)  # so that it cannot call itself
            output = self.walk(body, stdin)
            self.functions[name] = body
        elif name == "cd":
            machine.change_directory(operands[0] if operands else machine.home)
        elif name == "pushd":
            machine.push(operands[0] if operands else ".")
        elif name == "popd":
            machine.pop()
        elif name == "read":
            machine.variables |= {variable: (stdin or [UNKNOWN])[:1] for variable in operands}
        elif name == "eval":
            output = machine.script("bash", " ".join(arguments))
        else:
            output = programs.run(machine, words, stdin)
        return self._each(after, output) if after else output

    def _words(self, nodes: list[Node]) -> Output:
        """Words after expansion of variables, braces, `~` and wildcards."""
        words: Output = []
        for node in nodes:
            for value in self._values(node):
                pending = [value]
                while pending and len(words) < 10 * MAX_MATCHES:
                    word = pending.pop()
                    if braces := _BRACES.search(word):
                        pending += [word[: braces.start()] + o + word[braces.end() :] for o in braces[1].split(",")][
                            ::-1
                        ]
                    else:
                        words += [found.translate(_UNQUOTED) for found in self.machine.expand(self._home(word))]
        return words

    def _home(self, word: str) -> str:
        return self.machine.home + word[1:] if word == "~" or word.startswith("~/") else word

    def _plain(self, node: Node) -> Output:
        return [self._home(value).translate(_UNQUOTED) for value in self._values(node)]

    def _values(self, node: Node) -> Output:
        """Quoted characters come back protected, so that later expansions pass over them."""
        source = text(node)
        match node.type:
            case "word" | "number":
                return [re.sub(r"\\(.)", lambda e: e[1].translate(_QUOTED).strip("\n"), source, flags=re.DOTALL)]
            case "raw_string" | "ansi_c_string":
                return [source.removeprefix("$")[1:-1].translate(_QUOTED)]
            case "string":
                return [value.translate(_QUOTED) for value in self._string(node)]
            case "concatenation" | "command_name":
                return _joined([self._values(child) for child in node.children])
            case "simple_expansion":
                return self._variable(source[1:])
            case "expansion":
                return self._expansion(source)
            case "command_substitution" | "process_substitution":
                return self.walk(node) or [UNKNOWN]
            case "brace_expression":
                return ["1"]
        return [UNKNOWN if node.is_named else source]

    def _string(self, node: Node) -> Output:
        raw, at, pieces = node.text or b"", 1, []
        for child in [*(c for c in node.named_children if c.type != "string_content"), None]:
            # The grammar counts leading blanks as part of an expansion.
            blanks = len(text(child)) - len(text(child).lstrip())
            end = child.start_byte - node.start_byte + blanks if child else len(raw) - 1
            pieces.append([re.sub(r'\\([$`"\\])', r"\1", raw[at:end].decode(errors="replace"))])
            if child:
                pieces.append(self._values(child) or [""])
                at = child.end_byte - node.start_byte
        return _joined(pieces)

    def _variable(self, name: str) -> Output:
        machine, name = self.machine, name.lstrip("$")
        own = {"PWD": [machine.cwd], "OLDPWD": [machine.previous], "": ["1"], "RANDOM": ["1"]} | machine.variables
        return own[name] if name in own else [machine.environment(name)]

    def _expansion(self, source: str) -> Output:
        if (found := _EXPANSION.fullmatch(source.strip())) is None:
            return [UNKNOWN]
        name, operator, operand = found.groups()
        operand = _SIMPLE.sub(lambda inner: " ".join(self._variable(inner[1] or inner[2])), operand or "")
        return [_edited(value, operator or "", operand) for value in self._variable(name)]


def _edited(value: str, operator: str, operand: str) -> str:
    if operator[-1:] in ("-", "=") and value in ("", UNKNOWN):
        return UNKNOWN if "$" in operand else operand.strip("\"'")
    if operator[:1] == "/":
        old, _, new = operand.partition("/")
        return value.replace(old, new, 1 if operator == "/" else -1)
    if operator[:1] in ("%", "#") and len(value) < 1000:
        for size in range(len(value) + 1)[:: -1 if len(operator) == 2 else 1]:
            cut = len(value) - size if operator[0] == "%" else size
            kept, dropped = (value[:cut], value[cut:]) if operator[0] == "%" else (value[cut:], value[:cut])
            if fnmatchcase(dropped, operand):
                return kept
    return value


def _joined(pieces: list[Output]) -> Output:
    return ["".join(choice) for choice in islice(product(*pieces), MAX_MATCHES)]
