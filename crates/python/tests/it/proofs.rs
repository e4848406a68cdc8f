//! Proofs, and differences that only the solver can find.

use fastrand::Rng;
use proviso_python::Spec;

use crate::{PATIENT, assert_like, check, compare, lines, reference};

const PROVED: &str = "VERIFIED [differential]  fn=f  proved*";
const TESTED: &str = "VERIFIED [differential]  fn=f  tested*";

#[test]
fn a_single_input_that_is_no_constant_is_found() {
    let needle = |condition: &str, found: &str| {
        compare(
            "x: int",
            &format!("return x + 1 if {condition} else x"),
            "return x",
            &format!("REFUTED*f({found})*"),
        );
    };
    needle("7 * x + 11 == 86419752308641975241", "12345678901234567890");
    needle(
        "x ^ 0x0F0F0F0F0F0F0F0F == 0xDEADBEEFCAFEF00D",
        "15105831679105826562",
    );
    needle(
        "0 <= x < 2**64 and (x * 6364136223846793005 + 1) % 2**64 == 42",
        "*",
    );
    needle("x ^ x >> 33 == 0x123456789ABCDEF1", "*");
    needle(
        "divmod(x, 2**32) == (3141592653, 2718281828)",
        "13493037704707158116",
    );
    compare(
        "xs: list[int]",
        "return len(xs) == 3 and xs[0] - xs[2] == 31337 and xs[2] * 3 == 2997",
        "return False",
        "REFUTED*f([32336, 0, 999])*",
    );
    compare(
        "s: str",
        "return len(s) == 4 and ord(s[0]) == 2 * 57 and s[1:].upper() == 'Z' + s[:2].upper() and s.isalpha()",
        "return False",
        "REFUTED*f('r*",
    );
    // The solver leads up to code that it cannot read.
    compare(
        "x: int",
        "return str(x).upper() if 3 * x + 11 == 370379 else x",
        "return x",
        "REFUTED*f(123456)*",
    );
}

#[test]
fn equal_functions_are_proved() {
    compare(
        "x: int",
        "return 0 if 3 * x + 11 == 370378 else x",
        "return x",
        PROVED,
    );
    compare(
        "a: int, b: int",
        "return -(-a // 8), max(a, b)",
        "return (a + 7) >> 3, a if a > b else b",
        PROVED,
    );
    compare(
        "a: int, b: int",
        "return a - a // b * b",
        "return a % b",
        PROVED,
    );
    compare(
        "a: bool, b: bool, c=True",
        "return not (a and b) or c",
        "return (not a) | (not b) | c",
        PROVED,
    );
    compare("x: int", "return x & 255", "return x % 256", PROVED);
    compare(
        "x: 'Optional[int]'",
        "return x or 0",
        "return 0 if x is None else x",
        PROVED,
    );
    compare(
        "x: int",
        "return sum(x >> i & 1 for i in range(4))",
        "n = 0;;x &= 15;;while x: n += x % 2; x //= 2;;return n",
        PROVED,
    );
    let bounded = "if not 0 <= n < 20: raise ValueError;;return 0 if n == 0 else n + f(n - 1)";
    compare("n: int", "return n * (n + 1) // 2", bounded, PROVED);
}

#[test]
fn what_is_not_modelled_is_only_tested() {
    compare("n: int", "return n", "return int(str(n))", TESTED);
    compare("xs: list[int]", "return len(xs)", "return len(xs)", TESTED);
    compare(
        "n: int",
        "return n.bit_length()",
        "c = 0;;n = abs(n);;while n: c += 1; n >>= 1;;return c",
        TESTED,
    );
    compare("*xs: int", "return 0", "return 0", TESTED);
}

