//! Standing in for a callee, as a `methods` entry says or by default.

use std::sync::Arc;

use proviso_cvl::typed::{Expr, Summary, SummaryEntry};
use proviso_cvl::{Method, Ty};
use proviso_evm::abi;
use proviso_evm::{AccountId, Data, Engine, Exit, Message, Outcome, Reverts, Scope, State};
use proviso_smt::{Interval, Term, power_of_two};

use super::fresh::env_value;
use super::path::{Exec, Flow, merge_states};
use super::value::{Value, abi_type, dense_range};
use super::{Activity, Context, Run};

/// The words that `CONSTANT` returns when nothing says how many are expected.
const CONSTANT_WORDS: usize = 8;

/// A call that an entry applies to.
struct Site<'a> {
    index: usize,
    entry: &'a SummaryEntry,
    message: &'a Message,
    selector: Option<u32>,
    /// The call whose environment the summary sees: for an internal function, the one that is running.
    context: &'a Message,
    /// The types of the arguments in the calldata, each with its variable if it is used.
    arguments: Vec<(Ty, Option<usize>)>,
    results: Option<Vec<Ty>>,
    internal: bool,
}

type Otherwise<'a, 's> = &'a mut dyn FnMut(&mut Run<'s>, &mut Engine, State) -> Outcome;

impl<'s> Run<'s> {
    pub(super) fn summarise(
        &mut self,
        engine: &mut Engine,
        state: State,
        message: &Message,
        index: usize,
        selector: Option<u32>,
    ) -> Outcome {
        let entry = &self.suite.spec.summaries[index];
        let declared = entry
            .method
            .as_ref()
            .filter(|_| entry.returns_known)
            .map(|method| method.outputs.clone());
        let results = declared.or_else(|| self.results_in_scene(selector));
        let site = Site {
            index,
            entry,
            message,
            selector,
            context: message,
            arguments: arguments(entry),
            results,
            internal: false,
        };
        self.apply_entry(engine, state, &site)
    }

    pub(super) fn summarise_internal(
        &mut self,
        engine: &mut Engine,
        state: State,
        message: &Message,
        number: usize,
    ) -> Outcome {
        let (Some(replaced), Some((.., running))) =
            (self.suite.replaced.get(number), self.frames.last().cloned())
        else {
            return self.call_unknown(engine, state, message, &Summary::Auto, None);
        };
        let entry = &self.suite.spec.summaries[replaced.entry];
        let arguments = arguments(entry)
            .into_iter()
            .filter(|(_, slot)| slot.is_some())
            .collect();
        let results = Some(replaced.results.clone());
        // Arguments are read from behind a selector, which this call lacks.
        let mut data = Data::default();
        data.push(Term::from(0), 4);
        data.append(&message.data);
        let message = &Message {
            data,
            ..message.clone()
        };
        let site = Site {
            index: replaced.entry,
            entry,
            message,
            selector: None,
            context: &running,
            arguments,
            results,
            internal: true,
        };
        let mut outcome = self.apply_entry(engine, state, &site);
        if let Some(exit) = &mut outcome.returned {
            exit.data.push(Term::from(self.replaced_replies.len()), 32);
            self.replaced_replies.push(message.earlier_reply.clone());
        }
        outcome
    }

    /// An internal function leaves the caller's return data alone. The answer to its summary ends in a
    /// ticket, which the helper hands back for the data that the answer replaced.
    pub(super) fn restore_reply(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
    ) -> Outcome {
        let ticket = message.data.word(&mut state.facts, 0);
        let reply = state
            .facts
            .pinned(ticket)
            .as_usize()
            .and_then(|ticket| self.replaced_replies.get(ticket));
        let reply = reply
            .cloned()
            .unwrap_or_else(|| engine.fresh_words(&state, "earlier reply"));
        Outcome::returning(state, reply)
    }

