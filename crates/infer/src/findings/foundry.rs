//! An incident as a Foundry test that fails while the bug is there, and passes once it is fixed.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address, U256, hex};
use proviso_smt::{BigInt, Term, to_word};
use rustc_hash::FxHashMap;

use super::Incident;
use super::deployment::Start;
use super::trace::label;
use crate::fuzz::world::{self, ETHER_BITS, STAND_INS, START_TIME, TOKEN_BITS, USERS};
use crate::fuzz::{Call, Reading, Step};
use crate::model::{Atom, Field, FieldId, Model, Moment, Sort, Summand, Total};
use crate::names::{self, Scope};
use crate::property::{Form, Property, Sequel};
use crate::spec::Language;

const TEMPLATE: &str = include_str!("Finding.t.sol");

struct Test<'a> {
    model: &'a Model<'a>,
    reading: &'a Reading<'a>,
    scope: Scope,
    /// State variables, so that the test never runs out of stack.
    variables: FxHashMap<Term, String>,
    declarations: Vec<String>,
    lines: Vec<String>,
}

impl Language for Test<'_> {
    fn primary(&self, term: Term) -> Option<(String, Sort)> {
        Some((self.variables.get(&term)?.clone(), Sort::Math))
    }

    fn literal(&self, value: &BigInt) -> String {
        if value.bits() < 256 {
            format!("int256({value})")
        } else {
            format!("int256(uint256({value}))")
        }
    }

    fn has_implication(&self) -> bool {
        false
    }
}

/// A Solidity string literal with the same bytes.
pub(super) fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub(super) fn account(address: Address) -> String {
    match world::name_of(address) {
        Some(name) => name,
        None => format!("address({address})"),
    }
}

/// Expressions that `abi.encode` lays out as the value. There are none for an array.
fn literals(value: &DynSolValue) -> Option<Vec<String>> {
    Some(vec![match value {
        DynSolValue::Address(address) => account(*address),
        DynSolValue::Bool(value) => value.to_string(),
        DynSolValue::Uint(value, _) => format!("uint256({value})"),
        DynSolValue::Int(value, _) => format!("int256({value})"),
        DynSolValue::FixedBytes(word, _) => format!("bytes32({word})"),
        DynSolValue::String(text) => quoted(text),
        DynSolValue::Bytes(bytes) => format!("hex\"{}\"", hex::encode(bytes)),
        DynSolValue::Tuple(members) if !value.is_dynamic() => {
            return Some(
                members
                    .iter()
                    .map(literals)
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            );
        }
        _ => return None,
    }])
}

pub(super) fn encoded(values: &[DynSolValue]) -> String {
    match values.iter().map(literals).collect::<Option<Vec<_>>>() {
        Some(literals) => format!("abi.encode({})", literals.concat().join(", ")),
        None => format!(
            "hex\"{}\"",
            hex::encode(DynSolValue::Tuple(values.into()).abi_encode_params())
        ),
    }
}

fn stored(account: &str, slot: U256, field: &Field) -> String {
    let slot = if slot.bit_len() < 32 {
        slot.to_string()
    } else {
        format!("0x{slot:064x}")
    };
    let (shift, bits, is_signed) = (
        field.shift,
        field.sort.bits(),
        matches!(field.sort, Sort::Int(_)),
    );
    format!("stored({account}, {slot}, {shift}, {bits}, {is_signed})")
}

