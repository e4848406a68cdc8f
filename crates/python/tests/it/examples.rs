//! Doctests, given tests, and code that does not load.

use std::time::Duration;

use proviso_python::{Spec, Test};

use crate::{PATIENT, assert_like, check, lines};

/// A function with a docstring of these lines.
fn documented(header: &str, examples: &[&str], body: &str) -> String {
    format!(
        "{header}:\n    r'''\n    {}\n    '''\n    {body}\n",
        examples.join("\n    ")
    )
}

fn square() -> String {
    documented("def f(n)", &[">>> f(3)", "9"], "return n * n")
}

#[track_caller]
fn doctests(code: &str, pattern: &str) {
    assert_like(
        &lines(&check(code, &Spec::Doctests { entry: None }, PATIENT)),
        pattern,
        code,
    );
}

#[track_caller]
fn given(code: &str, source: &str, expected: Option<&str>, pattern: &str) {
    let tests = vec![Test {
        source: source.into(),
        expected: expected.map(String::from),
    }];
    assert_like(
        &lines(&check(
            code,
            &Spec::Tests {
                entry: Some("f".into()),
                tests,
            },
            PATIENT,
        )),
        pattern,
        source,
    );
}

#[test]
fn a_wrong_value_shows_both() {
    doctests(
        &square(),
        "VERIFIED [doctest]  fn=f  tested on 1 example, 0 skipped",
    );
    doctests(
        &square().replace('*', "+"),
        "REFUTED [doctest]  fn=f  counterexample: f(3)  (got 6, expected 9)",
    );
}

#[test]
fn an_example_that_raises_refutes_though_another_passes() {
    let code = documented(
        "def f(n)",
        &[">>> f(2)", "5", ">>> f(0)", "0"],
        "return 10 // n",
    );
    doctests(
        &code,
        "REFUTED [doctest]  fn=f  counterexample: f(0)  (raised ZeroDivisionError*, expected 0)",
    );
}

#[test]
fn every_function_is_checked() {
    let cube = documented("def g(n)", &[">>> g(3)", "27"], "return n");
    doctests(
        &(square() + &cube),
        "VERIFIED [doctest]  fn=f*\nREFUTED [doctest]  fn=g*",
    );
    let helped = square().replace("n * n", "helper(n)")
        + "def helper(n): return n * n\ndef other(): pass\ndef _private(): pass";
    doctests(
        &helped,
        "VERIFIED [doctest]  fn=f*\nABSTAIN  fn=other  nothing to check it against: add a doctest, --test or --ref",
    );
    doctests("x = 1", "ABSTAIN  nothing to check*");
}

#[test]
fn a_doctest_that_never_calls_the_function_abstains() {
    let code = documented("def f(n)", &[">>> g()", "2"], "return n") + "def g(): return 2";
    doctests(
        &code,
        "ABSTAIN [doctest]  fn=f  the examples never run its code",
    );
    doctests(
        &square().replace("f(3)", "f(3)  # doctest: +SKIP"),
        "ABSTAIN*every example is skipped",
    );
}

#[test]
fn a_module_docstring_hides_nothing() {
    doctests(
        &format!("'''Squares.'''\n{}", square().replace('*', "+")),
        "REFUTED [doctest]  fn=f*",
    );
    doctests(
        "'''\n>>> f()\n1\n'''\ndef f(): return 2",
        "REFUTED [doctest]  fn=<module>*",
    );
}

#[test]
fn classes_decorators_and_coroutines() {
    let method =
        documented("def f(self, n)", &[">>> C().f(3)", "9"], "return n * n").replace('\n', "\n  ");
    doctests(
        &format!("class C:\n  {method}"),
        "VERIFIED [doctest]  fn=C.f*",
    );
    doctests("class C:\n  def f(self): pass", "ABSTAIN  fn=C*");
    doctests(
        &format!("import functools\n@functools.cache\n{}", square()),
        "VERIFIED*",
    );
    doctests(&format!("async {}", square()), "VERIFIED*");
    doctests(
        &format!("async {}", square().replace("f(3)", "await f(4)")),
        "REFUTED*(got 16, expected 9)",
    );
}

#[test]
fn the_doctest_format_is_pythons_own() {
    let examples = [
        ">>> import math",
        ">>> f(math.inf)  # doctest: +ELLIPSIS",
        "checking",
        "<BLANKLINE>",
        "'i...'",
        ">>> f(None)",
        "Traceback (most recent call last):",
        "ValueError: none",
    ];
    let code = documented(
        "def f(x)",
        &examples,
        "if x is None: raise ValueError('none')\n    print('checking\\n'); return str(x)",
    );
    doctests(&code, "VERIFIED [doctest]  fn=f  tested on 3 examples*");
    doctests(
        &code.replace("('none')", "('other')"),
        "REFUTED*(got ValueError: other, expected ValueError: none)",
    );
    doctests(
        &documented("def f()", &[">>> f()", "[\"a\",1]"], "return ['a', 1]"),
        "VERIFIED*",
    );
    doctests(
        &documented("def f()", &[">>> f()", "[1.0]"], "return [1]"),
        "REFUTED*",
    );
    doctests(
        &square().replace("    9", "  9"),
        "ABSTAIN*the doctests cannot be read*",
    );
}

