"""Text from a file has one way into a message: `landing.shown`. This reads the source, and notices any other.

It takes each message apart, and follows the parts back through the variables and functions of the source. A part must
end in a literal, a number, the manifest or a call that goes through `landing.shown`. Any other is listed in
`message_parts.txt` by whoever has made sure that it holds no text from a file.
"""

import ast
import re
from collections import defaultdict
from itertools import chain
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent / "landing"
SEE_FILES = (
    "readers",
    "raw/control",
    "bronze",
    "facts",
    "profile",
    "privacy/f",
    "privacy/records",
    "audit/plain",
    "audit/trace",
    "pipeline/disputes",
)
PROSE = re.compile(r"(?i)[a-z]{2} | [a-z]{2}")
SQL = re.compile(r"(?s)[\s(]*(select|with|create|insert|alter|describe|from|set|part|partition by) [^`]*")
TAKES_A_MESSAGE = re.compile(
    r"Unacceptable|Doubt|BadControl|Refused|\w+Error|Offence|FirstOccurrence|FatalRecord|Fact\.\w+|undecided"
    r"|.*\.(warnings|questions|notes)\.append"
)
SAFE_CALL = re.compile(r"shown\.(names|own_names)|.*\.show|len|bool|any|letters|spell_duration|percent|.*\.index|range")
SAFE_VALUE = re.compile(
    r"(\w+\.)?_?[A-Z][A-Z_]+"  # A constant.
    r"|(.*\.)?_?(manifest|format|form|limits|column|rule|counter)(\.\w+)+"
    r"|.*\.(kind|type|scale|precision|id|file|version|fact|message|_?(\w+_)?(line|number)|lines|numbers|index|shown)"
    r"|row\['\w*line'\]"
)
PASSES_ON = re.compile(
    r"(wording\.)?(count|names|lines)|str|int|min|max|map|sorted|reversed|filter|next|quoted|dict\.fromkeys"
)
TEXT_METHODS = re.compile(r"join|format|capitalize|strip|lower|remove\w+|r?partition|split|decode|items|get")