impl Test<'_> {
    fn data(&self, call: &Call) -> String {
        match self.model[call.method].selector {
            Some(_) => format!(
                "message({}, {})",
                quoted(&self.model[call.method].signature),
                encoded(&call.arguments)
            ),
            None => "\"\"".into(),
        }
    }

    /// Fixed code may refuse the step that the property is about, and the test then passes.
    fn step(&mut self, step: &Step, is_needed: bool) {
        match step {
            Step::Call { call, reentry } => {
                if let Some(inner) = reentry {
                    self.lines.push(format!(
                        "Reentrant(payable(mallory)).callBackWith({}, {});",
                        self.data(inner),
                        inner.value
                    ));
                }
                let send = format!(
                    "send({}, {}, {})",
                    account(call.sender),
                    call.value,
                    self.data(call)
                );
                self.lines.push(if is_needed {
                    format!("if (!{send}) return;")
                } else {
                    format!("{send};")
                });
            }
            Step::Wait(seconds) => self.lines.push(format!("wait({seconds});")),
            Step::Gift {
                token: None,
                amount,
            } => self
                .lines
                .push(format!("vm.deal(target, target.balance + {amount});")),
            Step::Gift {
                token: Some(token),
                amount,
            } => {
                self.lines.push(format!(
                    "tokenCall(bob, {}, \"transfer(address,uint256)\", {amount});",
                    account(*token)
                ));
            }
            Step::Answer { selector, word } => {
                self.lines.push(format!("answerWith({selector}, {word});"))
            }
        }
    }

    /// One of a rule's two calls. The second takes the first's result, which fixed code may change.
    fn paired_call(&mut self, call: &Call, sequel: &Sequel, is_first: bool) -> Option<()> {
        let is_result = |&term: &Term| self.model.atom(term) == Some(Atom::Returned);
        match sequel
            .arguments
            .iter()
            .position(is_result)
            .filter(|_| !is_first)
        {
            Some(position) => {
                let mut words = call
                    .arguments
                    .iter()
                    .map(literals)
                    .collect::<Option<Vec<_>>>()?
                    .concat();
                words[position] = "firstResult".into();
                let data = format!(
                    "message({}, abi.encode({}))",
                    quoted(&self.model[call.method].signature),
                    words.join(", ")
                );
                self.lines.push(format!(
                    "if (!send({}, 0, {data})) return;",
                    account(call.sender)
                ));
            }
            None => self.step(&call.clone().into(), true),
        }
        if is_first
            && sequel
                .arguments
                .iter()
                .any(|&term| self.model.atom(term) == Some(Atom::Returned))
        {
            self.lines.push("int256 firstResult = result;".into());
        }
        Some(())
    }

    fn cell(&self, field: FieldId, keys: &[U256]) -> String {
        stored(
            "target",
            self.reading.lab.slot(field, keys),
            &self.model[field],
        )
    }

    fn sum(&self, total: Total, arguments: &[U256]) -> Option<String> {
        let rows = self
            .reading
            .states
            .iter()
            .map(|state| self.reading.lab.rows(state, total, arguments));
        let rows: std::collections::BTreeSet<Vec<U256>> = rows
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let summand = |keys: &Vec<U256>| match (total.kind, self.cell(total.field, keys)) {
            (Summand::Value, cell) => cell,
            (Summand::ValueWhere(flag, setting), cell) => format!(
                "({} == {setting} ? {cell} : int256(0))",
                self.cell(flag, keys)
            ),
            (Summand::Occurrence, cell) => {
                format!("({cell} == {} ? int256(1) : int256(0))", arguments[0])
            }
        };
        Some(if rows.is_empty() {
            "0".into()
        } else {
            rows.iter()
                .map(summand)
                .collect::<Vec<_>>()
                .join("\n            + ")
        })
    }

    /// Reads what a claim needs at one moment. Keys and inputs are those of the failing run.
    fn read(&mut self, claim: Term, moment: Moment) -> Option<()> {
        for (term, symbol) in self
            .model
            .atoms([claim])
            .into_iter()
            .filter(|(_, symbol)| symbol.moment == moment)
        {
            let keys: Vec<U256> = term
                .node()
                .children()
                .into_iter()
                .map(|key| Some(to_word(&self.reading.value(key)?)))
                .collect::<Option<_>>()?;
            let address = |index: usize| account(Address::from_word(keys[index].into()));
            let value = match symbol.atom {
                Atom::Cell(field) => self.cell(field, &keys),
                Atom::Linked(link, field) => {
                    let (owner, slot) = self.reading.linked_slot(link, field, &keys)?;
                    stored(
                        &account(owner),
                        slot,
                        &self.model.links[link].fields[field.0],
                    )
                }
                Atom::Total(total) => self.sum(total, &keys)?,
                Atom::View(view) => {
                    let words: Vec<DynSolValue> = keys.iter().map(|&key| key.into()).collect();
                    self.lines.push(format!(
                        "if (!send(bob, 0, message({}, {}))) return;",
                        quoted(&self.model[view].signature),
                        encoded(&words)
                    ));
                    "result".into()
                }
                Atom::Returned => "result".into(),
                Atom::Tokens => format!(
                    "int256(StandIn(payable({})).balanceOf({}))",
                    address(0),
                    address(1)
                ),
                Atom::Ether => "int256(target.balance)".into(),
                Atom::Now => "int256(time)".into(),
                _ => self.literal(&self.reading.value(term)?),
            };
            let suffix = if symbol.atom.is_state() {
                ["Before", "After", "AtTheEnd"][usize::from(moment)]
            } else {
                "Value"
            };
            let name = self
                .scope
                .fresh(&(self.model.name_of(&symbol.atom) + suffix));
            let remark = label(self.reading, term)
                .filter(|_| !keys.is_empty())
                .map(|label| format!(" // {label}"))
                .unwrap_or_default();
            // A result must be kept before any view overwrites it.
            let position = if symbol.atom == Atom::Returned {
                self.lines.iter().rposition(|line| line.is_empty())? + 2
            } else {
                self.lines.len()
            };
            self.lines
                .insert(position, format!("{name} = {value};{remark}"));
            self.declarations.push(format!("int256 {name};"));
            self.variables.insert(term, name);
        }
        Some(())
    }
}

