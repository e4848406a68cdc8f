//! The small changes that can be made at one node of a syntax tree.

use std::ops::Range;

use proviso_project::ast::Node;

pub struct Edit {
    pub kind: &'static str,
    pub range: Range<usize>,
    pub text: String,
}

/// Each operator, and those that replace it.
const ARITHMETIC: [(&str, &[&str]); 11] = [
    ("+", &["-", "*"]),
    ("-", &["+", "/"]),
    ("*", &["/", "+"]),
    ("/", &["*", "%"]),
    ("%", &["/", "*"]),
    ("**", &["*"]),
    ("&", &["|"]),
    ("|", &["&"]),
    ("^", &["|"]),
    ("<<", &[">>"]),
    (">>", &["<<"]),
];
const COMPARISONS: [(&str, &[&str]); 6] = [
    ("<", &["<="]),
    ("<=", &["<"]),
    (">", &[">="]),
    (">=", &[">"]),
    ("==", &["!="]),
    ("!=", &["=="]),
];
const LOGIC: [(&str, &[&str]); 2] = [("&&", &["||"]), ("||", &["&&"])];
const ORDERED: [&str; 10] = ["-", "/", "%", "**", "<<", ">>", "<", "<=", ">", ">="];

fn replacements(
    table: &[(&str, &'static [&'static str])],
    operator: &str,
) -> &'static [&'static str] {
    let entry = table.iter().find(|(own, _)| *own == operator);
    entry.map_or(&[], |(_, others)| others)
}

fn replace(node: Node, kind: &'static str, text: impl Into<String>) -> Edit {
    Edit {
        kind,
        range: node.span().range(),
        text: text.into(),
    }
}

/// Some may not compile.
pub fn edits(node: Node) -> Vec<Edit> {
    let mut edits = match node.kind() {
        "BinaryOperation" => binary(node),
        "UnaryOperation" => unary(node),
        "Assignment" => assignment(node),
        "IfStatement" | "Conditional" => constant(node.child("condition"), "if-condition"),
        "FunctionCall" if is_require(node) => {
            constant(node.child("arguments"), "require-condition")
        }
        "FunctionCall" => swapped_arguments(node),
        "ExpressionStatement" => deletion(node),
        "ModifierInvocation" => modifier(node),
        "MemberAccess" => delegation(node),
        _ => None,
    }
    .unwrap_or_default();
    edits.retain(|edit| node.source().text.get(edit.range.clone()) != Some(&edit.text));
    edits
}

fn is_require(call: Node) -> bool {
    call.child("expression")
        .is_some_and(|callee| callee.type_identifier().starts_with("t_function_require"))
}

/// An operand, fit to stand beside any operator.
fn enclosed(operand: Node) -> String {
    match operand.kind() {
        "BinaryOperation" | "Conditional" | "Assignment" => format!("({})", operand.text()),
        _ => operand.text().into(),
    }
}

fn binary(node: Node) -> Option<Vec<Edit>> {
    let operator = node.string("operator");
    let left = enclosed(node.child("leftExpression")?);
    let right = enclosed(node.child("rightExpression")?);
    let mut edits = Vec::new();
    for (kind, table) in [
        ("arithmetic", &ARITHMETIC[..]),
        ("comparison", &COMPARISONS),
        ("logic", &LOGIC),
    ] {
        // The new operator may bind less tightly than the one around it.
        let is_inner = kind != "comparison" && node.parent()?.is("BinaryOperation");
        edits.extend(
            replacements(table, operator)
                .iter()
                .map(|other| match is_inner {
                    true => replace(node, kind, format!("({left} {other} {right})")),
                    false => replace(node, kind, format!("{left} {other} {right}")),
                }),
        );
    }
    if ORDERED.contains(&operator) {
        let swapped = format!("{right} {operator} {left}");
        edits.push(replace(node, "swap-operands", swapped));
    }
    Some(edits)
}

fn unary(node: Node) -> Option<Vec<Edit>> {
    let operand = node.child("subExpression")?.text();
    let other = match node.string("operator") {
        "++" => "--",
        "--" => "++",
        "!" | "-" | "~" => "",
        _ => return None,
    };
    let text = match node.flag("prefix") {
        true => format!("{other}{operand}"),
        false => format!("{operand}{other}"),
    };
    Some(vec![replace(node, "unary", text)])
}

fn assignment(node: Node) -> Option<Vec<Edit>> {
    let (target, value) = (node.child("leftHandSide")?, node.child("rightHandSide")?);
    let constants: &[&str] = match target.type_identifier() {
        "t_bool" => &["true", "false"],
        "t_address" => &["address(0)"],
        "t_address_payable" => &["payable(address(0))"],
        other if other.starts_with("t_uint") => &["0", "1"],
        other if other.starts_with("t_int") => &["0", "1", "-1"],
        _ => &[],
    };
    let mut edits = Vec::from_iter(constants.iter().map(|it| replace(value, "assignment", *it)));
    let operator = node.string("operator").strip_suffix('=')?;
    if let Some(opposite) = replacements(&ARITHMETIC, operator).first() {
        edits.extend([opposite, ""].map(|other| {
            let text = format!("{} {other}= {}", target.text(), value.text());
            replace(node, "assignment", text)
        }));
    }
    Some(edits)
}

fn constant(condition: Option<Node>, kind: &'static str) -> Option<Vec<Edit>> {
    let condition = condition?;
    Some(
        ["true", "false"]
            .map(|value| replace(condition, kind, value))
            .into(),
    )
}

fn swapped_arguments(call: Node) -> Option<Vec<Edit>> {
    // CVL cannot see events or the data of a revert.
    if matches!(call.parent()?.kind(), "EmitStatement" | "RevertStatement") {
        return None;
    }
    let arguments = Vec::from_iter(call.list("arguments"));
    let swapped = |pair: &[Node]| {
        let (first, second) = (pair[0].span(), pair[1].span());
        let between = call.source().text.get(first.end..second.start)?;
        (pair[0].type_identifier() == pair[1].type_identifier()).then(|| Edit {
            kind: "swap-arguments",
            range: first.start..second.end,
            text: [pair[1].text(), between, pair[0].text()].concat(),
        })
    };
    Some(arguments.windows(2).filter_map(swapped).collect())
}

/// A `require` is left out, since making its condition true is the same mutant.
fn deletion(statement: Node) -> Option<Vec<Edit>> {
    let expression = statement.child("expression")?;
    let is_check = expression.is("FunctionCall") && is_require(expression);
    (!is_check).then(|| vec![replace(expression, "delete-statement", "assert(true)")])
}

/// The arguments of a base's constructor are written as a modifier too.
fn modifier(node: Node) -> Option<Vec<Edit>> {
    let definition = node.child("modifierName")?.declaration()?;
    definition
        .is("ModifierDefinition")
        .then(|| vec![replace(node, "delete-modifier", "")])
}

fn delegation(node: Node) -> Option<Vec<Edit>> {
    let target = node.child("expression")?.text();
    (node
        .type_identifier()
        .starts_with("t_function_baredelegatecall"))
    .then(|| vec![replace(node, "delegatecall", format!("{target}.call"))])
}
