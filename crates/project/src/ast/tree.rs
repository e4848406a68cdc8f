//! The nodes of one source, flattened in source order.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::{NodeId, Span};

pub(super) struct Tree {
    /// Each node is followed by its descendants.
    pub nodes: Vec<Entry>,
    by_id: HashMap<NodeId, usize>,
}

pub(super) struct Entry {
    /// Yul nodes have none, and get -1.
    pub id: NodeId,
    pub kind: Box<str>,
    pub span: Span,
    pub parent: Option<usize>,
    /// One past its last descendant.
    pub end: usize,
    pub fields: Vec<(String, Field)>,
}

pub(super) enum Field {
    /// One node, or a list with gaps such as the left side of `(, b) = f()`.
    Nodes(Vec<Option<usize>>),
    Plain(Value),
}

impl Tree {
    pub fn parse(json: &[u8]) -> serde_json::Result<Tree> {
        // solc bounds the depth, but above what an ordinary stack holds.
        proviso_work::on_large_stack(|| {
            let mut reader = serde_json::Deserializer::from_slice(json);
            reader.disable_recursion_limit();
            let root = Value::deserialize(&mut reader)?;
            let mut tree = Tree {
                nodes: Vec::new(),
                by_id: HashMap::new(),
            };
            tree.add(root, None);
            Ok(tree)
        })
    }

    pub fn index_of(&self, id: NodeId) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    fn add(&mut self, node: Value, parent: Option<usize>) -> usize {
        let index = self.nodes.len();
        let id = node["id"].as_i64();
        self.by_id.extend(id.map(|id| (id, index)));
        self.nodes.push(Entry {
            id: id.unwrap_or(-1),
            kind: node["nodeType"].as_str().unwrap_or_default().into(),
            span: span_of(&node),
            parent,
            end: index + 1,
            fields: Vec::new(),
        });
        let Value::Object(object) = node else {
            return index;
        };

        let mut fields = Vec::new();
        let mut children = Vec::new();
        for (key, value) in object {
            let items = match value {
                Value::Array(items) if items.iter().any(is_node) => items,
                node if is_node(&node) => vec![node],
                _ if matches!(&*key, "id" | "nodeType" | "src" | "nativeSrc") => continue,
                plain => {
                    fields.push((key, Field::Plain(plain)));
                    continue;
                }
            };
            let field = fields.len();
            fields.push((key, Field::Nodes(vec![None; items.len()])));
            let present = items
                .into_iter()
                .enumerate()
                .filter(|(_, item)| is_node(item));
            children.extend(present.map(|(position, item)| (field, position, item)));
        }
        children.sort_by_cached_key(|(_, _, child)| span_of(child).start);
        for (field, position, child) in children {
            let child = self.add(child, Some(index));
            if let Field::Nodes(slots) = &mut fields[field].1 {
                slots[position] = Some(child);
            }
        }
        self.nodes[index].fields = fields;
        self.nodes[index].end = self.nodes.len();
        index
    }
}

fn is_node(value: &Value) -> bool {
    value["nodeType"].is_string()
}

fn span_of(node: &Value) -> Span {
    let parse = || {
        let mut fields = node["src"].as_str()?.split(':');
        Span::from_fields(fields.next()?, fields.next()?, fields.next()?)
    };
    parse().unwrap_or_default()
}