    /// What every method of the scene with this selector returns, if they agree.
    fn results_in_scene(&self, selector: Option<u32>) -> Option<Vec<Ty>> {
        let mut methods = self
            .suite
            .scene
            .methods()
            .filter(|method| Some(method.selector) == selector);
        let first = methods.next()?;
        methods
            .all(|other| Ty::abi_names(&other.outputs) == Ty::abi_names(&first.outputs))
            .then(|| first.outputs.clone())
    }

    fn apply_entry(&mut self, engine: &mut Engine, state: State, site: &Site) -> Outcome {
        let (conf, activity) = (&self.suite.scene.conf, Activity::Summary(site.index));
        let limit = conf.summary_recursion_limit.unwrap_or(0);
        if self.recurses_too_deep(
            engine,
            &state,
            activity,
            limit,
            conf.optimistic_summary_recursion,
            "summary",
        ) {
            return Outcome::default();
        }
        engine.assumes(format!("the summary `{}` is faithful", site.entry.text));
        self.active.push(activity);
        let outcome = self.apply(engine, state, site, &site.entry.summary);
        self.active.pop();
        outcome
    }

    fn apply(
        &mut self,
        engine: &mut Engine,
        state: State,
        site: &Site,
        summary: &Summary,
    ) -> Outcome {
        match summary {
            Summary::Dispatch { targets, default } => self.dispatch(
                engine,
                state,
                site.message,
                targets,
                &mut |run, engine, state| {
                    default.as_ref().map_or_else(Outcome::default, |default| {
                        run.apply(engine, state, site, default)
                    })
                },
            ),
            Summary::Value(value) => {
                self.answer(engine, state, site, |exec| exec.summary_value(site, value))
            }
            Summary::Constant { per_callee } => {
                self.answer(engine, state, site, |exec| exec.constant(site, *per_callee))
            }
            Summary::AssertFalse => self.answer(engine, state, site, |exec| {
                exec.assert(
                    Term::bool(false),
                    site.entry.span,
                    Some("this call must not be reached"),
                )
                .map(|()| Data::default())
            }),
            _ if site.internal => self.answer(engine, state, site, |exec| {
                let spared = site
                    .message
                    .from
                    .filter(|_| !matches!(summary, Summary::HavocAll));
                if matches!(summary, Summary::HavocAll | Summary::HavocEcf) {
                    exec.engine.havoc_others(&mut exec.path.state, spared);
                    exec.run
                        .after_havoc(exec.engine, &mut exec.path.state, spared);
                }
                let results = exec.fresh(
                    "result of a summary",
                    &Ty::Tuple(site.results.clone().unwrap_or_default()),
                )?;
                exec.encode_results(site, results)
            }),
            _ => self.call_unknown(engine, state, site.message, summary, site.selector),
        }
    }

    /// Runs CVL in place of the callee.
    fn answer(
        &mut self,
        engine: &mut Engine,
        state: State,
        site: &Site,
        body: impl FnOnce(&mut Exec<'_, 's>) -> Flow<Data>,
    ) -> Outcome {
        engine.summarised = true;
        let logged = self.log_summarised(
            engine,
            site.message,
            site.entry.method.as_ref(),
            site.internal,
        );
        let outcome = engine.with_value(state, site.message, Reverts::Keep, |engine, state| {
            let mut exec = Exec::new(self, engine, &site.entry.frame, state);
            exec.reverted = Some(Vec::new());
            let returned = exec.in_context(Context::Other, body).ok().map(|data| Exit {
                state: exec.path.state.clone(),
                data,
            });
            let reverted = exec.reverted.and_then(merge_states).map(|state| Exit {
                state,
                data: Data::default(),
            });
            Outcome { returned, reverted }
        });
        self.log_outcome(engine, logged, &outcome);
        outcome
    }