pub(super) fn test(property: &Property, incident: &Incident) -> Option<String> {
    let (reading, model) = (&incident.found.reading, incident.found.reading.lab.model);
    let (variables, declarations, lines) = Default::default();
    let mut test = Test {
        model,
        reading,
        scope: Scope::default(),
        variables,
        declarations,
        lines,
    };
    let mut clause = property.clauses[incident.found.clause].clone();
    if property.is_invariant() && !reading.transitions.is_empty() {
        clause = clause.map(|term| model.after(term));
    }
    let start = Start::new(reading.lab, incident.deployment);
    test.lines.extend(start.lines);
    incident
        .transitions
        .iter()
        .rev()
        .skip(1)
        .rev()
        .for_each(|transition| test.step(&transition.step, false));
    test.read(clause.term(), 0)?;
    for (index, transition) in reading.transitions.iter().enumerate() {
        test.lines.push(String::new());
        match (&property.form, transition.step.call()) {
            (
                Form::Call {
                    then: Some(sequel), ..
                },
                Some(call),
            ) => test.paired_call(call, sequel, index == 0)?,
            _ => test.step(&transition.step, !property.is_invariant()),
        }
        test.read(clause.term(), index as Moment + 1)?;
    }
    test.lines.push(format!(
        "require(\n            {},\n            {}\n        );",
        test.clause(&clause)?,
        quoted(&property.meaning)
    ));

    let accounts = USERS.iter().map(|(user, _)| *user).chain(STAND_INS);
    let constants =
        accounts.map(|address| format!("address constant {} = {address};", account(address)));
    let fields = [
        ("IMPORTS", start.imports.join("\n")),
        ("TARGET", reading.lab.address.to_string()),
        ("NAME", names::capitalised(&property.name)),
        (
            "STAND_INS",
            world::SOURCE.split_once("\n\n")?.1.trim_end().into(),
        ),
        (
            "DECLARATIONS",
            constants
                .chain(test.declarations)
                .collect::<Vec<_>>()
                .join("\n    "),
        ),
        (
            "NUMBERS",
            format!(
                "uint256 constant TOKENS = 2 ** {TOKEN_BITS};\n    uint256 constant ETHER = 2 ** {ETHER_BITS};\n    uint256 time = {START_TIME};"
            ),
        ),
        (
            "STEPS",
            test.lines
                .join("\n        ")
                .replace(&account(reading.lab.address), "target")
                .replace("\n        \n", "\n\n"),
        ),
    ];
    // One pass, so that a field's text is never taken for a placeholder.
    let filled = TEMPLATE.split('%').map(|part| {
        fields
            .iter()
            .find(|(name, _)| *name == part)
            .map_or(part, |(_, text)| text)
    });
    Some(filled.collect())
}
