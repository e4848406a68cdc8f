//! Splitting properties into units of one property and one method.

use std::sync::Arc;

use alloy_json_abi::StateMutability;
use proviso_cvl::ast::Policy;
use proviso_cvl::typed::{About, BuiltinRule, CallKind, Expr, Frame, Invariant, Rule, Slot};
use proviso_cvl::{Method, matches_pattern};
use proviso_evm::opcode;
use proviso_project::ContractKind;
use proviso_verdict::{CONSTRUCTOR, RESET_TRANSIENT};
use proviso_work::KeyBuilder;

use crate::{Error, Suite, run, unknown_name};

/// The most units that one rule with several method variables may have.
const MAX_COMBINATIONS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Unit {
    pub property: String,
    /// As in a result: `Contract.signature`, `<constructor>` and so on.
    pub method: Option<String>,
    /// Whether the selection left out other methods of this property.
    pub partial: bool,
    pub(crate) task: Task,
}

impl Unit {
    pub(crate) fn hash_into(&self, key: KeyBuilder) -> KeyBuilder {
        key.part(&self.property)
            .part(self.method.as_deref().unwrap_or_default())
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Task {
    /// With a method for each of its method variables.
    Rule(usize, Vec<Arc<Method>>),
    Invariant(usize, Step),
    /// A parametric rule that no method passes the filters of.
    Empty(usize),
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Constructor,
    Method(Arc<Method>),
    ResetTransient,
    /// Asserts the invariant in any state. If that succeeds, it says nothing about the contract.
    Unassumed,
}

/// Which units to check. An empty list leaves the choice to the conf.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Names, in which `*` stands for anything.
    pub rules: Vec<String>,
    /// `name`, `name(types)`, or either after `Contract.` or `_.`.
    pub methods: Vec<String>,
}

fn or_else<'a>(given: &'a [String], configured: &'a [String]) -> &'a [String] {
    if given.is_empty() { configured } else { given }
}

impl Suite {
    /// The units in the order of the spec.
    pub fn units(&self, selection: &Selection) -> Result<Vec<Unit>, Error> {
        let conf = &self.scene.conf;
        let (rules, methods) = (
            or_else(&selection.rules, &conf.rule),
            or_else(&selection.methods, &conf.method),
        );
        self.check_names(rules, methods)?;
        let listed = |patterns: &[String], about: &About| {
            patterns
                .iter()
                .any(|pattern| matches_pattern(pattern, &about.name))
        };
        let wanted = |about: &About| {
            let excluded = selection.rules.is_empty() && listed(&conf.exclude_rule, about);
            about.checked && !excluded && (rules.is_empty() || listed(rules, about))
        };
        let mut units = Vec::new();
        let mut add = |tasks: Vec<Task>, about: &About| {
            let kept: Vec<&Task> = tasks
                .iter()
                .filter(|task| self.is_selected(task, methods))
                .collect();
            let partial = kept.len() < tasks.len();
            let unit = |task: &Task| Unit {
                property: about.name.clone(),
                method: self.method_label(task),
                partial,
                task: task.clone(),
            };
            units.extend(kept.into_iter().map(unit));
        };
        for (index, invariant) in self
            .spec
            .invariants
            .iter()
            .enumerate()
            .filter(|(_, invariant)| wanted(&invariant.about))
        {
            add(
                self.steps(invariant)?
                    .into_iter()
                    .map(|step| Task::Invariant(index, step))
                    .collect(),
                &invariant.about,
            );
        }
        for (index, rule) in self
            .spec
            .rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| wanted(&rule.about))
        {
            let tasks: Vec<Task> = self
                .instances(rule)?
                .into_iter()
                .map(|methods| Task::Rule(index, methods))
                .collect();
            add(
                if tasks.is_empty() && rule.builtin.is_none() {
                    vec![Task::Empty(index)]
                } else {
                    tasks
                },
                &rule.about,
            );
        }
        units.sort_by_key(|unit| (self.about(unit).span.file, self.about(unit).span.start));
        Ok(units)
    }

