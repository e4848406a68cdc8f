//! Lints: CVL that is valid, yet proves less than it seems to or is needlessly hard.

mod conduct;
mod entries;
mod properties;

use std::sync::Arc;

use proviso_cvl::typed::{Spec, StmtKind};
use proviso_cvl::{Diagnostic, Method, Program, Scene, Span};
use proviso_project::Build;

pub use conduct::Conduct;

#[derive(Clone, Debug)]
pub struct Lint {
    /// The kind, such as `stale-last-reverted`.
    pub name: &'static str,
    /// Whether it is about cost or coverage, and not about what a proof means.
    pub is_advice: bool,
    pub diagnostic: Diagnostic,
}

impl Lint {
    fn new(name: &'static str, span: Span, message: impl AsRef<str>, help: &str) -> Self {
        let message = format!("{} [{name}]", message.as_ref());
        Self {
            name,
            is_advice: false,
            diagnostic: Diagnostic::new(span, message).help(help),
        }
    }

    fn advice(self) -> Self {
        Self {
            is_advice: true,
            ..self
        }
    }
}

/// A checked spec and the code that it is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program,
    pub spec: &'a Spec,
    pub scene: &'a dyn Scene,
    pub builds: &'a [Arc<Build>],
}

impl Subject<'_> {
    /// In the order of the source.
    pub fn lints(self) -> Vec<Lint> {
        let mut lints = [self.entry_lints(), self.property_lints()].concat();
        lints.extend(self.coverage());
        let place = |lint: &Lint| {
            let span = lint.diagnostic.span;
            (span.file, span.start, lint.name)
        };
        lints.sort_by_key(place);
        lints.dedup_by_key(|lint| place(lint));
        lints
    }

    pub fn conduct(self, method: &Method) -> Conduct {
        let contract = &self.scene.contracts()[method.contract].contract;
        conduct::conduct(self.builds, contract, method)
    }

    fn coverage(self) -> Option<Lint> {
        let (spec, start) = (self.spec, Span::default());
        let rules = || spec.rules.iter().filter(|rule| rule.builtin.is_none());
        if !rules().any(|it| it.about.checked) && !spec.invariants.iter().any(|it| it.about.checked)
        {
            let help = "state a property; a library needs a harness with external wrappers first";
            let message = "the spec has no rule or invariant of its own, so it only compiles";
            return Some(Lint::new("empty-spec", start, message, help));
        }
        let main = self.scene.contracts().first()?;
        let mut methods = main.methods.iter();
        let mutates = methods.any(|it| !it.is_read_only() && !it.is_fallback());
        let covered = rules().any(|rule| {
            let parts = spec.reached(rule.parts());
            let mut after = parts.iter().skip_while(|part| !part.calls_a_mutator());
            after.any(|part| matches!(part.stmt(), Some(StmtKind::Assert(..))))
        });
        let message = format!("no rule says what a call does to {}", main.name());
        let help = "read the state, call a method that changes it, and assert how the two differ";
        (mutates && !covered).then(|| Lint::new("no-before-after", start, message, help).advice())
    }
}
