//! Ghosts and hooks that let a spec speak of sums over a mapping.
//!
//! Each ghost is a fixed function of storage. The hooks keep it so, and `require` only that it was
//! so already, which rules out no real execution.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::model::{FieldId, Model, Sort, Summand, Total};
use crate::names::{self, Scope};

const IN_STEP: &str = "\"the ghost follows storage\"";

pub struct Ghosts<'a> {
    model: &'a Model<'a>,
    totals: BTreeSet<Total>,
    names: BTreeMap<(FieldId, Summand), String>,
}

#[derive(Default)]
struct Hooks {
    load: Vec<String>,
    before_store: Vec<String>,
    store: Vec<String>,
}

/// The counters that the code steps without an overflow check.
pub fn unchecked_counters(model: &Model) -> Vec<FieldId> {
    let unchecked = |&field: &FieldId| model.stores_to(field).any(|store| store.wraps);
    let counters = model
        .field_ids()
        .filter(|&field| model[field].sort == Sort::Uint(256) && model.is_counter(field));
    counters.filter(unchecked).collect()
}

impl<'a> Ghosts<'a> {
    pub fn new(model: &'a Model<'a>, totals: BTreeSet<Total>, scope: &mut Scope) -> Self {
        let mut names = BTreeMap::new();
        for total in &totals {
            let mut needed = vec![(total.field, total.kind)];
            if let Summand::ValueWhere(flag, _) = total.kind {
                needed.extend([(total.field, Summand::Value), (flag, Summand::Value)]);
            }
            for (field, kind) in needed {
                let suffix = match kind {
                    Summand::Value => "Mirror".into(),
                    Summand::ValueWhere(flag, setting) => {
                        format!(
                            "Where{}Is{setting}",
                            names::capitalised(&names::joined(model[flag].members().last()))
                        )
                    }
                    Summand::Occurrence => "Match".into(),
                };
                names
                    .entry((field, kind))
                    .or_insert_with(|| scope.fresh(&(model[field].identifier() + &suffix)));
            }
        }
        Self {
            model,
            totals,
            names,
        }
    }

    /// The sorts of a total's arguments.
    pub fn argument_sorts(model: &Model, total: Total) -> Vec<Sort> {
        let mut sorts = Self::key_sorts(model, total.field, total.kind);
        sorts.remove(Self::summed(total));
        sorts
    }

    fn key_sorts(model: &Model, field: FieldId, kind: Summand) -> Vec<Sort> {
        let counted = (kind == Summand::Occurrence).then_some(&model[field].sort);
        counted
            .into_iter()
            .chain(model[field].keys())
            .cloned()
            .collect()
    }

    fn summed(total: Total) -> usize {
        total.over + usize::from(total.kind == Summand::Occurrence)
    }

    pub fn sum(&self, total: Total, mut arguments: Vec<String>) -> Option<String> {
        let field = &self.model[total.field];
        let operator = if matches!(field.sort, Sort::Int(_)) {
            "sum"
        } else {
            "usum"
        };
        arguments.insert(Self::summed(total), "each".into());
        let (sort, name) = (
            field.keys().nth(total.over)?.cvl(),
            self.names.get(&(total.field, total.kind))?,
        );
        Some(format!(
            "({operator} {sort} each. {name}[{}])",
            arguments.join("][")
        ))
    }

    pub fn write(&self, out: &mut String, modifier: &str) -> std::fmt::Result {
        for (&(field, kind), name) in &self.names {
            self.declare(out, modifier, field, kind, name)?;
        }
        let mut hooks: BTreeMap<FieldId, Hooks> = BTreeMap::new();
        for field in unchecked_counters(self.model) {
            let bound =
                "require value < max_uint256, \"a counter stepped by one never gets this far\";";
            hooks.entry(field).or_default().load.push(bound.into());
        }
        // Copies come first, since the other ghosts are computed from them.
        for copies in [true, false] {
            for (&(field, kind), name) in self
                .names
                .iter()
                .filter(|((_, kind), _)| (*kind == Summand::Value) == copies)
            {
                self.follow(&mut hooks, field, kind, name);
            }
        }
        for (field, hooks) in hooks {
            let field = &self.model[field];
            let keys = field
                .keys()
                .enumerate()
                .map(|(index, sort)| format!("KEY {} key{index}", sort.cvl()));
            let (place, sort) = (field.spelled(keys), field.sort.cvl());
            if !hooks.load.is_empty() {
                writeln!(
                    out,
                    "hook Sload {sort} value currentContract.{place} {{\n    {}\n}}\n",
                    hooks.load.join("\n    ")
                )?;
            }
            if !hooks.store.is_empty() {
                let body = [hooks.before_store, hooks.store].concat().join("\n    ");
                writeln!(
                    out,
                    "hook Sstore currentContract.{place} {sort} value ({sort} previous) {{\n    {body}\n}}\n"
                )?;
            }
        }
        Ok(())
    }