    /// The names of the rules and invariants that the suite checks.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        let all = self
            .spec
            .invariants
            .iter()
            .map(|invariant| &invariant.about)
            .chain(self.spec.rules.iter().map(|rule| &rule.about));
        all.filter(|about| about.checked)
            .map(|about| about.name.as_str())
    }

    fn check_names(&self, rules: &[String], methods: &[String]) -> Result<(), Error> {
        if let Some(pattern) = rules
            .iter()
            .find(|pattern| !self.properties().any(|name| matches_pattern(pattern, name)))
        {
            return Err(unknown_name(
                format!("no rule or invariant matches `{pattern}`"),
                pattern,
                self.properties(),
            ));
        }
        if let Some(pattern) = methods.iter().find(|pattern| {
            !self
                .scene
                .methods()
                .any(|method| self.names_method(pattern, method))
        }) {
            let known = self
                .scene
                .methods()
                .flat_map(|method| [method.signature.as_str(), &method.name]);
            return Err(unknown_name(
                format!("no method matches `{pattern}`"),
                pattern,
                known,
            ));
        }
        self.scene
            .conf
            .parametric_contracts
            .iter()
            .try_for_each(|name| self.scene.index_of(name, "parametric_contracts").map(drop))
    }

    pub(crate) fn about(&self, unit: &Unit) -> &About {
        match unit.task {
            Task::Rule(index, _) | Task::Empty(index) => &self.spec.rules[index].about,
            Task::Invariant(index, _) => &self.spec.invariants[index].about,
        }
    }

    fn method_label(&self, task: &Task) -> Option<String> {
        match task {
            Task::Rule(_, methods) if !methods.is_empty() => Some(
                methods
                    .iter()
                    .map(|method| self.scene.label(method))
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            Task::Invariant(_, Step::Method(method)) => Some(self.scene.label(method)),
            Task::Invariant(_, Step::Constructor) => Some(CONSTRUCTOR.into()),
            Task::Invariant(_, Step::ResetTransient) => Some(RESET_TRANSIENT.into()),
            _ => None,
        }
    }

    fn names_method(&self, pattern: &str, method: &Method) -> bool {
        let pattern = pattern.replace(' ', "");
        let (contract, name) = pattern
            .split_once('.')
            .unwrap_or((&self.scene.conf.contract, &pattern));
        (contract == "_" || contract == self.scene.deployed[method.contract].name())
            && (name == method.signature || name == method.name)
    }

    fn is_selected(&self, task: &Task, patterns: &[String]) -> bool {
        let selected = |method: &Arc<Method>| {
            let listed = |patterns: &[String]| {
                patterns
                    .iter()
                    .any(|pattern| self.names_method(pattern, method))
            };
            (patterns.is_empty() || listed(patterns)) && !listed(&self.scene.conf.exclude_method)
        };
        match task {
            Task::Rule(_, methods) => methods.iter().all(selected),
            Task::Invariant(_, Step::Method(method)) => selected(method),
            Task::Invariant(..) => patterns.is_empty(),
            Task::Empty(_) => true,
        }
    }

    /// The methods that a method variable ranges over.
    fn parametric_methods(&self, only: Option<usize>) -> Vec<Arc<Method>> {
        let scene = &self.scene;
        let in_scope = |method: &&Arc<Method>| {
            let owner = &scene.deployed[method.contract];
            let named = &scene.conf.parametric_contracts;
            let by_default = method.contract == 0
                || (owner.contract.kind != ContractKind::Library
                    && !scene.is_extension(method.contract));
            let chosen = if named.is_empty() {
                by_default
            } else {
                named.iter().any(|name| name == owner.name())
            };
            let exists =
                !method.is_fallback() || owner.has_fallback() || scene.conf.include_empty_fallback;
            only.map_or(chosen, |only| only == method.contract)
                && exists
                && !self.is_deleted(method)
        };
        scene.methods().filter(in_scope).cloned().collect()
    }

    pub(crate) fn is_deleted(&self, method: &Method) -> bool {
        self.spec.summaries.iter().any(|entry| {
            (entry.kind, entry.policy) == (CallKind::External, Policy::Delete)
                && entry
                    .contract
                    .as_ref()
                    .is_none_or(|name| name == self.scene.deployed[method.contract].name())
                && entry
                    .method
                    .as_ref()
                    .is_none_or(|deleted| deleted.selector == method.selector)
        })
    }

    fn filtered(
        &self,
        methods: Vec<Arc<Method>>,
        frame: &Frame,
        slot: Slot,
        filter: Option<&Expr>,
    ) -> Result<Vec<Arc<Method>>, Error> {
        let Some(filter) = filter else {
            return Ok(methods);
        };
        run::apply_filter(self, methods, frame, slot, filter).ok_or_else(|| {
            let problem =
                proviso_cvl::Diagnostic::new(filter.span, "a filter may depend only on the method");
            self.sources.render(&problem).into()
        })
    }

    fn instances(&self, rule: &Rule) -> Result<Vec<Vec<Arc<Method>>>, Error> {
        let mut instances = vec![Vec::new()];
        for variable in &rule.methods {
            let mut methods = self.parametric_methods(variable.contract);
            methods.retain(|method| match rule.builtin {
                Some(BuiltinRule::HasDelegateCalls) => method.contract == 0,
                Some(BuiltinRule::ViewReentrancy) => method.contract == 0 && !method.is_read_only(),
                Some(BuiltinRule::MsgValueInLoop) => method.mutability == StateMutability::Payable,
                _ => true,
            });
            let methods = self.filtered(
                methods,
                &rule.frame,
                variable.slot,
                variable.filter.as_ref(),
            )?;
            if instances.len() * methods.len() > MAX_COMBINATIONS {
                return Err(Error::Setup(format!(
                    "{} has over {MAX_COMBINATIONS} combinations of methods",
                    rule.about.name
                )));
            }
            let extend = |earlier: &Vec<Arc<Method>>| {
                methods
                    .iter()
                    .map(|method| [earlier, std::slice::from_ref(method)].concat())
                    .collect::<Vec<_>>()
            };
            instances = instances.iter().flat_map(extend).collect();
        }
        Ok(instances)
    }

    /// The methods that could break an invariant, and those of them that its filter keeps.
    pub(crate) fn invariant_methods(
        &self,
        invariant: &Invariant,
    ) -> Result<[Vec<Arc<Method>>; 2], Error> {
        let mut methods = self.parametric_methods(None);
        // An extension is reached by a delegate call, which nothing keeps from writing.
        methods.retain(|method| {
            !method.is_read_only()
                || self
                    .scene
                    .extension(method.contract, method.selector)
                    .is_some()
        });
        let (slot, filter) = invariant
            .filter
            .as_ref()
            .map(|(slot, filter)| (*slot, filter))
            .unzip();
        let kept = self.filtered(methods.clone(), &invariant.frame, slot.unwrap_or(0), filter)?;
        Ok([methods, kept])
    }

    fn steps(&self, invariant: &Invariant) -> Result<Vec<Step>, Error> {
        let [_, methods] = self.invariant_methods(invariant)?;
        let reads_transient = self
            .scene
            .programs
            .iter()
            .any(|program| has_opcode(&program.contract.runtime.bytes, opcode::TLOAD));
        let reset = reads_transient.then_some(Step::ResetTransient);
        Ok([Step::Constructor]
            .into_iter()
            .chain(methods.into_iter().map(Step::Method))
            .chain(reset)
            .collect())
    }
}

/// Data after the code may pass for an instruction, which costs only a needless check.
fn has_opcode(code: &[u8], wanted: u8) -> bool {
    let pushed = |byte: u8| {
        if (opcode::PUSH1..=opcode::PUSH32).contains(&byte) {
            usize::from(byte - opcode::PUSH0)
        } else {
            0
        }
    };
    let positions = std::iter::successors(Some(0), |at| Some(at + 1 + pushed(*code.get(*at)?)));
    positions
        .filter_map(|at| code.get(at))
        .any(|byte| *byte == wanted)
}
