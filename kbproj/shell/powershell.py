"""Walks a PowerShell script."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_powershell
from tree_sitter import Language, Node, Parser

from kbproj.shell import cmdlets, programs
from kbproj.shell.bash import text
from kbproj.shell.cmdlets import Argument, as_path
from kbproj.shell.machine import MAX_MATCHES, SOME_NAME, UNKNOWN, Machine, Output, base_name, parent_name

# The grammar stumbles over ordinary bare words, so they are respelled first in forms that mean the same to it.
_TOKEN = re.compile(
    r"""(?P<kept><\#.*?\#>|\#[^\n]*|@(?P<here>["'])\r?\n.*?\n(?P=here)@|'[^']*'|"(?:`.|\$\([^()]*\)|[^"`])*"|[\d*]>&\d)
      | (?P<redirect>[\d*]?>>?)
      | (?P<flag>--?[\w-]+=)(?P<quoted>'[^']*'|"[^"]*")
      | (?P<bare>\$[\w:.]+(?=>)|(?:\$\{[^}]*\}|`.|[^\s|;(){}"',&>`])(?:\$\{[^}]*\}|`.|[^\s|;(){}"',&`])*)
        (?P<comma>\s*,\s*)?""",
    re.VERBOSE | re.DOTALL,
)
_PARAM = re.compile(r"(?<=[{\s])param\s*\((?:[^()]|\([^()]*\))*\)(?= *[\w$])", re.IGNORECASE)
_IN_STRING = re.compile(r"`(.)|\$\{([^}]*)\}|\$(\w+(?::\w+)?)|\"(\")", re.DOTALL)
_WHOLE = ("command", "pipeline_chain", "expandable_string_literal", "expandable_here_string_literal")
_FILE_PROPERTY = re.compile(r"\.(isreadonly|attributes|\w+time(utc)?)$", re.IGNORECASE)
_LOOPS = ("%", "foreach", "foreach-object")


def _respell(script: str) -> str:
    def respell(found: re.Match[str]) -> str:
        if found["kept"]:
            return found[0]
        if found["redirect"]:
            return f" {found[0]} "
        if found["flag"]:
            return found["quoted"][0] + found["flag"] + found["quoted"][1:]
        word, before = found["bare"], script[max(found.start() - 8, 0) : found.start()]
        if word.lower() in ("cd..", "cd\\", "cd~"):
            return f"cd {word[2:]}"
        listed = (found["comma"] or before.rstrip().endswith(",")) and not re.search(r"^[-$\[@]|=", word)
        option = word.startswith("--") or re.match(r"-\w+[=.\\/]|-$", word)
        path = "$" in word and re.search(r"[\\/]", word) and not re.match(r"\$[\w:]+\+?=|-", word)
        quote = (listed or option or path) and not before.endswith((")", "]", '"', "'"))
        return (f'"{word}"' if quote else word) + (found["comma"] or "")

    return _TOKEN.sub(respell, _PARAM.sub("\\g<0>;", script))


@cache
def _language() -> Language:
    return Language(tree_sitter_powershell.language())


def run(machine: Machine, script: str) -> Output:
    source = f"{_respell(script)}\n".encode(errors="replace")
    return _PowerShell(machine).walk(Parser(_language()).parse(source).root_node)


def _core(node: Node) -> Node:
    """The grammar wraps each expression in a node for every level of precedence."""
    while node.child_count == 1 and node.children[0].is_named and node.type not in _WHOLE:
        node = node.children[0]
    return node


class _PowerShell:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.functions: dict[str, Node] = {}
        self.tables: dict[str, list[Argument]] = {}

    def walk(self, node: Node, stdin: Output | None = None) -> Output:
        """Give the node's value, or what it prints."""
        node = _core(node)
        machine, children = self.machine, node.named_children
        match node.type:
            case "pipeline_chain":
                for child in children:
                    stdin = self.walk(child, stdin)
                return stdin or []
            case "command":
                return self._command(node, stdin)
            case "redirection":
                for word in self.walk(children[-1]) if len(children) > 1 else ():
                    machine.write(as_path(machine, word))
                return []
            case "assignment_expression":
                target = _core(children[0])
                if target.type == "member_access" and _FILE_PROPERTY.search(text(target)):
                    for word in self.walk(target.named_children[0]):
                        machine.write(word)
                self._assign(text(children[0]), text(children[1]), children[-1])
                return []
            case "foreach_statement":
                self._loop(text(children[0]), self.walk(children[1]), children[-1])
                return []
            case "variable" | "braced_variable":
                return self._variable(text(node))
            case "verbatim_string_characters":
                return [text(node)[1:-1].replace("''", "'")]
            case "expandable_string_literal":
                return [self._string(node)]
            case "generic_token" | "command_name" | "simple_name" | "path_command_name_token":
                return [self._interpolate(text(node))]
            case "decimal_integer_literal" | "real_literal":
                return [text(node)]
            case "member_access" | "invokation_expression":
                return self._member(children)
            case "additive_expression":
                return ["".join([*self.walk(child), UNKNOWN][0] for child in children)]
            case "format_expression":
                template, values_ = [*self.walk(children[0]), UNKNOWN][0], dict(enumerate(self.walk(children[-1])))
                return [re.sub(r"\{(\d{1,3})[^}]*\}", lambda slot: values_.get(int(slot[1]), UNKNOWN), template)]
            case "function_statement":
                self.functions[text(children[0]).lower()] = node
                return []
            case "comparison_expression" | "cast_expression":
                values = [self.walk(child) for child in children]
                return values[-1] if node.type == "cast_expression" else [self._vague(word) for word in values[0]]
        return [word for child in children for word in self.walk(child, stdin)][: 10 * MAX_MATCHES]

    @staticmethod
    def _vague(word: str) -> str:
        """A path after some edit of its text: most likely another name in the same folder."""
        return f"{parent_name(word)}/{SOME_NAME}"

    def _assign(self, target: str, operator: str, value: Node) -> None:
        name, found = _name(target), self.walk(value)
        self.machine.variables[name] = (self._variable(target) if operator == "+=" else []) + (found or [UNKNOWN])
        while value.type != "hash_literal_body" and len(value.named_children) == 1:
            value = value.named_children[0]
        if value.type == "hash_literal_body":
            entries = [entry.named_children for entry in value.named_children if len(entry.named_children) > 1]
            self.tables[name] = []
            for key, *_, item in entries:
                self.tables[name] += (
                    [text(key)] if cmdlets.is_switch(text(key).lower()) else [text(key), self.walk(item)]
                )

    def _loop(self, variable: str, items: Output | None, body: Node) -> Output:
        output = []
        for item in items or [UNKNOWN]:
            self.machine.step()
            self.machine.variables[_name(variable)] = [item]
            output += self.walk(body)
        return output

    def _variable(self, source: str) -> Output:
        machine, name = self.machine, _name(source)
        if name.startswith("env:") and name not in machine.variables:
            return [machine.environment(name[4:].upper())]
        return ({"home": [machine.home], "pwd": [machine.cwd], "null": [""]} | machine.variables).get(name, [UNKNOWN])

    def _interpolate(self, source: str) -> str:
        return _IN_STRING.sub(lambda f: f[1] or f[4] or " ".join(self._variable(f[2] or f[3] or "")), source)

    def _string(self, node: Node) -> str:
        raw, at, result = node.text or b"", 1, ""
        for child in (child for child in node.named_children if child.type == "sub_expression"):
            result += self._interpolate(raw[at : child.start_byte - node.start_byte].decode(errors="replace"))
            result += " ".join(self.walk(child) or [UNKNOWN])
            at = child.end_byte - node.start_byte
        return result + self._interpolate(raw[at:-1].decode(errors="replace"))

    def _member(self, children: list[Node]) -> Output:
        machine, member = self.machine, text(children[1]).lower() if len(children) > 1 else ""
        lists = [node for child in children[2:] for node in child.named_children]
        arguments = [self.walk(argument) for node in lists for argument in node.named_children]
        if children[0].type == "type_literal":
            return cmdlets.call_static(machine, text(children[0]), member, arguments)
        items = self.walk(children[0])
        for item in items if member in ("delete", "moveto") else ():
            machine.write(item, "entry")
        for word in arguments[0] if arguments and member in ("moveto", "copyto", "save") else ():
            machine.write(as_path(machine, word))
        if member in ("fullname", "path", "pspath", "providerpath", "tostring", "trim", "trimend"):
            return items
        if member in ("name", "basename", "extension"):
            return [base_name(item) for item in items]
        if member in ("directoryname", "directory", "parent"):
            return [parent_name(item) for item in items]
        return [self._vague(item) for item in items] if member == "replace" else [UNKNOWN]

    def _command(self, node: Node, stdin: Output | None) -> Output:
        machine, head = self.machine, node.child_by_field_name("command_name")
        if head is None or _core(head).type == "script_block_expression":
            return self.walk(head, stdin) if head else []
        program = text(head) if head.type == "command_name" else [*self.walk(head), UNKNOWN][0]
        name = program.lower().rpartition("\\")[2]
        elements = node.child_by_field_name("command_elements")
        arguments: list[Argument] = []
        output: Output = []
        joins = False
        for element in elements.named_children if elements else ():
            core, source = _core(element), text(element)
            if element.type == "command_argument_sep":
                # `-Recurse:$true`: a switch takes its value with it.
                joins = source == ":" and any(
                    isinstance(a, str) and cmdlets.is_switch(a.lower()) for a in arguments[-1:]
                )
                continue
            if joins and source.lower() in ("$true", "$false"):
                arguments = arguments[:-1] if source.lower() == "$false" else arguments
            elif core.type == "script_block_expression":
                output += self._loop("_", stdin, core)
                arguments.append([SOME_NAME])
            elif element.type == "command_parameter":
                arguments.append(source[1:])
            elif source.startswith("@") and core.type == "variable":
                arguments += self.tables.get(_name(source), [[UNKNOWN]])
            elif element.type == "redirection":
                self.walk(element)
            elif joins and element.type != "argument_list" and arguments and isinstance(arguments[-1], list):
                arguments[-1] = [word + "".join(self.walk(element)) for word in arguments[-1]]
            else:
                arguments.append(self.walk(element) or [UNKNOWN])
            joins = True
        if name in self.functions:
            return self._call(name, arguments, stdin)
        if name in _LOOPS:
            return output or stdin or []
        if name in cmdlets.BY_NAME and not _is_unix_call(name, arguments):
            return cmdlets.run(machine, cmdlets.BY_NAME[name], arguments, stdin)
        words = [word for given in arguments for word in ([f"-{given}"] if isinstance(given, str) else given)]
        if name.removesuffix(".exe") not in ("cmd", "bash", "pwsh", "powershell"):  # Their argument is a script.
            words = [word if word.startswith("-") else as_path(machine, word) or word for word in words]
        return programs.run(machine, [program, *words], stdin)

    def _call(self, name: str, arguments: list[Argument], stdin: Output | None) -> Output:
        machine, function = self.machine, self.functions.pop(name)  # so that it cannot call itself
        machine.step()
        parameters = {_name(text(found)): default for found, default in _parameters(function)}
        values = {key: self.walk(default) if default else [UNKNOWN] for key, default in parameters.items()}
        loose, pending = [], iter(arguments)
        for argument in pending:
            if isinstance(argument, list):
                loose.append(argument)
            elif key := next((key for key in parameters if key.startswith(argument.lower())), None):
                values[key] = value if isinstance(value := next(pending, []), list) else []
                del parameters[key]
        machine.variables |= values | dict(zip(parameters, loose, strict=False))
        output = [word for child in function.named_children[1:] for word in self.walk(child, stdin)]
        self.functions[name] = function
        return output


def _parameters(node: Node) -> Iterator[tuple[Node, Node | None]]:
    """Each parameter's variable, and its default."""
    parts = {child.type: child for child in node.named_children}
    if node.type == "script_parameter" and "variable" in parts:
        yield parts["variable"], parts.get("script_parameter_default")
    elif node.type != "script_block_body":
        for child in node.named_children:
            yield from _parameters(child)


def _is_unix_call(name: str, arguments: list[Argument]) -> bool:
    """Outside Windows these are no aliases, and one-letter options give that away."""
    flags = [argument for argument in arguments if isinstance(argument, str)]
    return name in ("rm", "cp", "mv", "mkdir", "tee", "sort") and any(len(flag) <= 2 for flag in flags)


def _name(source: str) -> str:
    name = re.sub(r"^(?:\[[\w.\[\]]*\])?[$@]?\{?(?:(?:script|global|local):)?|\}$", "", source.strip().lower())
    return "_" if name == "psitem" else name
