//! One of the user's properties, and what it must be given in order to hold.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use proviso_cvl::ast::{self, Expr, Param, Preserved, PreservedTarget, Stmt, StmtKind, Type};
use proviso_cvl::{Conf, Program, Sanity, typed};
use proviso_prover::{FIRST_PLAIN_ADDRESS, Scene, Setting, Suite, Unit, Variant};
use proviso_smt::Solver;
use proviso_verdict::{PropertyResult, Reason, Verdict};
use proviso_work::Deadline;

use super::facts::Fact;
use crate::Error;
use crate::model::Model;
use crate::names::Scope;
use crate::spec::{NOT_ITSELF, NOT_ZERO, TIME_IS_BOUNDED};

const BLOCKS_ARE_BOUNDED: &str = "the block number stays below 2^40";
const PLAIN_ORIGIN: &str = "the origin of a transaction has no code, and no EIP-7702 delegation";
/// The share of the time left that one trial gets.
const TRIAL_SHARE: u32 = 8;

/// The user's suite.
pub struct Target<'a> {
    pub scene: Arc<Scene>,
    pub program: Program,
    pub checked: typed::Spec,
    pub solver: &'a Solver,
}

pub struct Goal<'a> {
    pub target: &'a Target<'a>,
    pub name: String,
    /// The units that still fail, each with the position of its result.
    pub failing: Vec<(usize, Unit)>,
    /// The state variables that its counterexamples read.
    pub reads: BTreeSet<String>,
    /// No sequence from deployment of up to this many calls breaks it.
    pub cleared: Option<usize>,
    /// Why the search for invariants stopped short.
    pub obstacle: Option<String>,
}

#[derive(Clone)]
pub enum Given {
    Fact(Fact),
    /// Something true of any call on a chain: a condition on `e`, and its wording. It is listed, not proved.
    Premise(String, &'static str),
}

pub struct Choice {
    /// Of the results that would no longer fail.
    pub positions: Vec<usize>,
    pub needed: Vec<Given>,
}

impl Given {
    pub fn fact(&self) -> Option<&Fact> {
        match self {
            Self::Fact(fact) => Some(fact),
            Self::Premise(..) => None,
        }
    }
}

impl<'a> Target<'a> {
    pub fn new(suite: &Suite, solver: &'a Solver) -> Result<Self, Error> {
        let (scene, program) = (suite.plain_scene()?, suite.program()?);
        Ok(Self {
            checked: proviso_cvl::check(&program, &*scene)?,
            scene,
            program,
            solver,
        })
    }

    pub fn contract(&self) -> &str {
        &self.scene.conf().contract
    }

    /// Adds the names that the spec has taken.
    pub fn reserve_names(&self, mut scope: Scope) -> Scope {
        self.program.names().for_each(|name| scope.reserve(name));
        scope
    }
}

impl<'a> Goal<'a> {
    pub fn all(target: &'a Target<'a>, units: &[Unit], results: &[PropertyResult]) -> Vec<Self> {
        let is_written = |unit: &Unit| target.program.names().any(|name| name == unit.property);
        let mut failing = Vec::from_iter(units.iter().cloned().enumerate());
        failing.retain(|(position, unit)| {
            super::may_be_unreachable(&results[*position]) && is_written(unit)
        });
        let goal = |failing: &[(usize, Unit)]| {
            let examples = failing
                .iter()
                .filter_map(|(it, _)| results[*it].outcome.counterexample());
            let paths = examples.flat_map(|example| &example.storage);
            let variables = paths.filter_map(|entry| entry.path.split(['.', '[']).nth(1));
            Self {
                target,
                name: failing[0].1.property.clone(),
                reads: variables.map(Into::into).collect(),
                failing: failing.into(),
                cleared: None,
                obstacle: None,
            }
        };
        let groups = failing.chunk_by(|(_, left), (_, right)| left.property == right.property);
        groups.map(goal).collect()
    }

    pub fn invariant(&self) -> Option<&ast::Invariant> {
        Some(&self.target.program.invariant(&self.name)?.def)
    }

    pub fn note(&self) -> String {
        let search = match self.cleared {
            Some(calls) => format!(
                "the search from deployment covered {calls} earlier calls, without re-entry, and did not break it"
            ),
            None => "the search from deployment was not decided".into(),
        };
        let obstacle = self
            .obstacle
            .as_ref()
            .map_or(String::new(), |it| format!(" ({it})"));
        format!(
            "Whether {}.{} fails in a reachable state is open: no invariants were found that prove it{obstacle}, and {search}.",
            self.target.contract(),
            self.name
        )
    }