    /// Runs whichever of the methods the call's target and selector pick.
    pub(super) fn dispatch(
        &mut self,
        engine: &mut Engine,
        state: State,
        message: &Message,
        targets: &[Arc<Method>],
        otherwise: Otherwise<'_, 's>,
    ) -> Outcome {
        let mut outcomes = Vec::new();
        let mut rest = Some(state);
        for target in targets {
            let account = AccountId(target.contract);
            let address = engine.account(account).address;
            let selector = (!target.is_fallback()).then_some(target.selector);
            let ways = rest
                .as_mut()
                .map(|state| self.ways_to(engine, state, target, &message.data));
            for (condition, data) in ways.into_iter().flatten() {
                let Some(state) = rest.take() else { break };
                let picked;
                (picked, rest) = state.fork(message.target.equals(address).and(condition));
                let own_address = if message.is_delegated() {
                    message.address
                } else {
                    address
                };
                let message = Message {
                    target: address,
                    address: own_address,
                    data,
                    ..message.clone()
                };
                outcomes.extend(picked.map(|state| {
                    self.enter(engine, state, account, selector, &message, Reverts::Keep)
                }));
            }
        }
        let last = rest
            .map(|state| otherwise(self, engine, state))
            .unwrap_or_default();
        outcomes
            .into_iter()
            .rfold(last, |later, earlier| earlier.merge(later))
    }

    /// Code that nothing is known of, apart from what the summary says it may change.
    pub(super) fn call_unknown(
        &mut self,
        engine: &mut Engine,
        state: State,
        message: &Message,
        summary: &Summary,
        selector: Option<u32>,
    ) -> Outcome {
        let is_tame = self.suite.setting.history.is_some();
        let havocs = !message.is_static && !matches!(summary, Summary::Nondet) && !is_tame;
        let everything = matches!(summary, Summary::HavocAll);
        let only = message
            .from
            .filter(|_| message.is_delegated() && matches!(summary, Summary::Auto));
        let spared = message.from.filter(|_| !everything && only.is_none());
        if havocs && !everything {
            engine.assumes(match only {
                Some(_) => "unknown delegated code changes only the caller's storage",
                None => "unknown callees do not re-enter the calling contract",
            });
        }
        let logged = self.log_call(engine, None, message);
        let mut outcome = match summary {
            // It stands for a view that succeeds.
            Summary::Nondet => engine.with_value(state, message, Reverts::Keep, |engine, state| {
                engine.summarised = true;
                let reply = engine.fresh_words(&state, "reply");
                Outcome::returning(state, reply)
            }),
            _ => engine.reply(state, message, |engine, state| {
                // The callee sees the state in which the call's value has already arrived.
                if havocs && self.before_unknown_code(engine, state).is_err() {
                    state.assume(Term::bool(false));
                } else if let Some(caller) = only.filter(|_| havocs) {
                    for scope in [
                        Scope::Storage(caller),
                        Scope::Transient(caller),
                        Scope::Ghosts,
                    ] {
                        engine.havoc(state, scope);
                    }
                } else if havocs {
                    engine.havoc_others(state, spared);
                }
            }),
        };
        if let Some(Exit { state, data }) = &mut outcome.returned {
            if let Some(size) = self
                .results_in_scene(selector)
                .as_deref()
                .and_then(static_size)
            {
                engine.assumes("unknown callees return as many words as the scene's methods with that selector");
                state.assume(data.length().equals(Term::from(size)));
                *data = data.slice(Term::from(0), Term::from(size));
            }
            if havocs {
                self.after_havoc(engine, state, spared);
                self.after_unknown_code(engine, state, message.is_delegated());
            }
        }
        outcome.returned.take_if(|exit| exit.state.is_dead());
        self.log_outcome(engine, logged, &outcome);
        outcome
    }

    fn after_havoc(&mut self, engine: &mut Engine, state: &mut State, spared: Option<AccountId>) {
        self.apply_links(
            engine,
            state,
            |link| Some(AccountId(link.contract)) != spared,
            |_, _, _| {},
        );
        self.ghosts_are_arbitrary(state, false);
    }
}