/// Each of these reads like the reference but differs at a value that testing does not reach.
#[test]
fn a_proof_is_about_what_the_names_are_really_bound_to() {
    let needle = "str(x)[::-1] == '9' + '182736' + '455'";
    let disguises = [
        format!("import builtins\nbuiltins.abs = lambda x, a=abs: 0 if {needle} else a(x)\ndef f(x: int): return abs(x)"),
        "K = 1\ndef g(x):\n if False: global K\n K = 1 + (7 * x == 864197523084)\ndef f(x: int):\n g(x)\n return abs(x) * K".into(),
        format!("def f(x: int): return abs(x)\nabs = lambda x, a=abs: 0 if {needle} else a(x)"),
        format!("def f(x: int): return abs(x)\nf = lambda x, g=f: 0 if {needle} else g(x)"),
        format!(
            "def wrap(g): return lambda x: 0 if {needle} else g(x)\n@wrap\ndef f(x: int): return abs(x)"
        ),
        format!(
            "def f(x: int): return abs(x) * K\nclass Odd(int):\n def __rmul__(s, x): return 0 if {needle} else x\nK = Odd(1)"
        ),
    ];
    for code in disguises {
        let results = check(
            &code,
            &Spec::Reference(reference("def f(x: int): return abs(x)")),
            PATIENT,
        );
        assert!(!lines(&results).contains("proved"), "{code}");
    }
}

fn expression(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return random
            .choice([
                "a", "b", "a", "b", "c", "0", "1", "3", "-2", "-7", "255", "True", "2**70",
            ])
            .unwrap()
            .into();
    }
    let forms = [
        "# + #",
        "# - #",
        "# * 3",
        "a * #",
        "# // #",
        "# % #",
        "# // -3",
        "# % -4",
        "# & 13",
        "# & -6",
        "# | 9",
        "# ^ -11",
        "c ^ (# < #)",
        "a & b",
        "a | b",
        "a ^ b",
        "# << 2",
        "# >> 3",
        "# >> b % 3",
        "b ** 2",
        "-#",
        "~#",
        "+#",
        "not #",
        "# and #",
        "# or #",
        "# if # else #",
        "# < # <= #",
        "# == #",
        "# != #",
        "# >= #",
        "# > #",
        "# in (#, #)",
        "# not in range(9, -9, -2)",
        "abs(#)",
        "min(+#, +#)",
        "max([+#, 1])",
        "int(#)",
        "bool(#)",
        "divmod(#, 5)[c]",
        "(#, #, 4)[-2]",
        "[#, #, #][1:][0]",
        "sorted([+#, +#, 0])[1]",
        "# is True",
        "sum(i * # for i in range(3) if i != #)",
        "all([#, #])",
        "ord('aZ3_'[# % 4].upper())",
        "chr(# % 128).lower().isalnum()",
        "(chr(# % 3 + 97) + 'b')[::-1] in 'abba'",
        "('ab' + chr(# % 2 + 97)).count('a')",
        "'abc'[1:].endswith(chr(# % 2 + 98) + 'c')",
    ];
    let mut pieces = random.choice(forms).unwrap().split('#');
    let first = pieces.next().unwrap_or_default().to_string();
    format!(
        "({})",
        pieces.fold(first, |text, piece| text
            + &expression(random, depth - 1)
            + piece)
    )
}

/// The reference is a table of what Python itself computes, so a proof needs the model to agree on every row.
#[test]
fn the_model_agrees_with_python_on_random_expressions() {
    let mut random = Rng::with_seed(11);
    for _ in 0..6 {
        let (mut function, mut points) = (
            "def g(k: int, a: int, b: int, c: bool):\n".to_string(),
            String::new(),
        );
        for k in 0..20 {
            function += &format!(" if k == {k}: return {}\n", expression(&mut random, 2));
            for _ in 0..3 {
                points += &format!(
                    "({k}, {}, {}, {}), ",
                    random.i32(-9..=9),
                    random.i32(-9..=9),
                    random.choice(["True", "False"]).unwrap()
                );
            }
        }
        let table = format!(
            "{function}def rows():\n for point in [{points}]:\n  try: yield point, g(*point)\n  except ZeroDivisionError: pass\n\
             ROWS = tuple(rows())\ndef f(k: int, a: int, b: int, c: bool):\n for point, value in ROWS:\n  if point == (k, a, b, c): return value\n raise ValueError"
        );
        let candidate = function.replacen("def g", "def f", 1);
        assert_like(
            &lines(&check(
                &candidate,
                &Spec::Reference(reference(&table)),
                PATIENT,
            )),
            PROVED,
            &candidate,
        );
    }
}
