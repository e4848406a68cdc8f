//! `vm.assert*`. A failed assertion fails the test at once, whatever catches the call.

use proviso_evm::abi::Value;
use proviso_smt::Term;

use super::{Cheat, Handler, Reply, nothing};
use crate::run::Run;

const NUMBERS: [&str; 2] = ["uint256", "int256"];
const OTHERS: [&str; 5] = ["bool", "address", "bytes32", "string", "bytes"];

pub(super) fn cheats() -> impl Iterator<Item = (String, Handler)> {
    let mut heads = vec!["assertTrue(bool".to_owned(), "assertFalse(bool".to_owned()];
    for name in ["Eq", "NotEq"] {
        for ty in NUMBERS.iter().chain(&OTHERS) {
            heads.extend([
                format!("assert{name}({ty},{ty}"),
                format!("assert{name}({ty}[],{ty}[]"),
            ]);
        }
    }
    for ty in NUMBERS {
        heads.extend(["Lt", "Gt", "Le", "Ge"].map(|name| format!("assert{name}({ty},{ty}")));
        heads.extend(
            ["Eq", "NotEq", "Lt", "Gt", "Le", "Ge"]
                .map(|name| format!("assert{name}Decimal({ty},{ty},uint256")),
        );
        for name in ["ApproxEqAbs", "ApproxEqRel"] {
            heads.extend([
                format!("assert{name}({ty},{ty},uint256"),
                format!("assert{name}Decimal({ty},{ty},uint256,uint256"),
            ]);
        }
    }
    heads
        .into_iter()
        .flat_map(|head| [")", ",string)"].map(|end| (format!("{head}{end}"), assert as Handler)))
}

fn assert(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let (a, b, zero) = (cheat.word(0), cheat.word(1), Term::from(0));
    let magnitude = |value: Term| value.lt(zero).ite(-value, value);
    let (holds, compared) = match cheat
        .name
        .trim_start_matches("assert")
        .trim_end_matches("Decimal")
    {
        "True" => (!a.equals(zero), 1),
        "False" => (a.equals(zero), 1),
        "Eq" => (are_equal(cheat), 2),
        "NotEq" => (!are_equal(cheat), 2),
        "Lt" => (a.lt(b), 2),
        "Gt" => (b.lt(a), 2),
        "Le" => (a.le(b), 2),
        "Ge" => (b.le(a), 2),
        "ApproxEqAbs" => (magnitude(a - b).le(cheat.word(2)), 3),
        _ => {
            let share = (magnitude(a - b) * Term::int(10u64.pow(18))).div_euclid(magnitude(b));
            (
                b.equals(zero).ite(a.equals(zero), share.le(cheat.word(2))),
                3,
            )
        }
    };
    let values: Vec<String> = (0..compared)
        .filter_map(|i| cheat.arguments[i].as_word()?.as_int())
        .map(|n| n.to_string())
        .collect();
    let mut what = format!("{}({})", cheat.name, values.join(", "));
    if let Some(reason) = cheat
        .engine
        .is_replay()
        .then(|| (compared..cheat.arguments.len()).find_map(|i| cheat.text(i)))
        .flatten()
    {
        what += &format!(": {reason}");
    }
    run.fail(cheat.state, !holds, what);
    cheat.state.assume(holds);
    nothing()
}

/// Dynamic values are equal when their encodings hash alike.
fn are_equal(cheat: &mut Cheat) -> Term {
    let [a, b] = [0, 1].map(|side| match cheat.arguments[side].clone() {
        Value::Word(word) => word,
        Value::Bytes(data) => cheat.engine.hash(cheat.state, &data),
        value => {
            let data = cheat
                .engine
                .encode(cheat.state, &cheat.types[..1], &[value]);
            cheat.engine.hash(cheat.state, &data)
        }
    });
    a.equals(b)
}