    pub fn premises(&self, model: &Model) -> Vec<Given> {
        let mut premises = vec![
            ("e.msg.sender != 0".to_owned(), NOT_ZERO),
            ("e.block.timestamp < 2^40".into(), TIME_IS_BOUNDED),
            ("e.block.number < 2^40".into(), BLOCKS_ARE_BOUNDED),
        ];
        if !model.can_call_itself() {
            premises.push(("e.msg.sender != currentContract".into(), NOT_ITSELF));
        }
        // A rule that speaks of the origin means an account without code. A contract that relies on that may be wrong.
        if self.speaks_of_the_origin() {
            let plain = format!(
                "nativeCodesize[e.tx.origin] == 0 && to_mathint(e.tx.origin) >= {FIRST_PLAIN_ADDRESS}"
            );
            premises.push((plain, PLAIN_ORIGIN));
        }
        let given = |(condition, wording)| Given::Premise(condition, wording);
        premises.into_iter().map(given).collect()
    }

    fn speaks_of_the_origin(&self) -> bool {
        let mut rules = self.target.program.rules.iter();
        let rule = rules.find(|rule| rule.def.name == self.name);
        let mut speaks = false;
        for stmt in rule.iter().flat_map(|rule| &rule.def.body) {
            if let StmtKind::Require(condition, _) = &stmt.kind {
                condition.walk(&mut |part| speaks |= part.to_string().ends_with(".tx.origin"));
            }
        }
        speaks
    }

    /// The failing units that hold when all of `offered` is given, and a part of that which is enough
    /// for them. Earlier items are preferred. Nothing is proved by this.
    pub fn choose(
        &self,
        mut offered: Vec<Given>,
        deadline: Deadline,
    ) -> Result<Option<Choice>, Error> {
        let all = Vec::from_iter(self.failing.iter().map(|(position, _)| *position));
        let mut results = Vec::from_iter(self.screen(&all, &offered, deadline)?);
        // Quantifiers may be all that keeps the solver from an answer.
        let is_stuck = |it: &PropertyResult| {
            it.outcome
                .reason()
                .is_some_and(|it| it != Reason::NotReplayed)
        };
        if results.iter().any(|(_, result)| is_stuck(result)) {
            offered.retain(|it| it.fact().is_none_or(|fact| fact.parameters.is_empty()));
            results = self.screen(&all, &offered, deadline)?.collect();
        }
        results.retain(|(_, result)| result.verdict() == Verdict::Verified);
        let positions = Vec::from_iter(results.into_iter().map(|(position, _)| position));
        if positions.is_empty() {
            return Ok(None);
        }
        let is_enough = |given: &[Given]| {
            self.screen(&positions, given, deadline)
                .is_ok_and(|mut results| results.all(|(_, it)| it.verdict() == Verdict::Verified))
        };
        // Each round finds the shortest prefix that is enough, whose last item is then needed.
        let mut needed = Vec::new();
        while !offered.is_empty() && !is_enough(&needed) {
            if deadline.expired() {
                return Ok(None);
            }
            let shorter = Vec::from_iter(1..offered.len());
            let last = shorter
                .partition_point(|&length| !is_enough(&[&offered[..length], &needed].concat()));
            offered.truncate(last + 1);
            needed.extend(offered.pop());
        }
        needed.reverse();
        Ok(Some(Choice { positions, needed }))
    }

    fn screen(
        &self,
        positions: &[usize],
        given: &[Given],
        deadline: Deadline,
    ) -> Result<impl Iterator<Item = (usize, PropertyResult)> + use<'_, 'a>, Error> {
        let suite = self.given(self.target.scene.clone(), given)?;
        Ok(self
            .units(positions)
            .into_iter()
            .map(move |(position, unit)| {
                let share = deadline.within(deadline.remaining() / TRIAL_SHARE);
                (
                    *position,
                    suite.decide(unit, true, self.target.solver, share),
                )
            }))
    }

    fn units(&self, positions: &[usize]) -> Vec<&(usize, Unit)> {
        let units = self.failing.iter();
        units
            .filter(|(position, _)| positions.contains(position))
            .collect()
    }

