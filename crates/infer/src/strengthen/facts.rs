//! What an invariant of ours lets another spec assume. That spec has none of our ghosts, so of a sum it
//! gets only what follows for one entry and for two.

use proviso_cvl::Program;
use proviso_cvl::ast::{
    BinaryOp, Binder, Expr, ExprKind, HookPattern, Invariant, Param, PathStep, StmtKind, Type,
};

#[derive(Clone)]
pub struct Fact {
    pub name: String,
    /// The invariant that states it, or that it follows from.
    pub source: String,
    /// The name of the block in which it holds, if it reads the clock.
    pub env: Option<String>,
    /// It holds for all values of these. Each is a type and a name.
    pub parameters: Vec<String>,
    pub condition: String,
    /// If it follows from a sum, the declarations that prove so.
    pub proof: Vec<String>,
}

impl Fact {
    /// As an invariant that can be required without choosing any keys.
    pub fn closed(&self) -> String {
        let env = self
            .env
            .as_ref()
            .map_or(String::new(), |env| format!("env {env}"));
        let binders: String = self
            .parameters
            .iter()
            .map(|it| format!("forall {it}. "))
            .collect();
        format!(
            "invariant {}({env}) {binders}({});\n",
            self.name, self.condition
        )
    }
}

fn declared(parameter: &Param) -> String {
    format!("{} {}", parameter.ty, parameter.name)
}

fn has_sum(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| found |= matches!(part.kind, ExprKind::Bind(..)));
    found
}

fn addends(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Add, left, right) => [addends(left), addends(right)].concat(),
        _ => vec![expr],
    }
}

/// `name[a][b]` as the name and its keys.
fn indexed(expr: &Expr) -> Option<(&str, Vec<String>)> {
    let ExprKind::Index(table, key) = &expr.kind else {
        return Some((expr.as_name()?, Vec::new()));
    };
    let (name, mut keys) = indexed(table)?;
    keys.push(key.to_string());
    Some((name, keys))
}

/// The facts of an invariant in a spec that inference wrote.
pub fn facts(program: &Program, invariant: &Invariant) -> Vec<Fact> {
    let (envs, keys): (Vec<_>, Vec<_>) = invariant
        .params
        .iter()
        .partition(|it| it.ty == Type::named("env"));
    let whole = Fact {
        name: invariant.name.clone(),
        source: invariant.name.clone(),
        env: envs.first().map(|env| env.name.clone()),
        parameters: keys.into_iter().map(declared).collect(),
        condition: invariant.condition.to_string(),
        proof: Vec::new(),
    };
    let (smaller, larger) = match &invariant.condition.kind {
        _ if !has_sum(&invariant.condition) => return vec![whole],
        ExprKind::Binary(BinaryOp::Le | BinaryOp::Lt | BinaryOp::Eq, left, right)
            if !has_sum(right) =>
        {
            (left, right)
        }
        ExprKind::Binary(BinaryOp::Ge | BinaryOp::Gt | BinaryOp::Eq, left, right)
            if !has_sum(left) =>
        {
            (right, left)
        }
        _ => return Vec::new(),
    };
    let (sums, rest): (Vec<_>, Vec<_>) = addends(smaller).into_iter().partition(|it| has_sum(it));
    let rest: String = rest.iter().map(|addend| format!(" + ({addend})")).collect();
    let bound = format!("{rest} <= {larger}");
    let mut facts = Vec::new();
    for (number, sum) in sums.into_iter().enumerate() {
        // The other sums can be left out only if none is negative.
        let ExprKind::Bind(Binder::UnsignedSum, variables, entry) = &sum.kind else {
            return Vec::new();
        };
        let (Some((ghost, keys)), [each]) = (indexed(entry), &variables[..]) else {
            continue;
        };
        let Some(mirror) = Mirror::of(program, ghost) else {
            continue;
        };
        let keys_at = |entry: &str| -> Vec<String> {
            let key = |key: &String| {
                if *key == each.name {
                    entry.into()
                } else {
                    key.clone()
                }
            };
            keys.iter().map(key).collect()
        };
        for (suffix, given, entries) in [
            ("OneEntry", "", &["first"][..]),
            ("TwoEntries", "first != second => ", &["first", "second"]),
        ] {
            let mut fact = whole.clone();
            let number = if number == 0 {
                String::new()
            } else {
                number.to_string()
            };
            fact.name += &format!("{suffix}{number}");
            let parts = Vec::from_iter(entries.iter().map(|it| mirror.storage(&keys_at(it))));
            fact.condition = format!("{given}{}{bound}", parts.join(" + "));
            fact.parameters
                .extend(entries.iter().map(|it| format!("{} {it}", each.ty)));
            let required = entries.iter().map(|it| (mirror.name(), keys_at(it)));
            fact.proof = vec![
                mirror.invariant(invariant.strong),
                corollary(&fact, invariant, required),
            ];
            facts.push(fact);
        }
    }
    facts
}

/// A rule with no call in it, so what it asserts holds wherever the invariants do.
fn corollary(
    fact: &Fact,
    source: &Invariant,
    others: impl Iterator<Item = (String, Vec<String>)>,
) -> String {
    let own = source.params.iter().map(|it| it.name.clone()).collect();
    let required = [(source.name.clone(), own)].into_iter().chain(others);
    let lines: String = required
        .map(|(name, keys)| format!("    requireInvariant {name}({});\n", keys.join(", ")))
        .collect();
    let env = fact.env.iter().map(|env| format!("env {env}"));
    let parameters = Vec::from_iter(env.chain(fact.parameters.clone())).join(", ");
    format!(
        "/// What `{}` says of single entries.\nrule {}({parameters}) {{\n{lines}    assert {};\n}}\n",
        source.name, fact.name, fact.condition
    )
}

/// A ghost that a hook keeps equal to a mapping.
struct Mirror<'a> {
    ghost: &'a str,
    path: &'a [PathStep],
}

impl<'a> Mirror<'a> {
    fn of(program: &'a Program, ghost: &'a str) -> Option<Self> {
        program.hooks.iter().find_map(|(hook, _)| {
            let HookPattern::Store { path, value, .. } = &hook.pattern else {
                return None;
            };
            let copies = |kind: &StmtKind| {
                matches!(kind, StmtKind::Assign(targets, new) if new.as_name() == Some(&value.name)
                    && indexed(&targets[0]).is_some_and(|(name, _)| name == ghost))
            };
            (hook.body.iter().any(|stmt| copies(&stmt.kind))).then_some(Self { ghost, path })
        })
    }

    fn name(&self) -> String {
        format!("{}FollowsStorage", self.ghost)
    }

    fn storage(&self, keys: &[String]) -> String {
        let mut keys = keys.iter();
        let step = |step: &PathStep| match step {
            PathStep::Name(name) => format!(".{name}"),
            _ => format!("[{}]", keys.next().map_or("", String::as_str)),
        };
        self.path.iter().map(step).collect::<String>().split_off(1)
    }

    fn invariant(&self, is_strong: bool) -> String {
        let keys = self.path.iter().filter_map(|step| match step {
            PathStep::Key(key) => Some((declared(key), key.name.clone())),
            _ => None,
        });
        let (parameters, keys): (Vec<_>, Vec<_>) = keys.unzip();
        format!(
            "/// The ghost is a copy of the mapping.\n{}invariant {}({})\n    {}[{}] == {};\n",
            if is_strong { "strong " } else { "" },
            self.name(),
            parameters.join(", "),
            self.ghost,
            keys.join("]["),
            self.storage(&keys)
        )
    }
}
