//! Loops whose trip count is not known, and which a prover can only unroll so far.

use std::iter;

use proviso_project::ast::Node;
use serde_json::json;

use super::{Measure, falling};
use crate::subject::Subject;
use crate::syntax::{calls_yul, is_constant, is_loop, operator, yul_definitions};
use crate::{Evidence, Rules, Severity};

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let loops = || subject.nodes().filter(|(_, node)| is_loop(*node));
    let mut over_storage = 0;
    let mut evidence = Vec::new();
    for (function, node) in loops() {
        let condition = node.child("condition");
        if condition.is_some_and(|condition| bounds(condition, node, function.node)) {
            continue;
        }
        let lengths = condition
            .into_iter()
            .flat_map(Node::descendants)
            .filter(|part| part.string("memberName") == "length");
        let arrays: Vec<_> = lengths
            .filter(|length| !is_constant(*length))
            .filter_map(|length| length.child("expression"))
            .collect();
        let is_stored = |array: &Node| {
            array.type_string().ends_with(" storage ref")
                || array.type_string().ends_with(" storage pointer")
        };
        let (severity, detail) = if arrays.iter().any(is_stored) {
            over_storage += 1;
            (Severity::Medium, "loops over an array in storage")
        } else if !arrays.is_empty() {
            (Severity::Medium, "loops over an array of unknown length")
        } else {
            (Severity::Low, "loops an unknown number of times")
        };
        evidence.push(Evidence::at(node, severity, detail));
    }
    Measure {
        score: falling(evidence.len(), 60, 0.4),
        raw: json!({
            "dynamic_loops": evidence.len(),
            "storage_length_bounded": over_storage,
            "yul_for_loops": loops().filter(|(_, node)| node.is("YulForLoop")).count(),
        }),
        evidence,
    }
}

/// Whether `condition` ends the loop after a fixed number of rounds at most.
fn bounds(condition: Node, repeat: Node, function: Node) -> bool {
    let compares_counter = |sides: Vec<Node>, is_counter: &dyn Fn(Node) -> bool| match sides[..] {
        [left, right] => {
            (is_counter(left) && is_constant(right)) || (is_constant(left) && is_counter(right))
        }
        _ => false,
    };
    let mut parts = condition
        .children()
        .map(|part| bounds(part, repeat, function));
    match operator(condition) {
        "&&" => parts.any(|is_bound| is_bound),
        "||" => parts.all(|is_bound| is_bound),
        "<" | "<=" | ">" | ">=" | "!=" => {
            compares_counter(condition.children().collect(), &|name| {
                is_counter(name, repeat, function)
            })
        }
        _ if condition.is("TupleExpression") => parts.all(|is_bound| is_bound),
        _ if calls_yul(condition, &["lt", "gt", "slt", "sgt"]) => {
            compares_counter(condition.list("arguments").collect(), &|name| {
                is_yul_counter(name, repeat)
            })
        }
        // `do { ... } while (false)`
        _ => condition.is("Literal") && condition.string("value") == "false",
    }
}

/// A local that only ever takes constants or constant steps, and is stepped in every round.
fn is_counter(name: Node, repeat: Node, function: Node) -> bool {
    let name = name
        .child("subExpression")
        .filter(|_| matches!(operator(name), "++" | "--"))
        .unwrap_or(name);
    let Some(variable) = name.declaration().filter(|_| name.is("Identifier")) else {
        return false;
    };
    let starts_constant = variable.parent().is_some_and(|statement| {
        statement.is("VariableDeclarationStatement")
            && statement.child("initialValue").is_none_or(is_constant)
    });
    let is_it = |node: Node| node.is("Identifier") && node.declaration() == Some(variable);
    let is_fixed = |value: Node| {
        is_constant(value)
            || (value.is("BinaryOperation")
                && value
                    .children()
                    .all(|side| is_it(side) || is_constant(side)))
    };
    let uses = function.descendants().filter(|node| is_it(*node));
    let writes: Vec<_> = uses.filter_map(writer).collect();
    starts_constant
        && writes
            .iter()
            .all(|write| write.child("rightHandSide").is_none_or(is_fixed))
        && writes.iter().any(|write| runs_every_round(*write, repeat))
}

/// The assignment, increment or decrement that `name` is the target of.
fn writer(name: Node<'_>) -> Option<Node<'_>> {
    let target = iter::once(name)
        .chain(
            name.ancestors()
                .take_while(|node| node.is("TupleExpression")),
        )
        .last()?;
    target.parent().filter(|parent| {
        parent.child("leftHandSide") == Some(target) || matches!(operator(*parent), "++" | "--")
    })
}

fn runs_every_round(step: Node, repeat: Node) -> bool {
    let is_unconditional = |node: &Node| {
        matches!(
            node.kind(),
            "Block" | "UncheckedBlock" | "ExpressionStatement" | "BinaryOperation" | "YulBlock"
        ) && ["initializationExpression", "pre"]
            .iter()
            .all(|once| repeat.child(once) != Some(*node))
    };
    step.ancestors().find(|node| !is_unconditional(node)) == Some(repeat)
}

fn is_yul_counter(name: Node, repeat: Node) -> bool {
    let definitions = yul_definitions(name);
    let is_step = |value: Node| {
        calls_yul(value, &["add", "sub"])
            && value
                .list("arguments")
                .all(|side| side.name() == name.name() || is_constant(side))
    };
    definitions
        .first()
        .is_some_and(|first| first.is("YulVariableDeclaration"))
        && definitions
            .iter()
            .filter_map(|definition| definition.child("value"))
            .all(|value| is_constant(value) || is_step(value))
        && definitions
            .iter()
            .any(|definition| runs_every_round(*definition, repeat))
}