    /// The results that take the place of the failures. Each fact must have been proved.
    pub fn prove(
        &self,
        positions: &[usize],
        given: &[Given],
        deadline: Deadline,
    ) -> Result<Vec<(usize, PropertyResult)>, Error> {
        let mut scene = self.target.scene.clone();
        // A premise may contradict the rule, and a link may contradict the constructor. Neither is a proof.
        let may_contradict =
            given.iter().any(|it| it.fact().is_none()) || !scene.conf().link.is_empty();
        if may_contradict {
            let conf = Conf {
                rule_sanity: Sanity::Basic,
                ..scene.conf().clone()
            };
            scene = Scene::new(conf, scene.folder(), scene.builds().into())?;
        }
        let suite = self.given(scene, given)?;
        let units = self.units(positions).into_iter();
        let results =
            units.map(|(it, unit)| (*it, suite.decide(unit, false, self.target.solver, deadline)));
        let stands = |result: &PropertyResult| {
            result.verdict() == Verdict::Verified
                || result.outcome.reason() == Some(Reason::Vacuous) && !may_contradict
        };
        Ok(results.filter(|(_, result)| stands(result)).collect())
    }

    /// The user's suite, in which this property assumes all that is given.
    fn given(&self, scene: Arc<Scene>, given: &[Given]) -> Result<Variant, Error> {
        let mut program = self.target.program.clone();
        let mut scope = self.target.reserve_names(Scope::default());
        let (mut text, mut opening) = (String::new(), Opening::default());
        for item in given {
            match item {
                Given::Fact(fact) => {
                    text += &fact.closed();
                    opening.facts.push(fact);
                }
                Given::Premise(condition, wording) => {
                    // A function would reset `lastReverted`.
                    let name = scope.fresh("provisoPremise");
                    text += &format!("definition {name}(env e) returns bool = {condition};\n");
                    opening.premises.push((name, wording));
                }
            }
        }
        program.import_text(Path::new("lemmas.spec"), text)?;
        for rule in program
            .rules
            .iter_mut()
            .filter(|it| it.def.name == self.name)
        {
            let body = opening.after_each_env(std::mem::take(&mut rule.def.body));
            rule.def.body = [opening.at_start(&rule.def.params), body].concat();
        }
        for invariant in program
            .invariants
            .iter_mut()
            .filter(|it| it.def.name == self.name)
        {
            opening.preserve(&mut invariant.def, &scope.fresh("provisoEnv"));
        }
        let setting = Setting {
            history: None,
            plain_accounts: opening.premises.iter().any(|(_, it)| *it == PLAIN_ORIGIN),
        };
        Variant::new(scene, program, setting)
    }
}

/// The statements that make a property assume what it is given.
#[derive(Default)]
struct Opening<'a> {
    facts: Vec<&'a Fact>,
    /// The name of each definition, and its wording.
    premises: Vec<(String, &'static str)>,
}

impl Opening<'_> {
    fn at_start(&self, parameters: &[Param]) -> Vec<Stmt> {
        let timeless = self.facts.iter().filter(|fact| fact.env.is_none());
        let required =
            timeless.map(|fact| StmtKind::RequireInvariant(fact.name.clone(), Vec::new()).into());
        required
            .chain(parameters.iter().flat_map(|it| self.about(it)))
            .collect()
    }

    /// Nothing, unless the variable is an `env`.
    fn about(&self, variable: &Param) -> Vec<Stmt> {
        if variable.ty != Type::named("env") {
            return Vec::new();
        }
        let env = || vec![Expr::name(&variable.name)];
        let timed = self.facts.iter().filter(|fact| fact.env.is_some());
        let facts = timed.map(|fact| StmtKind::RequireInvariant(fact.name.clone(), env()));
        let premises = (self.premises.iter()).map(|(name, wording)| {
            StmtKind::Require(Expr::call(name, env()), Some((*wording).into()))
        });
        facts.chain(premises).map(Into::into).collect()
    }

    fn after_each_env(&self, body: Vec<Stmt>) -> Vec<Stmt> {
        let extended = |stmt: Stmt| {
            let added = match &stmt.kind {
                StmtKind::Declare(variable, None) => self.about(variable),
                _ => Vec::new(),
            };
            [stmt].into_iter().chain(added)
        };
        body.into_iter().flat_map(extended).collect()
    }

    fn preserve(&self, invariant: &mut ast::Invariant, env: &str) {
        for target in [PreservedTarget::Generic, PreservedTarget::Constructor] {
            if invariant
                .preserved
                .iter()
                .all(|block| block.target != target)
            {
                invariant.preserved.push(Preserved {
                    target,
                    env: None,
                    body: Vec::new(),
                    span: Default::default(),
                });
            }
        }
        let blocks = invariant.preserved.iter_mut();
        for block in blocks.filter(|block| block.target != PreservedTarget::TransactionBoundary) {
            let env = block
                .env
                .get_or_insert_with(|| Param::new(Type::named("env"), env));
            block
                .body
                .splice(..0, self.at_start(std::slice::from_ref(env)));
        }
    }
}
