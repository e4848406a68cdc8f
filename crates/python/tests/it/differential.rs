//! A candidate against a reference, by testing.

use std::time::Duration;

use proviso_python::{Reference, Spec};

use crate::{PATIENT, assert_like, check, compare, lines, reference};

#[track_caller]
fn compare_modules(candidate: &str, reference: Reference, pattern: &str) {
    assert_like(
        &lines(&check(candidate, &Spec::Reference(reference), PATIENT)),
        pattern,
        candidate,
    );
}

#[test]
fn a_difference_is_shrunk() {
    compare(
        "n",
        "return n if n <= 10 else 0",
        "return n + 0",
        "REFUTED [differential]  fn=f  counterexample: f(11)  (got 0, expected 11)",
    );
    compare(
        "xs: list[int]",
        "return sum(xs[:5])",
        "return sum(xs)",
        "REFUTED*f([0, 0, 0, 0, 0, 1])*",
    );
    compare(
        "s: str",
        "return s.strip(' ')",
        "return s.strip()",
        "REFUTED*f('\\*')  (*",
    );
    compare(
        "d: dict[str, int]",
        "return len(d) + 1",
        "return len(d)",
        "REFUTED*f({})*",
    );
    compare(
        "s: str",
        "return len(s[:200])",
        "return len(s)",
        "REFUTED*(got 200, expected 201)",
    );
}

#[test]
fn every_parameter_varies_on_its_own() {
    compare(
        "a, b",
        "return 0 if a != b and b != 1 else a - b",
        "return a - b",
        "REFUTED*",
    );
    compare(
        "a: int, b: int, c: int, d: int, e: str",
        "return a + b + c - d",
        "return a + b + c + d",
        "REFUTED*f(0, 0, 0, 1, '')*",
    );
    compare(
        "x: int, *, up=False",
        "return x // 2",
        "return (x + up) // 2",
        "REFUTED*f(1, up=True)*",
    );
    compare(
        "*xs: int",
        "return sum(xs[:2])",
        "return sum(xs)",
        "REFUTED*f(0, 0, 1)*",
    );
    compare_modules(
        "def f(x: int, k=1): return x + k",
        reference("def f(x: int, k=2): return x + k"),
        "REFUTED*f(0)*",
    );
}

#[test]
fn effects_on_arguments_count() {
    compare(
        "xs: list[int]",
        "pass",
        "xs.sort()",
        "REFUTED*in the arguments after the call",
    );
    compare(
        "xs: list[int]",
        "xs[:] = sorted(xs)",
        "xs.sort()",
        "VERIFIED*tested on*",
    );
}

#[test]
fn results_are_compared_as_a_caller_would_see_them() {
    compare(
        "x: int",
        "return int(x > 0)",
        "return x > 0",
        "REFUTED*(got 0, expected False)  the type is int, not bool",
    );
    compare(
        "x: float",
        "return [float('nan'), -0.0]",
        "return [float('nan'), 0.0]",
        "VERIFIED*",
    );
    compare(
        "n: int",
        "yield from map(abs, [n, 1])",
        "yield abs(n);;yield 1",
        "VERIFIED*",
    );
    compare(
        "n: bool",
        "while True: yield 1",
        "while True: yield 2",
        "REFUTED*",
    );
    compare(
        "s: str",
        "return dict.fromkeys(reversed(s))",
        "return dict.fromkeys(s)",
        "VERIFIED*",
    );
    compare(
        "n: bool",
        "return [0] * 999 + [1]",
        "return [0] * 1000",
        "REFUTED*",
    );
    compare(
        "n: bool",
        "return lambda: 1",
        "return lambda: 2",
        "ABSTAIN*cannot be compared",
    );
}

#[test]
fn hints_choose_the_inputs() {
    compare(
        "n: int",
        "return n << 1",
        "return n * 2",
        "VERIFIED [differential]  fn=f  proved for all (n: int) on which the reference returns",
    );
    compare(
        "x: 'Optional[float]'",
        "return x or 0.0",
        "return x",
        "REFUTED*f(None)*",
    );
    compare(
        "b: bytes, t: tuple[int, str], s: set[int]",
        "return b, t, s",
        "return b, t, s",
        "VERIFIED*, 0 skipped",
    );
    compare(
        "g: 'Callable'",
        "return 1",
        "return 1",
        "ABSTAIN*cannot make values of *Callable for g*",
    );
    let types = "import dataclasses, enum\nclass Kind(enum.Enum):\n A = 1\n B = 2\n@dataclasses.dataclass\nclass Item:\n kind: Kind\n n: int\n";
    let code = |amount| format!("{types}def f(item: Item): return Item(item.kind, {amount})");
    compare_modules(&code("item.n * 1"), reference(&code("item.n")), "VERIFIED*");
    compare_modules(
        &code("item.n * item.kind.value"),
        reference(&code("item.n")),
        "REFUTED*f(Item(kind=Kind.B, n=1))*",
    );
    compare_modules(
        "async def f(n: int): return n + 1",
        reference("async def f(n: int): return abs(n) + 1"),
        "REFUTED*f(-1)*",
    );
    let method = |body| format!("class S:\n def f(self, n: int): return {body}");
    compare_modules(
        &method("n"),
        Reference {
            entry: "S.f".into(),
            ..reference(&method("abs(n)"))
        },
        "REFUTED*S.f(-1)*",
    );
}