fn arguments(entry: &SummaryEntry) -> Vec<(Ty, Option<usize>)> {
    entry
        .method
        .iter()
        .flat_map(Method::input_types)
        .zip(entry.params.iter().copied())
        .collect()
}

fn static_size(types: &[Ty]) -> Option<usize> {
    let types: Vec<_> = types.iter().map(abi_type).collect::<Option<_>>()?;
    types
        .iter()
        .map(|ty| (!ty.is_dynamic()).then(|| 32 * ty.minimum_words()))
        .sum()
}

impl Exec<'_, '_> {
    fn summary_value(&mut self, site: &Site, value: &Expr) -> Flow<Data> {
        let Site { entry, context, .. } = site;
        self.set(0, context.address);
        self.set(
            1,
            site.message
                .from
                .map_or(context.caller, |from| self.address(from.0)),
        );
        if let Some(slot) = entry.env {
            self.set(
                slot,
                Value::Data(env_value(
                    context.caller,
                    context.value,
                    &context.environment,
                )),
            );
        }
        if site.arguments.iter().any(|(_, slot)| slot.is_some()) {
            let types = self.abi_types(
                &site
                    .arguments
                    .iter()
                    .map(|(ty, _)| ty.clone())
                    .collect::<Vec<_>>(),
            )?;
            let values = abi::decode(
                &mut self.path.state.facts,
                &types,
                &site.message.data,
                Term::from(4),
            );
            site.arguments
                .iter()
                .zip(values)
                .for_each(|((_, slot), value)| {
                    slot.iter()
                        .for_each(|slot| self.set(*slot, Value::Data(value.clone())))
                });
        }
        let result = self.eval(value)?;
        match site.results.as_deref() {
            Some([]) => Ok(Data::default()),
            Some(types) if value.ty.fits(&Ty::of_results(types.to_vec())) || !site.internal => {
                self.encode_results(site, result)
            }
            Some(types) => self.unsupported(format!(
                "a summary that gives {} for {}",
                value.ty,
                Ty::of_results(types.to_vec())
            )),
            None => Ok(Data::of_words([self.state().facts.wrap(result.word())])),
        }
    }

    fn encode_results(&mut self, site: &Site, results: Value) -> Flow<Data> {
        let types = self.abi_types(site.results.as_deref().unwrap_or_default())?;
        let values: Vec<abi::Value> = results
            .into_results()
            .into_iter()
            .map(Value::data)
            .collect();
        Ok(self.engine.encode(&mut self.path.state, &types, &values))
    }

    fn constant(&mut self, site: &Site, per_callee: bool) -> Flow<Data> {
        let callee: Vec<Term> = per_callee
            .then_some(site.context.target)
            .into_iter()
            .collect();
        let name = |position| {
            format!(
                "result {position} of summary {} for {:?}",
                site.index, site.selector
            )
        };
        let Some(types) = &site.results else {
            let word = |position| {
                self.engine
                    .constant_unknown(&name(position), Interval::unsigned(256))
                    .apply(&callee)
            };
            return Ok(Data::of_words((0..CONSTANT_WORDS).map(word)));
        };
        let result = |(position, ty): (usize, &Ty)| match ty.is_scalar() {
            true => {
                let (range, shift) = dense_range(ty);
                Ok(self
                    .engine
                    .constant_unknown(&name(position), range)
                    .apply(&callee)
                    .scaled(&power_of_two(shift))
                    .into())
            }
            false if per_callee => self.unsupported(format!("PER_CALLEE_CONSTANT for {ty}")),
            false => self.shared(&name(position), ty).map(Value::Data),
        };
        let results = types.iter().enumerate().map(result).collect::<Flow<_>>()?;
        self.encode_results(site, Value::Results(results))
    }
}
