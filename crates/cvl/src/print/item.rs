//! Declarations.

use std::fmt::{self, Display, Formatter, from_fn};
use std::mem::discriminant;

use super::{around, braced, commas, quoted, word_if};
use crate::ast::*;
use crate::lex::{self, spelling};

impl Display for Spec {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut previous: Option<(&Item, bool)> = None;
        for item in &self.items {
            let text = item.to_string();
            let short = !text.contains('\n');
            // One-line declarations of a kind stand together.
            let apart = previous.is_some_and(|(last, last_short)| {
                !(short && last_short && discriminant(&last.kind) == discriminant(&item.kind))
            });
            writeln!(f, "{}{text}", word_if(apart, "\n"))?;
            previous = Some((item, short));
        }
        Ok(())
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        // A lone carriage return ends a comment too, so it must not let the rest out as code.
        for line in self.doc.lines().flat_map(|line| line.split('\r')) {
            writeln!(f, "///{}{line}", word_if(!line.is_empty(), " "))?;
        }
        match &self.kind {
            ItemKind::Import(path) => write!(f, "import {};", quoted(path)),
            ItemKind::Using { contract, alias } => write!(f, "using {contract} as {alias};"),
            ItemKind::Methods(entries) => write!(f, "methods {}", braced(entries)),
            ItemKind::Rule(rule) => rule.fmt(f),
            ItemKind::Invariant(invariant) => invariant.fmt(f),
            ItemKind::Function(function) => function.fmt(f),
            ItemKind::Definition(definition) => definition.fmt(f),
            ItemKind::Ghost(ghost) => ghost.fmt(f),
            ItemKind::Hook(hook) => hook.fmt(f),
            ItemKind::Sort(name) => write!(f, "sort {name};"),
            ItemKind::Use(used) => {
                let kind = match used.kind {
                    UseKind::Rule => "rule",
                    UseKind::Invariant => "invariant",
                    UseKind::Builtin => "builtin rule",
                };
                write!(
                    f,
                    "use {kind} {}{}",
                    used.name,
                    filtered(" ", &used.filters)
                )?;
                match (used.preserved.is_empty(), used.filters.is_empty()) {
                    (false, _) => write!(f, " {}", braced(&used.preserved)),
                    (true, bare) => f.write_str(word_if(bare, ";")),
                }
            }
        }
    }
}

fn filtered(before: &str, filters: &[Filter]) -> impl Display {
    from_fn(move |f| match filters {
        [] => Ok(()),
        _ => write!(f, "{before}filtered {{ {} }}", commas(filters)),
    })
}

impl Display for Filter {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} -> {}", self.method, self.condition)
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "rule {}({}){}{}{} {}",
            self.name,
            commas(&self.params),
            filtered(" ", &self.filters),
            around(
                " description ",
                &self.description.as_deref().map(quoted),
                ""
            ),
            around(
                " good_description ",
                &self.good_description.as_deref().map(quoted),
                ""
            ),
            braced(&self.body),
        )
    }
}

impl Display for Invariant {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}invariant {}({})",
            word_if(self.strong, "strong "),
            self.name,
            commas(&self.params)
        )?;
        write!(
            f,
            "\n    {}{}",
            self.condition,
            filtered("\n    ", &self.filters)
        )?;
        match self.preserved.as_slice() {
            [] => f.write_str(word_if(self.filters.is_empty(), ";")),
            blocks => write!(f, "\n{}", braced(blocks)),
        }
    }
}

impl Display for Preserved {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("preserved")?;
        match &self.target {
            PreservedTarget::Generic => Ok(()),
            PreservedTarget::Method { method, params } => {
                write!(f, " {method}({})", commas(params))
            }
            PreservedTarget::Fallback => f.write_str(" fallback()"),
            PreservedTarget::Constructor => f.write_str(" constructor()"),
            PreservedTarget::TransactionBoundary => f.write_str(" onTransactionBoundary"),
        }?;
        write!(
            f,
            "{} {}",
            around(" with (", &self.env, ")"),
            braced(&self.body)
        )
    }
}

/// One element bare, or any other number in parentheses.
fn tuple<T: Display>(elements: &[T]) -> impl Display {
    from_fn(move |f| match elements {
        [only] => only.fmt(f),
        _ => write!(f, "({})", commas(elements)),
    })
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}function {}({})",
            word_if(self.overrides, "override "),
            self.name,
            commas(&self.params)
        )?;
        let returns = (!self.returns.is_empty()).then(|| tuple(&self.returns));
        write!(
            f,
            "{} {}",
            around(" returns ", &returns, ""),
            braced(&self.body)
        )
    }
}