class Code:
    def __init__(self, sources):
        self.files, self.parents, self.known, self.unpacked = {}, {}, {}, set()
        self.functions, self.calls = defaultdict(list), defaultdict(list)
        for file, source in sources.items():
            for node in ast.walk(ast.parse(source)):
                self.files[node] = file
                self.parents |= dict.fromkeys(ast.iter_child_nodes(node), node)
                if isinstance(node, ast.FunctionDef):
                    self.functions[self.key(node, node.name)].append(node)
                elif isinstance(node, ast.Call):
                    self.calls[self.key(node, ast.unparse(node.func))].append(node)

    def key(self, node, name):
        """Functions are told apart by name, and private ones by their file too."""
        name = name.rpartition(".")[2]
        return name, name.startswith("_") and self.files[node]

    def unproven(self):
        """Return the parts of messages that could be text from a file, as `file function: expression`."""
        messages = [node for node in self.files if is_a_sentence(node)]
        for call in chain(*self.calls.values()):
            if TAKES_A_MESSAGE.fullmatch(name := ast.unparse(call.func)):
                messages += call.args[1:2] if name in ("FirstOccurrence", "FatalRecord") else call.args
        parts = chain(*map(self.parts, messages))
        return {f"{self.files[p]} {next((f.name for f in self.around(p)), '')}: {ast.unparse(p)}" for p in parts}

    def around(self, node):
        while node := self.parents.get(node):
            if isinstance(node, ast.FunctionDef):
                yield node

    def parts(self, node):
        """Return what cannot be proved of a node's text. Where that is only a piece of its source, name the piece."""
        if node not in self.known:
            self.known[node] = []  # A variable may be built from itself.
            sources = self.sources(node)
            found = [part for each in sources or () if each and not is_a_sentence(each) for part in self.parts(each)]
            is_a_piece = isinstance(node, ast.Subscript) or node in self.unpacked
            self.known[node] = [node] if sources is None or (found and is_a_piece) else [*dict.fromkeys(found)]
        return self.known[node]

    def sources(self, node):
        """Return the expressions that give a node its text, or None if they cannot be told."""
        match node:
            case ast.Constant() | ast.Compare() | ast.UnaryOp() | ast.BinOp(op=ast.Sub() | ast.FloorDiv()):
                return []
            case ast.Name() | ast.Attribute() | ast.Subscript() if SAFE_VALUE.fullmatch(ast.unparse(node)):
                return []
            case ast.FormattedValue():
                return [] if node.format_spec and re.search("[,%]", ast.unparse(node.format_spec)) else [node.value]
            case ast.BinOp(op=ast.Mult()):
                return [node.left]
            case ast.BinOp():
                return [node.left, node.right]
            case ast.IfExp():
                return [node.body, node.orelse]
            case ast.JoinedStr(values=items) | ast.BoolOp(values=items) | ast.List(elts=items) | ast.Tuple(elts=items):
                return items
            case ast.Dict():
                return [*node.keys, *node.values]
            case ast.Starred() | ast.NamedExpr() | ast.Subscript():
                return [node.value]
            case ast.ListComp() | ast.GeneratorExp():
                return [node.elt]
            case ast.Call():
                return self.results(node)
            case ast.Name():
                return self.assigned(node)
        return None

    def results(self, call):
        name = ast.unparse(call.func)
        if SAFE_CALL.fullmatch(name):
            return []
        if PASSES_ON.fullmatch(name):
            return call.args[name.endswith(("count", "map")) :]
        if isinstance(call.func, ast.Attribute) and TEXT_METHODS.fullmatch(call.func.attr):
            return [call.func.value, *call.args, *(keyword.value for keyword in call.keywords)]
        functions = self.functions.get(self.key(call, name), ())
        if not functions or not all(f.returns and "str" in ast.unparse(f.returns) for f in functions):
            return None
        nodes = chain(*map(ast.walk, functions))
        return [node.value for node in nodes if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)]

    def assigned(self, name):
        """Return all that is assigned or passed to a variable, or None if some of that is out of sight."""
        values = []
        for function in self.around(name):
            stored = (n for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
            for target in (node for node in stored if node.id == name.id):
                values.append(self.value_of(target))
                if isinstance(self.parents[target], ast.Tuple | ast.For | ast.comprehension):
                    self.unpacked.add(name)
            for at, parameter in enumerate(each for each in function.args.args if each.arg != "self"):
                if parameter.arg != name.id:
                    continue
                if parameter.annotation and ast.unparse(parameter.annotation) == "int":
                    return []
                calls = self.calls.get(self.key(function, function.name), ())
                values += [call.args[at] if at < len(call.args) else None for call in calls] or [None]
        return values if values and all(values) else None

    def value_of(self, target):
        match parent := self.parents[target]:
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr():
                return parent.value
            case ast.For() | ast.comprehension():
                return parent.iter
            case ast.Tuple():
                whole = self.value_of(parent)
                is_paired = isinstance(whole, ast.Tuple) and isinstance(self.parents[parent], ast.Assign)
                return whole.elts[parent.elts.index(target)] if is_paired else whole
        return None


def is_a_sentence(node):
    match node:
        case ast.JoinedStr(values=pieces):
            pass
        case ast.BinOp(op=ast.Add() | ast.Mod()):
            pieces = [node.left, node.right]
        case ast.Call(func=ast.Attribute(attr="format")):
            pieces = [node.func.value]
        case _:
            return False
    text = "".join(piece.value for piece in pieces if isinstance(piece, ast.Constant) and isinstance(piece.value, str))
    return PROSE.search(text) and not SQL.fullmatch(text)


def test_no_message_takes_text_from_a_file_by_another_way():
    names = (path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.py"))
    found = Code({name: (ROOT / name).read_text("utf-8") for name in names if name.startswith(SEE_FILES)}).unproven()
    lines = Path(__file__).with_name("message_parts.txt").read_text("utf-8").splitlines()
    listed = {line for line in lines if line and not line.startswith("#")}
    assert sorted(found - listed) == [], "Show these through landing.shown. See Messages in docs/development.md."
    assert sorted(listed - found) == [], "No message has these parts any more. Remove them from message_parts.txt."


@pytest.mark.parametrize(
    "body",
    [
        'return f"line {line}: {cell} is bad"',
        'return f"It has {cell!r:>20} twice"',
        'return "It has " + cell.strip()',
        'return "It has %s twice" % cell',
        'return "It has {} twice".format(cell)',
        'raise Unacceptable("header", cell)',
        'raise Unacceptable("header", f"{column.name}: {cell}")',
        'number = cell.lower(); return f"It has {number} twice"',
        "raise damaged(cell)",
        'cause = cell or "nothing"; return Doubt("kind", cause)',
        'return f"It has {wording.names([cell])} twice"',
        'return f"It has {_quoted(cell)} twice"',
        "file.layout.warnings.append(cell)",
    ],
)
def test_the_guard_notices_a_cell_unless_it_is_shown_by_its_column(body):
    def unproven(body):
        other = "def damaged(what): return Unacceptable('readable', f'{what} is damaged')\ndamaged('The file')"
        own = f"def _quoted(text) -> str: return f'<{{text}}>'\ndef read(cell, column, line: int, file): {body}"
        return Code({"own.py": own, "other.py": other}).unproven()

    assert unproven(body) == {"own.py read: cell"}
    assert unproven(body.replace("cell", "column.show(cell)")) == set()