#[test]
fn without_hints_the_types_are_found_by_trial() {
    compare(
        "n",
        "return n << 1",
        "return n * 2",
        "VERIFIED*tested on*(type hints would allow a proof)",
    );
    compare(
        "a, b",
        "return a + (b - a) // 2",
        "return (a + b) // 2",
        "VERIFIED*",
    );
    compare("x", "return int(x + 0.5)", "return int(x // 1)", "REFUTED*");
    compare(
        "s, n",
        "return s.upper()[:n]",
        "return s[:n].lower()",
        "REFUTED*f('*",
    );
    compare(
        "xs",
        "return xs.missing()",
        "return len(xs)",
        "REFUTED*AttributeError*",
    );
    compare(
        "t",
        "'''>>> f((1, 'a'))''';;return t[1] * t[0]",
        "return t[1] * abs(t[0])",
        "REFUTED*f((-1, 'a'))*",
    );
}

#[test]
fn inputs_on_which_the_reference_raises_are_counted_or_compared() {
    let (candidate, strict) = (
        "def f(n: int): return n",
        "def f(n: int):\n if n < 0: raise ValueError(f'{n}')\n return n",
    );
    let results = check(candidate, &Spec::Reference(reference(strict)), PATIENT);
    assert_like(&lines(&results), "VERIFIED*proved*", candidate);
    assert!(results[0].detail.n_reference_raised > Some(0));
    let exact = Reference {
        compare_exceptions: true,
        ..reference(strict)
    };
    compare_modules(
        candidate,
        exact.clone(),
        "REFUTED*f(-1)  (got -1, expected it to raise ValueError)",
    );
    compare_modules(
        &strict.replace("Value", "Type"),
        exact.clone(),
        "REFUTED*raised TypeError*",
    );
    compare_modules(strict, exact, "VERIFIED*proved*");
    compare(
        "n: int",
        "return 1",
        "raise ValueError",
        "ABSTAIN*no input suits the reference*",
    );
    compare_modules(
        candidate,
        reference("def f(:"),
        "ABSTAIN*the reference does not load: SyntaxError*",
    );
}

#[test]
fn given_inputs_replace_generated_ones() {
    let on = |inputs: &[&str]| Reference {
        inputs: inputs.iter().map(|text| text.to_string()).collect(),
        ..reference("def f(a, b): return a // b")
    };
    compare_modules(
        "def f(a, b): return int(a / b)",
        on(&["7, 2", "1, b=0"]),
        "VERIFIED*tested on 1 input, 1 skipped",
    );
    compare_modules(
        "def f(a, b): return int(a / b)",
        on(&["7, 2", "-7, 2"]),
        "REFUTED*f(-7, 2)*",
    );
}

#[test]
fn a_difference_must_replay() {
    compare(
        "n: int",
        "return 0",
        "import random;;return random.randrange(2)",
        "ABSTAIN*the reference disagrees with itself*",
    );
    let letters = "'abcdefghijkl'";
    compare(
        "",
        &format!("return list({letters})"),
        &format!("return list(set({letters}))"),
        "ABSTAIN*disagrees with itself*",
    );
    let remembering = "seen = []\ndef f(n: int):\n seen.append(n)\n return len(seen) > LIMIT";
    compare_modules(
        &remembering.replace("LIMIT", "1"),
        reference("def f(n: int): return False"),
        "REFUTED*on the second such call",
    );
    compare_modules(
        &remembering.replace("LIMIT", "9"),
        reference("def f(n: int): return False"),
        "ABSTAIN*not in a fresh process",
    );
}

#[test]
fn a_candidate_that_gives_no_answer_abstains_with_the_input() {
    let hanging = "def f(n: int):\n while n == 7: pass\n return n";
    let results = check(
        hanging,
        &Spec::Reference(reference("def f(n: int): return n")),
        Duration::from_secs(2),
    );
    assert_like(
        &lines(&results),
        "ABSTAIN*f(7) did not finish in 2s*where the reference returned 7",
        hanging,
    );
    compare(
        "n: int",
        "import os;;if n == 7: os.abort();;return n",
        "return n",
        "ABSTAIN*f(7) ended the interpreter*",
    );
}

#[test]
fn a_reference_that_is_slow_on_large_numbers_is_still_used() {
    let triangle = "return max(n, 0) * (n + 1) // 2";
    compare(
        "n: int",
        triangle,
        "return sum(range(n + 1))",
        "VERIFIED*tested on*",
    );
    compare(
        "n: int",
        triangle,
        "t = 0;;while n: t, n = t + n, n - 1;;return t + (t > 5000)",
        "REFUTED*f(100)*",
    );
}