    fn declare(
        &self,
        out: &mut String,
        modifier: &str,
        field: FieldId,
        kind: Summand,
        name: &str,
    ) -> std::fmt::Result {
        let sorts = Self::key_sorts(self.model, field, kind);
        let value = match &self.model[field].sort {
            sort if sort.is_number() && kind != Summand::Occurrence => sort.cvl(),
            _ => "uint8".into(),
        };
        let ty = sorts.iter().rev().fold(value, |value, key| {
            format!("mapping({} => {value})", key.cvl())
        });
        let every = |sorts: &[Sort]| -> (String, Vec<String>) {
            sorts
                .iter()
                .enumerate()
                .map(|(index, sort)| {
                    (
                        format!("forall {} key{index}. ", sort.cvl()),
                        format!("key{index}"),
                    )
                })
                .unzip()
        };
        let (binders, keys) = every(&sorts);
        writeln!(
            out,
            "{modifier}ghost {ty} {name} {{\n    init_state axiom {binders}{name}[{}] == 0;",
            keys.join("][")
        )?;
        for &total in self
            .totals
            .iter()
            .filter(|total| (total.field, total.kind) == (field, kind))
        {
            let (binders, keys) = every(&Self::argument_sorts(self.model, total));
            writeln!(
                out,
                "    init_state axiom {binders}{} == 0;",
                self.sum(total, keys).unwrap_or_default()
            )?;
        }
        writeln!(out, "}}\n")
    }

    fn follow(
        &self,
        hooks: &mut BTreeMap<FieldId, Hooks>,
        field: FieldId,
        kind: Summand,
        name: &str,
    ) {
        let row: String = (0..self.model[field].arity())
            .map(|index| format!("[key{index}]"))
            .collect();
        match kind {
            Summand::Value => {
                let number = |variable: &str| match self.model[field].sort {
                    Sort::Bool => format!("({variable} ? 1 : 0)"),
                    Sort::Enum(..) => format!("assert_uint8({variable})"),
                    _ => variable.into(),
                };
                let hooks = hooks.entry(field).or_default();
                hooks.load.push(format!(
                    "require {name}{row} == {}, {IN_STEP};",
                    number("value")
                ));
                hooks.before_store.push(format!(
                    "require {name}{row} == {}, {IN_STEP};",
                    number("previous")
                ));
                hooks
                    .store
                    .push(format!("{name}{row} = {};", number("value")));
            }
            Summand::ValueWhere(flag, setting) => {
                let copy = |field| &self.names[&(field, Summand::Value)];
                let value = format!(
                    "({}{row} == {setting} ? {}{row} : 0)",
                    copy(flag),
                    copy(field)
                );
                let in_step = format!("require {name}{row} == {value}, {IN_STEP};");
                for source in [field, flag] {
                    let hooks = hooks.entry(source).or_default();
                    hooks.load.push(in_step.clone());
                    hooks.before_store.push(in_step.clone());
                    hooks.store.push(format!("{name}{row} = {value};"));
                }
            }
            Summand::Occurrence => {
                let hooks = hooks.entry(field).or_default();
                hooks.load.push(format!(
                    "require value == 0 || {name}[value]{row} == 1, {IN_STEP};"
                ));
                hooks.store.extend([
                    format!("require previous == 0 || {name}[previous]{row} == 1, {IN_STEP};"),
                    format!("{name}[previous]{row} = 0;"),
                    format!("require {name}[value]{row} == 0, {IN_STEP};"),
                    format!("{name}[value]{row} = value == 0 ? 0 : 1;"),
                ]);
            }
        }
    }
}
