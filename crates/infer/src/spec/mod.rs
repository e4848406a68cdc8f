//! Properties as the text of a CVL spec.

mod expression;
mod ghosts;
mod prose;
mod rule;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::rc::Rc;

use proviso_smt::Term;

pub use expression::Language;

use crate::model::{Atom, CalloutKind, Link, MethodId, Model, Sort};
use crate::names::Scope;
use crate::property::{Form, Property};
use ghosts::Ghosts;

pub const NOT_ZERO: &str = "the caller is not the zero address";
pub const NOT_ITSELF: &str = "the caller is not the contract itself";
pub const TIME_IS_BOUNDED: &str = "time stays below 2^40";
const PREMISE: &str = "the call meets the conditions that the rule states";
const SAME_BLOCK: &str = "views run in the block of the call";
const LATER_BLOCK: &str = "time goes forward";
const TOKENS_STAY: &str = "unknown callees do not move the contract's tokens";
const TOKEN_MODEL: &str = include_str!("tokens.spec");
const OPEN_CALLS: &str = include_str!("open_calls.spec");
const TOKEN_SUMMARIES: [&str; 3] = [
    "function _.balanceOf(address holder) external => tokenBalanceOf(calledContract, holder) expect uint256;",
    "function _.transfer(address to, uint256 amount) external with (env e) =>\n        \
     moveTokens(calledContract, e.msg.sender, to, amount) expect bool;",
    "function _.transferFrom(address from, address to, uint256 amount) external =>\n        \
     moveTokens(calledContract, from, to, amount) expect bool;",
];
const REENTRY_SUMMARY: &str = "unresolved external in _._ => DISPATCH [] default HAVOC_ALL;";
const OWN_NAMES: [&str; 15] = [
    "addTokens",
    "each",
    "forcedEther",
    "key0",
    "key1",
    "key2",
    "laterBlock",
    "moveTokens",
    "openCalls",
    "ordinaryCall",
    "previous",
    "sameBlock",
    "tokenBalance",
    "tokenBalanceOf",
    "tokenRefused",
];

/// What the invariants take an unknown call to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reentry {
    /// It may call back. Each invariant must hold before it, and is all that is known after it.
    Possible,
    /// It leaves this contract's storage and tokens alone, which the results list as an assumption.
    Excluded,
}

/// One `requireInvariant`.
#[derive(Clone)]
pub struct Support {
    pub invariant: Rc<Property>,
    pub arguments: Vec<Term>,
    /// The method whose step of an induction needs it. `None` in a rule.
    pub method: Option<MethodId>,
}

pub struct Entry<'a> {
    pub property: &'a Property,
    pub supports: Vec<Support>,
}

impl Entry<'_> {
    /// The supports for each `preserved` block. `None`, last, stands for all the other methods.
    fn supports_by_method(
        &self,
        model: &Model,
        dead: &[MethodId],
    ) -> Vec<(Option<MethodId>, Vec<&Support>)> {
        let mut own: BTreeMap<MethodId, Vec<&Support>> = BTreeMap::new();
        for support in &self.supports {
            if let Some(method) = support.method.filter(|method| !dead.contains(method)) {
                own.entry(method).or_default().push(support);
            }
        }
        let names_an_argument = |support: &&Support| {
            support.arguments.iter().any(|&argument| {
                model.mentions(argument, |atom| matches!(atom, Atom::Argument(..)))
            })
        };
        let (own, shared): (Vec<_>, Vec<_>) = own
            .into_iter()
            .partition(|(_, supports)| supports.iter().any(names_an_argument));
        let shared = (
            None,
            shared
                .into_iter()
                .flat_map(|(_, supports)| supports)
                .collect(),
        );
        own.into_iter()
            .map(|(method, supports)| (Some(method), supports))
            .chain([shared])
            .collect()
    }
}

pub struct Spec<'a> {
    model: &'a Model<'a>,
    entries: &'a [Entry<'a>],
    reentry: Reentry,
    /// Methods that a rule of this spec proves never to succeed, which the others leave out.
    dead: &'a [MethodId],
    ghosts: Ghosts<'a>,
    scope: Scope,
}

