"""Runs the CEL specification's conformance cases through Muster's evaluator, and says what it skips and why."""

import argparse
import base64
import codecs
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TOKEN = re.compile(rb"""#[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[[^\]]*\]|[{}<>]|[-+.\w]+""")
ESCAPE = re.compile(rb"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[xX][0-9a-fA-F]{1,2}|[0-7]{1,3}|.)")
PROTOBUF = re.compile(r"TestAllTypes|google\.protobuf\.")
# A kind, and what it holds in a form that == compares exactly.
Value = tuple[str, Any]


@dataclass
class Message:
    """A message in protobuf's text format, read without its schema."""

    scalars: dict[str, bytes] = field(default_factory=dict)
    children: dict[str, list["Message"]] = field(default_factory=dict)

    def all(self, name: str) -> list["Message"]:
        return self.children.get(name, [])

    def one(self, name: str) -> "Message":
        return self.children[name][0]

    def text(self, name: str) -> str:
        return self.scalars.get(name, b"").decode()


def unescape(match: re.Match[bytes]) -> bytes:
    escape = match[0]
    if escape == rb"\?":
        return b"?"
    character = codecs.decode(escape.replace(rb"\X", rb"\x"), "unicode_escape")
    return character.encode("utf-8" if escape[1:2] in b"uU" else "latin-1")


def read_message(tokens: list[bytes]) -> Message:
    """Takes tokens from the end of the list, through the closing bracket."""
    message = Message()
    while tokens and (name := tokens.pop().decode()) not in "}>":
        if tokens[-1] in b"{<":
            tokens.pop()
            message.children.setdefault(name, []).append(read_message(tokens))
        elif tokens[-1][:1] in b"'\"":
            message.scalars[name] = b""
            while tokens and tokens[-1][:1] in b"'\"":
                message.scalars[name] += ESCAPE.sub(unescape, tokens.pop()[1:-1])
        else:
            message.scalars[name] = tokens.pop()
    return message


def read_cases(folder: Path) -> Iterator[tuple[str, Message]]:
    for path in sorted(folder.glob("*.textproto")):
        tokens = [token for token in TOKEN.findall(path.read_bytes()) if not token.startswith(b"#")]
        for section in read_message(tokens[::-1]).all("section"):
            for case in section.all("test"):
                yield f"{path.stem}/{section.text('name')}/{case.text('name')}", case


def read_value(message: Message) -> Value:
    if message.all("list_value"):
        return "list", [read_value(item) for item in message.one("list_value").all("values")]
    if message.all("map_value"):
        entries = message.one("map_value").all("entries")
        return "map", {read_value(entry.one("key")): read_value(entry.one("value")) for entry in entries}
    [(name, text)] = message.scalars.items()
    match kind := name.removesuffix("_value"):
        case "null":
            return kind, None
        case "bool":
            return kind, text == b"true"
        case "int64" | "uint64":
            return kind, int(text, 0)
        case "double":
            return kind, repr(float(text))
    return kind, text


def read_result(result: list[Any]) -> Value:
    kind, held = result
    match kind:
        case "list":
            return kind, [read_result(item) for item in held]
        case "map":
            return kind, dict(zip(map(read_result, held[::2]), map(read_result, held[1::2]), strict=True))
        case "double":
            return kind, repr(float(held))
        case "string" | "bytes" | "type" | "error":
            return kind, base64.b64decode(held)
    return kind, held


def spell(value: Value) -> str:
    """As a CEL expression."""
    kind, held = value
    match kind:
        case "list":
            return f"[{', '.join(map(spell, held))}]"
        case "map":
            return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in held.items()) + "}"
        case "string" | "bytes":
            return kind + "(b'" + "".join(f"\\x{byte:02x}" for byte in held) + "')"
        case "double":
            return f"double('{held}')"
    return json.dumps(held) + ("u" if kind == "uint64" else "")


def uses_messages(message: Message) -> bool:
    return "object_value" in message.children or any(
        uses_messages(child) for children in message.children.values() for child in children
    )


def reason_to_skip(name: str, case: Message) -> str | None:
    """Decided from the case alone, never from its result."""
    if PROTOBUF.search(case.text("expr")) or uses_messages(case):
        return "protobuf messages, which a selector cannot name"
    if case.text("container") or any("." in binding.text("key") for binding in case.all("bindings")):
        return "containers or dotted variable names, where Kubernetes declares only `device`"
    if name.startswith("string_ext/reverse/"):
        return "the string function `reverse`, which Kubernetes lacks"
    if name.startswith(("parse/receiver_function_names/", "basic/functions/unbound_is_runtime_error")):
        return "calls of undeclared functions, which Kubernetes and Muster refuse before evaluating"
    return None


def request(case: Message) -> bytes:
    words = [case.text("expr")]
    for binding in case.all("bindings"):
        words += [binding.text("key"), spell(read_value(binding.one("value").one("value")))]
    return b" ".join(base64.b64encode(word.encode()) for word in words) + b"\n"


def passes(case: Message, result: Value) -> bool:
    if case.all("eval_error"):
        return result[0] == "error"
    return result == (read_value(case.one("value")) if case.all("value") else ("bool", True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds .textproto files from cel-spec's tests/simple/testdata")
    parser.add_argument("--driver", type=Path, default=Path("build/tests/cel/cel_driver"))
    parser.add_argument("--verbose", action="store_true", help="name each skipped case")
    arguments = parser.parse_args()
    if not arguments.driver.is_file():
        parser.error(f"{arguments.driver} is missing: build the target cel_driver, with -DMUSTER_TESTS=ON")
    everything = [(name, case, reason_to_skip(name, case)) for name, case in read_cases(arguments.folder)]
    cases = [(name, case) for name, case, reason in everything if not reason]
    if not cases:
        parser.error(f"no cases in {arguments.folder}")

    requests = b"".join(request(case) for _, case in cases)
    lines = subprocess.run([arguments.driver], input=requests, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    failed = 0
    for (name, case), line in zip(cases, lines, strict=True):
        if not passes(case, result := read_result(json.loads(line))):
            failed += 1
            print(f"FAILED {name}: {case.text('expr')!r} gave {result}")

    skipped = len(everything) - len(cases)
    print(f"{len(everything)} cases: {len(cases) - failed} passed, {failed} failed, {skipped} skipped")
    for reason, count in Counter(reason for _, _, reason in everything if reason).most_common():
        print(f"{count:5} {reason}")
        if arguments.verbose:
            print("".join(f"        {name}\n" for name, _, why in everything if why == reason), end="")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