#[test]
fn code_that_does_not_load() {
    doctests(
        "def f(:",
        "REFUTED [exec]  counterexample: <does not load/run>  (raised SyntaxError*",
    );
    doctests("1 / 0", "REFUTED [exec]*ZeroDivisionError*");
    doctests(
        &format!("import not_installed_anywhere\n{}", square()),
        "ABSTAIN [exec]*not_installed_anywhere*",
    );
    doctests(
        &square().replace("return", "import absent_too; return"),
        "ABSTAIN [doctest]*absent_too*",
    );
    doctests(
        &format!("import sys\nsys.exit(0)\n{}", square()),
        "ABSTAIN [exec]*SystemExit: 0*",
    );
    doctests(
        &format!("{}if __name__ == '__main__': input()", square()),
        "VERIFIED*",
    );
}

#[test]
fn a_given_test_needs_no_assert() {
    let code = "def f(n): return n";
    given(
        code,
        "f(1) == 2",
        None,
        "REFUTED [given_tests]  fn=f  counterexample: f(1) == 2  (got 1, expected 2)",
    );
    given(code, "f(1) > 2", None, "REFUTED*(got False, expected True)");
    given(
        code,
        "x = 0\nassert f(x)",
        None,
        "REFUTED*(got 0, expected True)",
    );
    given(
        code,
        "for x in range(3): assert f(x) < 2",
        None,
        "REFUTED*AssertionError*",
    );
    given(
        code,
        "assert f(1) == 1",
        None,
        "VERIFIED [given_tests]  fn=f  tested on 1 test, 0 skipped",
    );
    given(code, "f([1])", Some("[2 - 1]"), "VERIFIED*");
    given(code, "f(float('nan'))", Some("float('nan')"), "VERIFIED*");
    given(
        code,
        "f('a')",
        Some("'b'"),
        "REFUTED*(got 'a', expected 'b')",
    );
    given(
        &square().replace('9', "wrong"),
        "f(2)",
        Some("4"),
        "VERIFIED*",
    );
    given("async def f(n): return n", "f(1) == 1", None, "VERIFIED*");
}

#[test]
fn a_faulty_test_or_entry_does_not_refute_the_code() {
    given(
        "def g(n): return n",
        "g(1) == 1",
        None,
        "ABSTAIN  fn=f  there is no function f",
    );
    given(
        "def f(n): return n",
        "f(unknown) == 1",
        None,
        "ABSTAIN*the test itself is at fault: NameError*",
    );
    given(
        "def f(n): return n",
        "f(1 ==",
        None,
        "ABSTAIN*the test itself is at fault: SyntaxError*",
    );
    given(
        "def f(n): return n",
        "1 == 1",
        None,
        "ABSTAIN*never run its code",
    );
    given(
        "def f(n): return unknown",
        "f(1) == 1",
        None,
        "REFUTED*NameError*",
    );
}

#[test]
fn code_that_misbehaves_gets_a_verdict_and_spares_the_next_function() {
    let cases = [
        (
            "import os; os.write(1, b'\\n\\x02null\\n' * 9); os.write(2, b'x' * 10**6); return 9",
            "VERIFIED*",
        ),
        ("import os; os.fork(); return 9", "VERIFIED*"),
        ("raise SystemExit(3)", "REFUTED*SystemExit: 3*"),
        (
            "import os; os._exit(3)",
            "ABSTAIN*a(3) ended the interpreter (exit status: 3)*",
        ),
        ("import os; os.kill(os.getpid(), 11)", "ABSTAIN*SIGSEGV*"),
        ("return len(bytearray(2**30))", "ABSTAIN*ran out of memory*"),
    ];
    let code = |body| documented("def a(n)", &[">>> a(3)", "9"], body) + &square();
    for (body, pattern) in cases {
        doctests(
            &code(body),
            &format!("{pattern}\nVERIFIED [doctest]  fn=f*"),
        );
    }
    let results = check(
        &code("while True: pass"),
        &Spec::Doctests { entry: None },
        Duration::from_secs(2),
    );
    assert_like(
        &lines(&results),
        "ABSTAIN*a(3) did not finish in 2s*\nVERIFIED*",
        "a hang",
    );
}
