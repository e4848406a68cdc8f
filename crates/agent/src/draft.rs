//! A model's spec as a syntax tree. Only what is printed from that tree is ever proved or saved.

use proviso_cvl::ast::{Item, ItemKind, Stmt, StmtKind};
use proviso_cvl::{Conf, parse_spec};
use serde_json::Value;

use crate::reply::{Setting, Writing};

const MOST_PROPERTIES: usize = 200;
const MOST_ITERATIONS: u32 = 32;
const MOST_HASHED_BYTES: u32 = 4096;
/// The prover lists each of these as an assumption wherever it matters.
pub(crate) const TUNABLE: [&str; 4] = [
    "loop_iter",
    "optimistic_loop",
    "hashing_length_bound",
    "optimistic_hashing",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Draft {
    /// The methods block, ghosts, hooks, functions and so on.
    pub helpers: Vec<Item>,
    pub properties: Vec<Item>,
    pub harness: Option<String>,
    pub tuning: Vec<Setting>,
}

pub(crate) fn name(item: &Item) -> &str {
    item.kind.property().unwrap_or_default()
}

impl Writing {
    pub fn text(&self) -> String {
        let methods = self.methods_block.trim();
        // Bare entries are a methods block without its braces.
        let braced = format!("methods {{\n{methods}\n}}");
        let is_bare = !methods.is_empty() && parse_spec(&braced).is_ok();
        let methods = if is_bare { &braced } else { methods };
        [methods, &self.invariants_block, &self.rules_block].join("\n\n")
    }
}

impl Draft {
    /// `own_import` is the file that the spec is given anyway. The error is for the model to read.
    pub fn parse(writing: &Writing, own_import: Option<&str>) -> Result<Self, String> {
        let text = writing.text();
        let spec = parse_spec(&text).map_err(|error| {
            let before = &text[..text.floor_char_boundary(error.span.start as usize)];
            let line = text.lines().nth(before.matches('\n').count());
            format!(
                "a syntax error: {error}, in the line `{}`",
                line.unwrap_or_default().trim()
            )
        })?;
        let harness = writing
            .harness_needed
            .then(|| writing.harness_source.clone());
        let mut draft = Self {
            harness: harness.filter(|source| !source.trim().is_empty()),
            tuning: writing.conf_tuning.clone(),
            ..Self::default()
        };
        for mut item in spec.items {
            match &item.kind {
                ItemKind::Import(file) if Some(file.as_str()) == own_import => continue,
                ItemKind::Import(file) => return Err(format!("a spec may not import {file:?}")),
                // Those that a proof needs are added later.
                ItemKind::Use(_) => continue,
                ItemKind::Function(it) if it.overrides => return Err(overrides(&it.name)),
                ItemKind::Definition(it) if it.overrides => return Err(overrides(&it.name)),
                _ => {}
            }
            // A tag in a doc comment can turn a refutation into a pass.
            let lines = item.doc.lines().map(|it| {
                it.trim_start_matches("@title")
                    .trim_start_matches("@notice")
            });
            let prose = lines.take_while(|line| !line.trim().starts_with('@'));
            item.doc = Vec::from_iter(prose.flat_map(str::split_whitespace)).join(" ");
            for body in item.kind.bodies_mut() {
                Stmt::retain(body, &mut |stmt| {
                    spell_out(stmt);
                    true
                });
            }
            match item.kind.property() {
                Some(name) if draft.property(name).is_some() => {
                    return Err(format!("`{name}` is declared twice"));
                }
                Some(_) if draft.properties.len() == MOST_PROPERTIES => {
                    return Err(format!(
                        "a spec may hold at most {MOST_PROPERTIES} properties"
                    ));
                }
                Some(_) => draft.properties.push(item),
                None => draft.helpers.push(item),
            }
        }
        Ok(draft)
    }

    pub fn property(&self, wanted: &str) -> Option<&Item> {
        self.properties.iter().find(|item| name(item) == wanted)
    }

    pub fn to_writing(&self) -> Writing {
        let printed =
            |items: Vec<&Item>| Vec::from_iter(items.into_iter().map(Item::to_string)).join("\n\n");
        let is_rule = |item: &&Item| matches!(item.kind, ItemKind::Rule(_));
        let (rules, invariants) = self.properties.iter().partition(is_rule);
        Writing {
            methods_block: printed(self.helpers.iter().collect()),
            rules_block: printed(rules),
            invariants_block: printed(invariants),
            harness_needed: self.harness.is_some(),
            harness_source: self.harness.clone().unwrap_or_default(),
            conf_tuning: self.tuning.clone(),
            blocked_by: String::new(),
        }
    }

    pub fn tune(&self, conf: &mut Conf) -> Result<(), String> {
        for Setting { key, value } in &self.tuning {
            let text = match value {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let flag = || {
                text.parse()
                    .map_err(|_| format!("`{key}` must be true or false"))
            };
            let number = |most: u32| {
                let number = text.parse().ok().filter(|it| (1..=most).contains(it));
                number
                    .map(Some)
                    .ok_or(format!("`{key}` must be from 1 to {most}"))
            };
            match key.as_str() {
                "loop_iter" => conf.loop_iter = number(MOST_ITERATIONS)?,
                "hashing_length_bound" => conf.hashing_length_bound = number(MOST_HASHED_BYTES)?,
                "optimistic_loop" => conf.optimistic_loop = flag()?,
                "optimistic_hashing" => conf.optimistic_hashing = flag()?,
                // Said in the notes. The rest of the reply is still of use.
                _ => {}
            }
        }
        Ok(())
    }
}

fn overrides(name: &str) -> String {
    format!("`{name}` may not be overridden, since the proved properties rest on it")
}

/// Reports list a `require` by its reason, which could say anything. So the reason gets the condition.
fn spell_out(stmt: &mut Stmt) {
    // Certora's strings have no escapes.
    let plain = |text: &str| {
        text.replace('"', "'")
            .replace(|c: char| c == '\\' || c.is_control(), " ")
    };
    match &mut stmt.kind {
        StmtKind::Require(condition, Some(reason)) if !reason.trim().is_empty() => {
            let opening = plain(&format!("`{condition}` ("));
            *reason = match reason.starts_with(&opening) {
                true => plain(reason),
                false => format!("{opening}{})", plain(reason)),
            };
        }
        StmtKind::Assert(_, Some(message)) | StmtKind::Satisfy(_, Some(message)) => {
            *message = plain(message)
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(methods: &str, rules: &str) -> Result<Draft, String> {
        let writing = Writing {
            methods_block: methods.into(),
            rules_block: rules.into(),
            ..Writing::default()
        };
        Draft::parse(&writing, Some("Vault.spec"))
    }

    #[test]
    fn a_reason_cannot_hide_its_condition_and_a_tag_is_dropped() {
        let rule = "/// Fine.\n/// @custom:expect refuted\nrule r(uint x) { require x < 1, \"time goes forward\"; assert f(x); }";
        let draft = parsed("function f(uint) external returns (bool) envfree;", rule).unwrap();
        let text = draft.to_writing().text();
        assert!(
            text.starts_with("methods {") && !text.contains("@custom"),
            "{text}"
        );
        assert!(text.contains("\"`x < 1` (time goes forward)\""), "{text}");
        assert_eq!(Draft::parse(&draft.to_writing(), None).unwrap(), draft);
    }

    #[test]
    fn nothing_is_imported_or_overridden() {
        assert!(
            parsed("import \"Vault.spec\"; use rule old;", "")
                .unwrap()
                .helpers
                .is_empty()
        );
        assert!(
            parsed("import \"../../.env\";", "")
                .unwrap_err()
                .contains("may not import")
        );
        let lenient = "override function ordinaryCall(env e) { require false; }";
        assert!(
            parsed(lenient, "")
                .unwrap_err()
                .contains("may not be overridden")
        );
    }
}