impl Display for Definition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}definition {}({})",
            word_if(self.overrides, "override "),
            self.name,
            commas(&self.params)
        )?;
        write!(f, " returns {} = {};", self.returns, self.body)
    }
}

impl Display for Ghost {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}ghost ", word_if(self.persistent, "persistent "))?;
        match &self.params {
            Some(params) => write!(f, "{}({}) returns {}", self.name, commas(params), self.ty),
            None => write!(f, "{} {}", self.ty, self.name),
        }?;
        if self.axioms.is_empty() {
            f.write_str(";")
        } else {
            write!(f, " {}", braced(&self.axioms))
        }
    }
}

impl Display for Axiom {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}axiom {};",
            word_if(self.initial, "init_state "),
            self.condition
        )
    }
}

impl Display for Hook {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "hook {} {}", self.pattern, braced(&self.body))
    }
}

impl Display for HookPattern {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let space = |transient: &bool| if *transient { 'T' } else { 'S' };
        match self {
            HookPattern::Load {
                transient,
                value,
                path,
            } => write!(f, "{}load {value} {}", space(transient), steps(path)),
            HookPattern::Store {
                transient,
                path,
                value,
                old,
            } => {
                write!(
                    f,
                    "{}store {} {value}{}",
                    space(transient),
                    steps(path),
                    around(" (", old, ")")
                )
            }
            HookPattern::Opcode {
                name,
                params,
                result,
            } => {
                let params = (!params.is_empty()).then(|| commas(params));
                write!(
                    f,
                    "{name}{}{}",
                    around("(", &params, ")"),
                    around(" ", result, "")
                )
            }
        }
    }
}

fn steps(path: &[PathStep]) -> impl Display {
    from_fn(move |f| {
        path.iter().enumerate().try_for_each(|(index, step)| {
            let dot = word_if(index > 0, ".");
            match step {
                PathStep::Name(name) => write!(f, "{dot}{name}"),
                PathStep::Slot(slot) => write!(f, "{dot}(slot {slot})"),
                PathStep::Offset(bytes) => write!(f, "{dot}(offset {bytes})"),
                PathStep::Key(key) => write!(f, "[KEY {key}]"),
                PathStep::Index(index) => write!(f, "[INDEX {index}]"),
            }
        })
    })
}

impl Display for MethodPattern {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.method,
            around("(", &self.params.as_deref().map(commas), ")")
        )
    }
}

impl Display for MethodEntry {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.unresolved {
            write!(f, "unresolved external in {}", self.pattern)?;
        } else {
            write!(
                f,
                "function {} {}{}{}{}{}",
                self.pattern,
                if self.internal {
                    "internal"
                } else {
                    "external"
                },
                around(
                    " returns (",
                    &(!self.returns.is_empty()).then(|| commas(&self.returns)),
                    ")"
                ),
                word_if(self.envfree, " envfree"),
                word_if(self.optional, " optional"),
                around(" with (", &self.env, ")"),
            )?;
        }
        let policy = self.policy.map(|policy| spelling(&lex::POLICIES, &policy));
        write!(
            f,
            "{}{};",
            around(" => ", &self.summary, ""),
            around(" ", &policy, "")
        )
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Summary::Always(value) => write!(f, "ALWAYS({value})"),
            Summary::Dispatcher {
                optimistic,
                use_fallback: false,
            } => write!(f, "DISPATCHER({optimistic})"),
            Summary::Dispatcher { optimistic, .. } => {
                write!(f, "DISPATCHER(optimistic={optimistic}, use_fallback=true)")
            }
            Summary::Dispatch {
                optimistic,
                use_fallback,
                targets,
                default,
            } => {
                f.write_str("DISPATCH")?;
                if *optimistic || *use_fallback {
                    write!(f, "(optimistic={optimistic}, use_fallback={use_fallback})")?;
                }
                write!(
                    f,
                    " [{}]{}",
                    commas(targets),
                    around(" default ", default, "")
                )
            }
            Summary::Expr { value, expect } => match expect.as_deref() {
                None => value.fmt(f),
                Some([]) => write!(f, "{value} expect void"),
                Some(types) => write!(f, "{value} expect ({})", commas(types)),
            },
            plain => f.write_str(spelling(&lex::PLAIN_SUMMARIES, plain)),
        }
    }
}
