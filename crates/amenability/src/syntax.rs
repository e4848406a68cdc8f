//! Questions about single nodes that several signals ask.

use alloy_primitives::U256;
use proviso_project::ast::Node;

const BIT_OPERATORS: [&str; 6] = ["&", "|", "^", "~", "<<", ">>"];
const PRODUCT_OPERATORS: [&str; 4] = ["*", "/", "%", "**"];
/// How far one constant is followed to another.
const MAX_ALIASES: usize = 32;

pub(crate) fn is_loop(node: Node) -> bool {
    matches!(
        node.kind(),
        "ForStatement" | "WhileStatement" | "DoWhileStatement" | "YulForLoop"
    )
}

/// The operator of an operation, or the `*` of `*=`.
pub(crate) fn operator(node: Node<'_>) -> &str {
    match node.kind() {
        "Assignment" => node.string("operator").trim_end_matches('='),
        "BinaryOperation" | "UnaryOperation" => node.string("operator"),
        _ => "",
    }
}

pub(crate) fn is_bit_operation(node: Node) -> bool {
    BIT_OPERATORS.contains(&operator(node))
}

/// A Solidity `*`, `/`, `%` or `**` with no constant operand.
pub(crate) fn is_nonlinear(node: Node) -> bool {
    PRODUCT_OPERATORS.contains(&operator(node)) && !node.children().any(is_constant)
}

/// Whether the compiler knows the value of a Solidity or Yul expression.
pub(crate) fn is_constant(node: Node) -> bool {
    let is_fixed_length = || {
        let ty = node
            .child("expression")
            .map(Node::type_identifier)
            .unwrap_or_default();
        let is_fixed_array = ty.starts_with("t_array")
            && ty
                .rsplit('$')
                .next()
                .is_some_and(|end| !end.starts_with("dyn"));
        let is_fixed_bytes = ty
            .strip_prefix("t_bytes")
            .is_some_and(|size| size.parse::<u8>().is_ok());
        node.string("memberName") == "length" && (is_fixed_array || is_fixed_bytes)
    };
    match node.kind() {
        "Literal" | "YulLiteral" => true,
        _ if node.flag("isPure") => true,
        "Identifier" | "YulIdentifier" => {
            declaration(node).is_some_and(|variable| variable.flag("constant"))
        }
        "MemberAccess" => {
            is_fixed_length() || declaration(node).is_some_and(|variable| variable.flag("constant"))
        }
        "BinaryOperation" | "TupleExpression" => node.children().all(is_constant),
        "YulFunctionCall" => {
            let is_arithmetic = matches!(
                yul_callee(node),
                Some("add" | "sub" | "mul" | "div" | "exp" | "shl" | "shr" | "not")
            );
            is_arithmetic && node.list("arguments").all(is_constant)
        }
        _ => false,
    }
}

/// The value of a Yul number, or of a Solidity constant that assembly names.
pub(crate) fn yul_number(node: Node) -> Option<U256> {
    if node.is("YulLiteral") {
        return node
            .string("value")
            .parse()
            .ok()
            .filter(|_| node.string("kind") == "number");
    }
    let mut value = node;
    for _ in 0..MAX_ALIASES {
        if let Some(digits) = value.type_string().strip_prefix("int_const ") {
            return digits.parse().ok();
        }
        value = declaration(value)
            .filter(|variable| variable.flag("constant"))?
            .child("value")?;
    }
    None
}

/// The Solidity declaration that a name refers to, also from assembly.
fn declaration(node: Node<'_>) -> Option<Node<'_>> {
    if !node.is("YulIdentifier") {
        return node.declaration();
    }
    let position = format!("{}:", node.span().start);
    let references = node
        .enclosing("InlineAssembly")?
        .value("externalReferences")
        .as_array()?;
    let reference = references.iter().find(|it| {
        it["src"]
            .as_str()
            .is_some_and(|src| src.starts_with(&position))
    })?;
    node.ast().node(reference["declaration"].as_i64()?)
}

pub(crate) fn yul_callee(node: Node<'_>) -> Option<&str> {
    node.child("functionName").map(Node::name)
}

pub(crate) fn calls_yul(node: Node, names: &[&str]) -> bool {
    node.is("YulFunctionCall") && yul_callee(node).is_some_and(|name| names.contains(&name))
}

/// The Yul function or `let` that gives `name` its meaning at `node`.
pub(crate) fn yul_declaration<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    let scopes = node
        .ancestors()
        .take_while(|scope| !scope.is("InlineAssembly"));
    let mut statements =
        scopes.flat_map(|scope| scope.child("pre").unwrap_or(scope).list("statements"));
    statements.find(|statement| {
        statement.name() == name
            || statement
                .list("variables")
                .any(|variable| variable.name() == name)
    })
}

/// The `let` and the assignments that give a value to the variable that `identifier` names.
pub(crate) fn yul_definitions(identifier: Node<'_>) -> Vec<Node<'_>> {
    let name = identifier.name();
    let scope = match yul_declaration(identifier, name).and_then(Node::parent) {
        // What a loop's first block declares is in scope throughout the loop.
        Some(block) => block
            .parent()
            .filter(|parent| parent.child("pre") == Some(block))
            .or(Some(block)),
        None => identifier
            .enclosing("YulFunctionDefinition")
            .or_else(|| identifier.enclosing("InlineAssembly")),
    };
    let sets_it = |node: &Node| {
        node.list("variables")
            .chain(node.list("variableNames"))
            .any(|variable| variable.name() == name)
    };
    scope
        .into_iter()
        .flat_map(Node::descendants)
        .filter(sets_it)
        .collect()
}

/// `call`, `staticcall`, `delegatecall` or `callcode`, if `node` is that member of an address.
pub(crate) fn low_level_call(node: Node<'_>) -> Option<&str> {
    let is_builtin =
        node.is("MemberAccess") && node.type_identifier().starts_with("t_function_bare");
    Some(node.string("memberName")).filter(|_| is_builtin)
}
