//! Seeded fuzzing: no input panics, and whatever parses survives printing.

use std::path::Path;

use fastrand::Rng;
use proviso_cvl::ast::{BinaryOp::*, Binder, Call, Expr, ExprKind, Param, Type, UnaryOp};
use proviso_cvl::{Conf, Program, parse_expr, parse_spec};

fn mutate(rng: &mut Rng, text: &str) -> String {
    let mut pieces: Vec<&str> = text
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .collect();
    let pool = pieces.clone();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..pieces.len());
        match rng.u8(..4) {
            0 => pieces[at] = "",
            1 => pieces[at] = rng.choice(&pool).unwrap(),
            2 => pieces.insert(at, rng.choice(&pool).unwrap()),
            _ => pieces.insert(
                at,
                rng.choice([
                    "é", "\0", "\\", "\"", "/*", "///", "\r", "0x", "😀", "-", "null",
                ])
                .unwrap(),
            ),
        }
    }
    pieces.concat()
}

#[test]
fn mutated_specs_parse_and_round_trip_or_are_refused() {
    let mut rng = Rng::with_seed(1);
    let items: Vec<&str> = crate::TOUR.split("\n\n").skip(1).collect();
    let mut parsed = 0;
    for _ in 0..20_000 {
        let item = rng.choice(&items).unwrap();
        let text = mutate(&mut rng, item);
        match parse_spec(&text) {
            Ok(spec) => {
                parsed += 1;
                assert_eq!(parse_spec(&spec.to_string()), Ok(spec), "{text}");
            }
            Err(_) => assert!(
                Program::from_text(Path::new("a.spec"), text)
                    .unwrap_err()
                    .0
                    .contains("--> a.spec:")
            ),
        }
    }
    assert!(parsed > 200, "only {parsed} mutants parsed");
}

fn expr(rng: &mut Rng, depth: u32) -> Expr {
    let ops = [
        Iff, Implies, Or, And, Eq, Ne, Lt, Le, Gt, Ge, BitOr, BitXor, BitAnd, Shl, Sar, Shr, Add,
        Sub, Mul, Div, Mod, Pow, In,
    ];
    let op = rng.choice(ops).unwrap();
    let unary = rng
        .choice([UnaryOp::Not, UnaryOp::Negate, UnaryOp::Complement])
        .unwrap();
    let binder = rng.choice([Binder::Forall, Binder::Sum]).unwrap();
    let name = rng.choice(["a", "sum", "forall", "old"]).unwrap();
    let shape = if depth == 0 {
        rng.u8(..2)
    } else {
        rng.u8(..14)
    };
    let mut child = || expr(rng, depth - 1);
    match shape {
        0 => Expr::name(name),
        1 => Expr::number(7u8),
        2 => ExprKind::Unary(unary, child().into()).into(),
        3 => ExprKind::Conditional(child().into(), child().into(), child().into()).into(),
        4 => ExprKind::Bind(
            binder,
            vec![Param::new(Type::named("uint"), "i")],
            child().into(),
        )
        .into(),
        5 => child().field(name),
        6 => child().index(child()),
        7 => ExprKind::Call(Box::new(Call {
            receiver: Some(child()),
            name: name.into(),
            args: vec![child(), child()],
            ..Call::default()
        }))
        .into(),
        _ => child().binary(op, child()),
    }
}

#[test]
fn random_trees_survive_printing() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..5_000 {
        let tree = expr(&mut rng, 4);
        assert_eq!(parse_expr(&tree.to_string()).as_ref(), Ok(&tree), "{tree}");
    }
}

#[test]
fn mutated_confs_round_trip_or_are_refused() {
    let mut rng = Rng::with_seed(3);
    let mut parsed = 0;
    for _ in 0..10_000 {
        let text = mutate(&mut rng, crate::conf::FULL);
        if let Ok(conf) = Conf::parse(&text) {
            parsed += 1;
            let written = conf.to_string();
            assert_eq!(
                Conf::parse(&written).map(|again| again.to_string()),
                Ok(written),
                "{text}"
            );
        }
    }
    assert!(parsed > 200, "only {parsed} mutants parsed");
}
