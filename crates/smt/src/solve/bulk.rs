//! Byte copies can make a few comparisons far larger than the rest of a query. A proof seldom needs
//! those, so it is first tried with their truth left open.

use rustc_hash::{FxHashMap, FxHashSet};

use super::simplify::Query;
use crate::{Interval, Node, Term};

/// In terms.
const BULKY: usize = 1000;

/// The query with a flag for each bulky comparison, if that takes away most of it.
pub(super) fn slimmed(query: &Query) -> Option<Query> {
    if size(query) < 2 * BULKY {
        return None;
    }
    let (mut pending, mut seen, mut open) = (
        query.assertions(),
        FxHashSet::default(),
        FxHashMap::default(),
    );
    while let Some(condition) = pending.pop() {
        match &*condition.node() {
            _ if !seen.insert(condition) => {}
            node @ (Node::Not(_) | Node::And(_) | Node::Ite(..)) => pending.extend(node.children()),
            _ if !condition.has_size(BULKY) => {}
            _ => {
                let flag = Term::variable(
                    format!("truth of comparison {}", condition.id()),
                    Interval::unsigned(1),
                );
                open.insert(condition, flag.equals(Term::from(1)));
            }
        }
    }
    Some(query.replacing(open)).filter(|slim| 2 * size(slim) < size(query))
}

fn size(query: &Query) -> usize {
    Term::cone(query.assertions()).len()
}
