use std::path::Path;

use proviso_cvl::ast::{Item, ItemKind, Spec};
use proviso_cvl::{MAX_DEPTH, MAX_FILE_BYTES, Program, parse_expr, parse_spec, parse_statements};

use crate::TOUR;

fn error(text: &str) -> String {
    Program::from_text(Path::new("a.spec"), text.to_owned())
        .unwrap_err()
        .0
}

#[test]
fn every_construct_prints_as_it_was_written() {
    assert_eq!(parse_spec(TOUR).unwrap().to_string(), TOUR);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", TOUR.replace('\n', "\r\n"));
    assert_eq!(parse_spec(&saved), parse_spec(TOUR));
}

#[test]
fn operators_group_as_in_cvl() {
    for (bare, grouped) in [
        ("a => b => c", "a => (b => c)"),
        ("a <=> b => c || d && e", "a <=> (b => (c || (d && e)))"),
        ("a - b - c", "(a - b) - c"),
        ("-2^255", "-(2^255)"),
        ("2^3^4", "(2^3)^4"),
        ("!a == b", "(!a) == b"),
        ("a & b == c | d", "(a & b) == (c | d)"),
        ("a << b + c", "a << (b + c)"),
        ("a => b ? c : d ? e : f", "(a => b) ? c : (d ? e : f)"),
        ("forall T.S x. a && b", "forall T.S x. (a && b)"),
        ("sum + 1", "(sum) + 1"),
    ] {
        assert_eq!(
            parse_expr(bare).unwrap(),
            parse_expr(grouped).unwrap(),
            "{bare}"
        );
    }
}

#[test]
fn alternative_spellings_give_one_tree() {
    for (left, right) in [
        ("assert(a, \"why\");", "assert a, \"why\";"),
        ("require (a) && b;", "require a && b;"),
        (
            "assert (sum address a, uint b. g[a][b]) == 0;",
            "assert ((sum address a, uint b. g[a][b]) == 0);",
        ),
        ("(a, b) = f();", "a, b = f();"),
        ("requireInvariant i;", "requireInvariant(i());"),
        ("if (a) f(); else g();", "if (a) { f(); } else { g(); }"),
    ] {
        assert_eq!(
            parse_statements(left).unwrap(),
            parse_statements(right).unwrap(),
            "{left}"
        );
    }
}

#[test]
fn block_comments_document_too() {
    let spec = parse_spec("// no\n/**\n * One.\n * Two.\n */\nsort S; /**/ sort T;").unwrap();
    assert_eq!(
        [spec.items[0].doc.as_str(), &spec.items[1].doc],
        ["One.\nTwo.", ""]
    );
}

#[test]
fn a_doc_comment_cannot_become_code() {
    let spec = Spec {
        items: vec![Item::new(
            "a\rrule x {}\nrule y {} */",
            ItemKind::Sort("S".into()),
        )],
    };
    assert_eq!(parse_spec(&spec.to_string()).unwrap().items.len(), 1);
}

#[test]
fn errors_point_at_the_source() {
    let expected =
        "expected `;`, found `}`\n --> a.spec:2:15\n2 |     assert true\n  |               ^";
    assert_eq!(error("rule r {\n    assert true\n}"), expected);
    assert!(error("invarient i() true;").ends_with("did you mean `invariant`?"));
    assert!(error("rule r { asert x > 1; }").ends_with("did you mean `assert`?"));
    assert!(error("rule r { assert 1e18 > 0; }").starts_with("`1e18` is not a number"));
    assert!(error("rule r { assert a < b < c; }").starts_with("comparisons cannot be chained"));
    assert!(error("/* é").starts_with("this comment is never closed"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let many = 100 * MAX_DEPTH;
    for deep in [
        "(".repeat(many),
        "!".repeat(many),
        "a + ".repeat(many),
        "a => ".repeat(many),
        "a.".repeat(many),
        "f(".repeat(many),
    ] {
        assert!(
            parse_expr(&deep)
                .unwrap_err()
                .message
                .contains("deeper than the limit"),
            "{deep:.9}"
        );
    }
    for deep in [
        "{".repeat(many),
        "if (a) ".repeat(many),
        "mapping(".repeat(many),
        format!("a{} b;", "[]".repeat(many)),
    ] {
        assert!(
            parse_statements(&deep)
                .unwrap_err()
                .message
                .contains("deeper than the limit"),
            "{deep:.9}"
        );
    }
    assert!(
        parse_spec(&" ".repeat(MAX_FILE_BYTES + 1))
            .unwrap_err()
            .message
            .contains("over the limit")
    );
    assert!(parse_expr(&format!("{}a", "a && ".repeat(MAX_DEPTH - 2))).is_ok());
}
