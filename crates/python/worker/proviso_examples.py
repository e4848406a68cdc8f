"""Runs doctests and given tests, announcing each one first so that a hang can be named."""

from __future__ import annotations

import ast
import doctest
import re
import sys
from types import CodeType, FrameType
from typing import Any

from proviso_module import Loaded, Send, describe, lookup, nested, own_code
from proviso_snapshot import Opaque, settle, snapshot

FOUND: list[doctest.DocTest] = []


class Watch:
    """Sees whether `target` runs, or, if it has no code of its own, any of the module's code."""

    def __init__(self, target: object) -> None:
        self.code = own_code(target)
        self.called: str | None = None

    def start(self) -> None:
        sys.setprofile(self.see)

    def stop(self) -> None:
        sys.setprofile(None)

    def see(self, frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event == "call" and (code is self.code if self.code else code.co_filename == Loaded.code.co_filename):
            self.called = code.co_name
            self.stop()


class Checker(doctest.OutputChecker):
    """Also accepts another spelling of the same literal, such as "a" for 'a'."""

    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        if super().check_output(want, got, optionflags):
            return True
        try:
            return snapshot(ast.literal_eval(want.strip())) == snapshot(ast.literal_eval(got.strip()))
        except Exception:
            return False


class Runner(doctest.DocTestRunner):
    def __init__(self, send: Send, watch: Watch) -> None:
        super().__init__(Checker(), verbose=False)
        self.send, self.watch = send, watch

    def report_start(self, out: Any, test: Any, example: doctest.Example) -> None:
        self.send({"start": example.source.strip()})
        # Watching slows Python down, so it waits for an example that names the function, if any does.
        name = self.watch.code.co_name if self.watch.code else ""
        if not self.watch.called and (name in example.source or all(name not in e.source for e in test.examples)):
            self.watch.start()

    def report_success(self, out: Any, test: Any, example: doctest.Example, got: str) -> None:
        self.send("passed")

    def report_failure(self, out: Any, test: Any, example: doctest.Example, got: str) -> None:
        last_line = got.strip().rpartition("\n")[2]
        shown = last_line if example.exc_msg and "Traceback (most recent call last)" in got else got
        self.send({"differed": {"got": shown.strip()[:2000], "expected": wanted(example)}})

    def report_unexpected_exception(self, out: Any, test: Any, example: doctest.Example, exc_info: Any) -> None:
        error = describe(exc_info[1])
        if isinstance(exc_info[1], SyntaxError):
            error["in_test"] = str(exc_info[1].filename).startswith("<doctest ")
        self.send({"raised": {"error": error, "expected": wanted(example)}})


def wanted(example: doctest.Example) -> str:
    return (example.exc_msg or example.want).strip()


def own_name(test: doctest.DocTest) -> str:
    return test.name[len(Loaded.module.__name__) + 1 :]


def find(send: Send) -> None:
    """List the docstrings with examples, and the public functions that no example leads to."""
    try:
        tests = doctest.DocTestFinder().find(Loaded.module)
    except Exception as error:
        send({"malformed": describe(error)})
        return
    FOUND[:] = [test for test in tests if test.examples]
    codes: dict[str, list[CodeType]] = {}
    for code in nested(Loaded.code):
        codes.setdefault(code.co_name, []).append(code)
    pending = [word for test in FOUND for example in test.examples for word in re.findall(r"\w+", example.source)]
    reached = {own_name(test) for test in FOUND}
    while pending:
        name = pending.pop()
        reached.add(name)
        pending += [used for code in codes.pop(name, []) for inner in nested(code) for used in inner.co_names]
    defined = [code.co_name for code in Loaded.code.co_consts if isinstance(code, CodeType)]
    names = [own_name(test) for test in FOUND]
    reached.update(name.partition(".")[0] for name in names)
    bare = [name for name in dict.fromkeys(defined) if name[0] not in "_<" and name not in reached and lookup(name)]
    send({"found": {"documented": names, "bare": bare}})


def run_doctest(send: Send, index: int) -> None:
    test = FOUND[index]
    for example in test.examples:
        example.source = example.source.removeprefix("await ")
        example.options[doctest.REPORT_ONLY_FIRST_FAILURE] = False
    display = sys.__displayhook__
    vars(sys)["__displayhook__"] = lambda value: display(settle(value))
    watch = Watch(lookup(own_name(test)))
    Runner(send, watch).run(test)
    watch.stop()
    vars(sys)["__displayhook__"] = display
    send({"finished": {"called": watch.called, "examples": len(test.examples)}})


def run_tests(send: Send, entry: str | None, tests: list[tuple[str, str | None]]) -> None:
    namespace = dict(vars(Loaded.module))
    watch = Watch(entry and lookup(entry))
    watch.start()
    for source, expected in tests:
        send({"start": source})
        try:
            send(run_test(source.strip(), expected, namespace))
        except BaseException as error:
            described = describe(error)
            if isinstance(error, SyntaxError):
                described["in_test"] = error.filename == "<test>"
            send({"raised": {"error": described, "expected": expected or ""}})
    watch.stop()
    send({"finished": {"called": watch.called, "examples": len(tests)}})


def run_test(source: str, expected: str | None, namespace: dict[str, object]) -> object:
    def evaluate(node: ast.expr) -> object:
        return settle(eval(compile(ast.Expression(node), "<test>", "eval", optimize=0), namespace))

    if expected is not None:
        got, want = (evaluate(ast.parse(text.strip(), "<test>", "eval").body) for text in (source, expected))
        return "passed" if got == want or shown(got) == shown(want) else differed(got, want)
    for statement in ast.parse(source, "<test>").body:
        if not isinstance(statement, (ast.Assert, ast.Expr)):
            exec(compile(ast.Module([statement], []), "<test>", "exec", optimize=0), namespace)
            continue
        claim = statement.test if isinstance(statement, ast.Assert) else statement.value
        if isinstance(claim, ast.Compare) and [type(op) for op in claim.ops] == [ast.Eq]:
            got, want = evaluate(claim.left), evaluate(claim.comparators[0])
            if not got == want:
                return differed(got, want)
            continue
        # A bare call is a claim only if it answers False.
        value = evaluate(claim)
        is_claim = isinstance(statement, ast.Assert) or isinstance(claim, (ast.Compare, ast.BoolOp))
        if value is False or (is_claim and not value):
            return differed(value, True)
    return "passed"


def shown(value: object) -> str:
    try:
        return snapshot(value)
    except (Opaque, RecursionError):
        return object.__repr__(value)


def differed(got: object, want: object) -> object:
    return {"differed": {"got": shown(got), "expected": shown(want)}}
