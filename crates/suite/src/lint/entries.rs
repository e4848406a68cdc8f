//! Lints of the `methods` block.

use proviso_cvl::ast::{MethodEntry, Policy, Summary};
use proviso_project::ast::{Function, Mutability, Node};

use super::{Lint, Subject};

impl<'a> Subject<'a> {
    pub(super) fn entry_lints(self) -> Vec<Lint> {
        let mut lints = Vec::new();
        for (method, span) in &self.spec.envfree {
            lints.extend(self.conduct(method).environment.map(|read| {
                let message = format!("`{}` reads {read}, so it is not envfree", method.name);
                let help = "remove the entry, and pass an `env`";
                Lint::new("not-envfree", *span, message, help)
            }));
        }
        for entry in &self.program.methods {
            let (name, span) = (&entry.pattern.method, entry.span);
            if !entry.envfree && !entry.optional && entry.summary.is_none() {
                let message = format!("the entry for `{name}` has no effect");
                let help = "remove it: a method needs no entry to be called with an `env`";
                lints.push(Lint::new("idle-entry", span, message, help));
            }
            if is_effectless(entry) && self.has_effects(entry) {
                let message = format!("the summary drops the effects of `{name}`");
                let help = "summarise it with a CVL function that models them, or not at all";
                lints.push(Lint::new("lost-effects", span, message, help));
            }
            if entry.policy == Some(Policy::Delete) {
                let message = format!("`DELETE` takes `{name}` out of every rule and invariant");
                let help = "filter it where it must be left out, so that the report can say so";
                lints.push(Lint::new("deleted-method", span, message, help));
            }
        }
        lints
    }

    /// Whether a function in the sources that the entry may stand for can change state.
    pub fn has_effects(self, entry: &MethodEntry) -> bool {
        let main = self.scene.contracts()[0].name();
        let owner = match entry.pattern.method.contract.as_deref() {
            None | Some("currentContract") => main,
            Some(name) => self.program.aliases.get(name).map_or(name, |it| &it.0),
        };
        let (name, params) = (&entry.pattern.method.name, &entry.pattern.params);
        let matches = |function: &Function| {
            (name == "_" || function.name == name)
                && params
                    .as_ref()
                    .is_none_or(|it| it.len() == function.parameters.len())
                && !matches!(function.mutability, Mutability::View | Mutability::Pure)
        };
        let asts = self.builds.iter().map(|build| build.ast());
        let free = asts.clone().flat_map(|ast| ast.units());
        let free = free.flat_map(|unit| unit.members("FunctionDefinition"));
        let contracts = asts.flat_map(|ast| ast.contracts());
        let mut functions = contracts
            .filter(|contract| owner == "_" || contract.name() == owner)
            .flat_map(Node::functions)
            .chain(free.filter_map(Node::function));
        entry.unresolved || functions.any(|function| matches(&function))
    }
}

fn is_effectless(entry: &MethodEntry) -> bool {
    let mut summary = entry.summary.as_ref();
    while let Some(Summary::Dispatch { default, .. }) = summary {
        summary = default.as_deref();
    }
    matches!(
        summary,
        Some(Summary::Nondet | Summary::Constant | Summary::PerCalleeConstant | Summary::Always(_))
    )
}