impl<'a> Spec<'a> {
    pub fn new(
        model: &'a Model<'a>,
        entries: &'a [Entry<'a>],
        reentry: Reentry,
        dead: &'a [MethodId],
    ) -> Self {
        let mut scope = reserved_names(model);
        entries
            .iter()
            .for_each(|entry| scope.reserve(&entry.property.name));
        let totals = atoms_of(model, entries).filter_map(|atom| {
            if let Atom::Total(total) = atom {
                Some(total)
            } else {
                None
            }
        });
        let ghosts = Ghosts::new(model, totals.collect(), &mut scope);
        Self {
            model,
            entries,
            reentry,
            dead,
            ghosts,
            scope,
        }
    }

    /// Whether a property, with these supports, can be written in CVL at all.
    pub fn can_state(model: &Model, property: &Property, supports: Vec<Support>) -> bool {
        let entries = [Entry { property, supports }];
        rule::Rule::text(
            &Spec::new(model, &entries, Reentry::Possible, &[]),
            &entries[0],
        )
        .is_some()
    }

    fn excludes_reentry(&self) -> bool {
        self.reentry == Reentry::Excluded && self.model.calls(CalloutKind::Unknown)
    }

    fn faces_reentry(&self) -> bool {
        self.reentry == Reentry::Possible && self.model.calls(CalloutKind::Unknown)
    }

    fn write(&self, out: &mut String) -> std::fmt::Result {
        if atoms_of(self.model, self.entries).any(|atom| matches!(atom, Atom::Linked(..))) {
            for link in &self.model.links {
                writeln!(out, "using {} as {};\n", link.contract.name, alias(link))?;
            }
        }
        let uses_tokens = self.model.calls(CalloutKind::Token);
        let views: BTreeSet<MethodId> = atoms_of(self.model, self.entries)
            .filter_map(|atom| {
                if let Atom::View(view) = atom {
                    Some(view)
                } else {
                    None
                }
            })
            .collect();
        let envfree = views
            .into_iter()
            .map(|view| &self.model[view])
            .filter(|view| !view.behaviour.reads_environment);
        let mut methods: Vec<String> = envfree
            .map(|view| {
                format!(
                    "function {} external returns ({}) envfree;",
                    view.cvl_signature(),
                    view.outputs[0].cvl
                )
            })
            .collect();
        methods.extend(
            TOKEN_SUMMARIES
                .map(String::from)
                .into_iter()
                .filter(|_| uses_tokens),
        );
        methods.extend(self.faces_reentry().then(|| REENTRY_SUMMARY.into()));
        if !methods.is_empty() {
            writeln!(out, "methods {{\n    {}\n}}\n", methods.join("\n    "))?;
        }
        // Certora's default for an unknown call keeps this contract's storage but forgets ordinary ghosts.
        let modifier = if self.excludes_reentry() {
            "persistent "
        } else {
            ""
        };
        if uses_tokens {
            writeln!(
                out,
                "{}",
                TOKEN_MODEL.replace("\nghost ", &format!("\n{modifier}ghost "))
            )?;
        }
        let rules: Vec<String> = self
            .entries
            .iter()
            .filter_map(|entry| rule::Rule::text(self, entry))
            .collect();
        self.write_environment(out, &rules.concat())?;
        self.ghosts.write(out, modifier)?;
        self.write_open_calls(out)?;
        write!(out, "{}", rules.join("\n"))
    }

    fn write_open_calls(&self, out: &mut String) -> std::fmt::Result {
        let is_it = |atom: &Atom| matches!(atom, Atom::OpenCalls(..));
        let Some(Atom::OpenCalls(lock, value)) = atoms_of(self.model, self.entries).find(is_it)
        else {
            return Ok(());
        };
        let (lock, value) = (&self.model[lock], value.to_string());
        let value = if lock.sort == Sort::Bool {
            (value != "0").to_string()
        } else {
            value
        };
        let is_open = format!("currentContract.{} != {value}", lock.label());
        writeln!(out, "{}", OPEN_CALLS.replace("LOCK_IS_OPEN", &is_open))
    }

    fn write_environment(&self, out: &mut String, rules: &str) -> std::fmt::Result {
        let bounded = |env: &str| {
            format!("    require {env}.block.timestamp < 2^40, \"{TIME_IS_BOUNDED}\";\n")
        };
        writeln!(out, "function ordinaryCall(env e) {{")?;
        writeln!(out, "    require e.msg.sender != 0, \"{NOT_ZERO}\";")?;
        if !self.model.can_call_itself() {
            writeln!(
                out,
                "    require e.msg.sender != currentContract, \"{NOT_ITSELF}\";"
            )?;
        }
        writeln!(
            out,
            "{}}}\n",
            if self.model.reads_the_clock() {
                bounded("e")
            } else {
                String::new()
            }
        )?;
        let blocks = [
            ("sameBlock", "e", "==", SAME_BLOCK),
            ("laterBlock", "later", "<=", LATER_BLOCK),
        ];
        for (name, other, order, reason) in
            blocks.into_iter().filter(|(name, ..)| rules.contains(name))
        {
            writeln!(out, "function {name}(env now, env {other}) {{")?;
            for clock in ["timestamp", "number"] {
                writeln!(
                    out,
                    "    require now.block.{clock} {order} {other}.block.{clock}, \"{reason}\";"
                )?;
            }
            writeln!(
                out,
                "{}}}\n",
                if other == "later" && self.model.reads_the_clock() {
                    bounded(other)
                } else {
                    String::new()
                }
            )?;
        }
        Ok(())
    }

    /// What the spec takes for granted when it proves a property, and the prover does not list.
    pub fn assumptions(&self, property: &Property) -> Vec<String> {
        let model = self.model;
        let mut assumptions = Vec::new();
        if model.calls(CalloutKind::Token) {
            assumptions.push("tokens are plain: no fee, rebase or callback".into());
        }
        let is_parametric = matches!(property.form, Form::Invariant | Form::AnyCall { .. });
        assumptions.extend(model.batchers().filter(|_| is_parametric).map(|method| {
            format!(
                "`{}` only runs the other methods in turn, and is left out",
                model[method].name
            )
        }));
        if self.excludes_reentry() && !property.footprint(model).tokens.is_empty() {
            assumptions.push(TOKENS_STAY.into());
        }
        for counter in ghosts::unchecked_counters(model) {
            assumptions.push(format!(
                "the counter `{}` never reaches 2^256 - 1",
                model[counter].label()
            ));
        }
        for (_, symbol) in model.atoms(property.terms()) {
            if let Atom::View(view) = symbol.atom
                && !model[view].behaviour.guards.is_empty()
                && !assumptions
                    .iter()
                    .any(|known| known.starts_with(&format!("`{}`", model[view].name)))
            {
                assumptions.push(format!(
                    "`{}` does not revert where the property reads it",
                    model[view].name
                ));
            }
        }
        assumptions
    }
}

