//! Functions that mix bit operations with nonlinear arithmetic. Solvers are good at one at a time.

use proviso_project::ast::Node;
use serde_json::{Map, json};

use super::{Measure, falling};
use crate::subject::Subject;
use crate::syntax::{calls_yul, is_bit_operation, is_constant, is_nonlinear};
use crate::{Evidence, Rules, Severity};

const YUL_BITS: [&str; 8] = ["and", "or", "xor", "not", "shl", "shr", "sar", "byte"];
const YUL_PRODUCTS: [&str; 6] = ["mul", "div", "sdiv", "mod", "smod", "exp"];
const ENOUGH_OF_EACH: usize = 3;

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let mut per_function = Map::new();
    let mut evidence = Vec::new();
    for function in &subject.functions {
        let bits = function.count(|node| is_bit_operation(node) || calls_yul(node, &YUL_BITS));
        let products = function.count(is_product);
        if bits.min(products) >= ENOUGH_OF_EACH {
            let detail = format!("mixes {bits} bit operations with {products} nonlinear ones");
            let item = Evidence::at(function.node, Severity::High, detail);
            // Overloads share a name.
            let mut key = item.function.clone();
            if per_function.contains_key(&key) {
                key = format!("{key} ({}:{})", item.file, item.line);
            }
            per_function.insert(key, json!({"bit_ops": bits, "nonlinear_ops": products}));
            evidence.push(item);
        }
    }
    Measure {
        score: falling(evidence.len(), 12, 0.3),
        raw: json!({"flagged_functions": evidence.len(), "per_function": per_function}),
        evidence,
    }
}

fn is_product(node: Node) -> bool {
    let is_modular_builtin = || {
        let ty = node.type_identifier();
        ty.starts_with("t_function_mulmod") || ty.starts_with("t_function_addmod")
    };
    is_nonlinear(node)
        || (node.is("Identifier") && is_modular_builtin())
        || calls_yul(node, &["mulmod"])
        || (calls_yul(node, &YUL_PRODUCTS) && !node.list("arguments").any(is_constant))
}