impl std::fmt::Display for Spec<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut text = String::new();
        self.write(&mut text)?;
        f.write_str(&text)
    }
}

/// Whether an assumption that the prover lists is only how a spec says something, or is worded better here.
pub fn is_scaffolding(assumption: &str) -> bool {
    [PREMISE, SAME_BLOCK, LATER_BLOCK].contains(&assumption)
        || assumption.starts_with("the summary `")
}

/// Whether an assumption is one that an invariant's proof under re-entry does without.
pub fn rules_out_reentry(assumption: &str) -> bool {
    assumption == TOKENS_STAY || is_no_reentry(assumption)
}

pub fn is_no_reentry(assumption: &str) -> bool {
    assumption.starts_with("unknown callees do not re-enter")
}

/// What a spec calls a linked contract.
fn alias(link: &Link) -> String {
    format!("linked{}", link.contract.name)
}

/// The names that a rule, a ghost or a variable cannot have.
pub fn reserved_names(model: &Model) -> Scope {
    let mut scope = Scope::default();
    let methods = model.methods.iter().map(|method| &*method.name);
    OWN_NAMES
        .into_iter()
        .chain(methods)
        .chain([&*model.contract.name])
        .for_each(|name| scope.reserve(name));
    scope
}

fn atoms_of(model: &Model, entries: &[Entry]) -> impl Iterator<Item = Atom> + use<> {
    let terms = entries.iter().flat_map(|entry| {
        let supports = entry
            .supports
            .iter()
            .flat_map(|support| support.arguments.iter().copied());
        entry.property.terms().into_iter().chain(supports)
    });
    model
        .atoms(terms)
        .into_iter()
        .map(|(_, symbol)| symbol.atom.clone())
}
