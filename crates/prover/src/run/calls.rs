//! Resolving the calls that contracts make.

use proviso_cvl::Method;
use proviso_cvl::ast::Policy;
use proviso_cvl::typed::{self, Summary, SummaryEntry};
use proviso_evm::{
    Access, AccountId, CallKind, Data, Engine, GapKind, Host, Message, Outcome, Reverts, State,
};
use proviso_smt::{Interval, Term};

use super::{Activity, Run};
use crate::scene::RESTORE_ADDRESS;

/// How many levels past the conf's limit recursion is followed before it becomes a gap.
const EXTRA_RECURSION: usize = 2;
const NONE: usize = usize::MAX;

impl Host for Run<'_> {
    fn call(&mut self, engine: &mut Engine, mut state: State, message: &Message) -> Outcome {
        let head = message.data.read(&mut state.facts, Term::from(0), 4);
        let outcome = self.resolve(engine, state, message);
        self.last_selector = head;
        outcome
    }

    fn watches_storage(&self, account: AccountId) -> bool {
        self.has_storage_hooks(account)
    }

    fn watches_instructions(&self) -> bool {
        self.has_raw_storage_hooks()
    }

    fn load(&mut self, engine: &mut Engine, state: &mut State, access: &Access) {
        self.on_access(engine, state, access, None);
    }

    fn store(&mut self, engine: &mut Engine, state: &mut State, access: &Access, old: Term) {
        self.on_access(engine, state, access, Some(old));
    }

    fn instruction(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        running: &Message,
        opcode: u8,
        values: &[Term],
    ) {
        self.on_instruction(engine, state, running, opcode, values);
    }
}

impl Run<'_> {
    /// A replay knows every target and selector, so it is told what the proof could see of them.
    /// The target's place among the addresses that internal summaries use, if it is one.
    pub(super) fn reserved_address(&self, target: Term) -> Option<usize> {
        let place = target.as_usize()?.checked_sub(RESTORE_ADDRESS)?;
        let count = self.suite.replaced.len();
        (count > 0 && place <= count).then_some(place)
    }

    fn resolve(&mut self, engine: &mut Engine, mut state: State, message: &Message) -> Outcome {
        if message.kind == CallKind::Create {
            return self.call_unknown(engine, state, message, &Summary::Auto, None);
        }
        if let Some(number) = engine.precompile_at(&state, message) {
            return engine.call_precompile(state, number, message);
        }
        let visible = message
            .data
            .selector(&mut state.facts)
            .map(u32::from_be_bytes);
        let selector = u32::try_from(engine.choose(
            &state,
            "selector",
            visible.map_or(NONE, |selector| selector as usize),
        ))
        .ok();
        if !self.suite.replaced.is_empty() {
            let reserved = self.reserved_address(message.target).unwrap_or(NONE);
            match engine.choose(&state, "internal", reserved) {
                NONE => {}
                0 => return self.restore_reply(engine, state, message),
                place => return self.summarise_internal(engine, state, message, place - 1),
            }
        }
        if self.watch_call(engine, &mut state, message).is_err() {
            return Outcome::default();
        }
        let scene = &self.suite.scene;
        let extension = message
            .from
            .zip(selector)
            .filter(|_| message.is_delegated())
            .and_then(|(from, selector)| scene.extension(from.0, selector));
        let account = engine.account_at(&state, message.target).or(extension);
        let is_short = state
            .facts
            .decide(message.data.length().lt(Term::from(4)))
            .is_true();
        let is_short = engine.choose(&state, "short calldata", is_short.into()) == 1;
        // As in Certora, a linked contract that lacks the method does not resolve the call. It may be a
        // partial mock, and a revert there would quietly drop every execution that makes the call.
        let resolved = account.filter(|account| {
            (selector.is_some() || is_short) && scene.answers(*account, selector)
        });
        // An example must not rest on the proof having overlooked a summary that applies to it.
        if selector != visible
            && self.entry_for(engine, account, visible, false)
                != self.entry_for(engine, account, selector, false)
        {
            engine.gap(
                &state,
                GapKind::Unsupported,
                "the proof could not see the selector of a summarised call",
            );
            return Outcome::default();
        }
        if let Some(entry) = self.entry_for(engine, account, selector, resolved.is_some()) {
            return self.summarise(engine, state, message, entry, selector);
        }
        if let Some(account) = resolved {
            return self.enter(engine, state, account, selector, message, Reverts::Keep);
        }
        if let Some(entry) = self.entry_for_unresolved(engine) {
            return self.summarise(engine, state, message, entry, selector);
        }
        if is_short && scene.conf.optimistic_fallback {
            return self.optimistic_fallback(engine, state, message);
        }
        let implementations: Vec<_> = scene
            .methods()
            .filter(|method| Some(method.selector) == selector)
            .cloned()
            .collect();
        if scene.conf.auto_dispatcher && !implementations.is_empty() {
            engine.assumes(
                "unknown callees are contracts of this run that have the method (auto_dispatcher)",
            );
            return self.dispatch(engine, state, message, &implementations, &mut |_, _, _| {
                Outcome::default()
            });
        }
        let (paid, unknown) = match self.suite.setting.plain_accounts {
            true => self.call_plain_account(engine, state, message),
            false => (Outcome::default(), Some(state)),
        };
        let unknown = unknown
            .map(|state| self.call_unknown(engine, state, message, &Summary::Auto, selector));
        paid.merge(unknown.unwrap_or_default())
    }

    /// An exact entry comes before a wildcard, and that before a contract's catch-all.
    fn entry_for(
        &self,
        engine: &Engine,
        account: Option<AccountId>,
        selector: Option<u32>,
        resolved: bool,
    ) -> Option<usize> {
        let name = account.map(|account| &engine.account(account).program.contract.name);
        let applies = |entry: &SummaryEntry| {
            entry.kind == typed::CallKind::External
                && (entry.policy != Policy::Unresolved || !resolved)
                && entry
                    .contract
                    .as_ref()
                    .is_none_or(|contract| Some(contract) == name)
                && entry
                    .method
                    .as_ref()
                    .is_none_or(|method| Some(method.selector) == selector)
        };
        self.most_specific(applies)
    }

    /// By the method that makes the call.
    fn entry_for_unresolved(&self, engine: &Engine) -> Option<usize> {
        let (account, selector, _) = self.frames.last()?;
        self.most_specific(|entry| {
            entry.kind == typed::CallKind::Unresolved
                && entry.contract.as_ref().is_none_or(|contract| {
                    *contract == engine.account(*account).program.contract.name
                })
                && entry
                    .method
                    .as_ref()
                    .is_none_or(|method| Some(method.selector) == *selector)
        })
    }

    fn most_specific(&self, applies: impl Fn(&SummaryEntry) -> bool) -> Option<usize> {
        let matching = self
            .suite
            .spec
            .summaries
            .iter()
            .enumerate()
            .filter(|(_, entry)| applies(entry));
        matching
            .min_by_key(|(_, entry)| (entry.method.is_none(), entry.contract.is_none()))
            .map(|(index, _)| index)
    }

    /// Runs a known account's code.
    pub(super) fn enter(
        &mut self,
        engine: &mut Engine,
        state: State,
        account: AccountId,
        selector: Option<u32>,
        message: &Message,
        reverts: Reverts,
    ) -> Outcome {
        let conf = &self.suite.scene.conf;
        let activity = Activity::Method(account, selector);
        // A hook or summary that calls back into the running method is bounded by its own limit.
        let limit = if message.from.is_some() {
            conf.contract_recursion_limit.unwrap_or(0)
        } else {
            u32::MAX
        };
        if self.recurses_too_deep(
            engine,
            &state,
            activity,
            limit,
            conf.optimistic_contract_recursion,
            "contract",
        ) {
            return Outcome::default();
        }
        let extension = selector
            .filter(|_| !message.is_delegated())
            .and_then(|selector| self.suite.scene.extension(account.0, selector));
        let delegated = extension.map(|_| Message {
            kind: CallKind::CallCode,
            from: Some(account),
            ..message.clone()
        });
        if let Some(deployed) = self.suite.scene.deployed.get(account.0) {
            // The fallback comes last.
            let mut methods = deployed.methods.iter();
            let method = methods.find(|it| Some(it.selector) == selector || it.is_fallback());
            let names = &mut self.conditions.methods_run;
            names.extend(method.map(|method| method.name.clone()));
        }
        let logged = self.log_call(engine, Some(account), message);
        self.active.push(activity);
        self.frames.push((account, selector, message.clone()));
        let outcome = engine.call(
            self,
            state,
            extension.unwrap_or(account),
            delegated.as_ref().unwrap_or(message),
            reverts,
        );
        self.frames.pop();
        self.active.pop();
        self.log_outcome(engine, logged, &outcome);
        outcome
    }

    /// Leaves a gap or lists an assumption if so.
    pub(super) fn recurses_too_deep(
        &self,
        engine: &mut Engine,
        state: &State,
        activity: Activity,
        limit: u32,
        optimistic: bool,
        what: &str,
    ) -> bool {
        let most = (limit as usize).saturating_add(if optimistic { 0 } else { EXTRA_RECURSION });
        let too_deep = self.depth_of(activity) > most;
        if too_deep && optimistic {
            engine.assumes(format!(
                "{what} calls recurse at most {most} times (optimistic_{what}_recursion)"
            ));
        } else if too_deep {
            engine.gap(
                state,
                GapKind::Unsupported,
                format!(
                    "{what} calls can recurse more than {most} times; see {what}_recursion_limit"
                ),
            );
        }
        too_deep
    }

    /// The ways in which calldata can reach a method. Each has a condition, and the same data with its
    /// selector in plain sight, so that the engine does not wander into the other methods.
    pub(super) fn ways_to(
        &self,
        engine: &mut Engine,
        state: &mut State,
        method: &Method,
        data: &Data,
    ) -> Vec<(Term, Data)> {
        let (head, has_head) = (
            data.read(&mut state.facts, Term::from(0), 4),
            Term::from(4).le(data.length()),
        );

        let starting_with = |selector: Term| {
            let mut visible = Data::default();
            visible.push(selector, 4);
            visible.append(&data.slice(Term::from(4), data.length() - Term::from(4)));
            visible
        };
        if !method.is_fallback() {
            return vec![(
                has_head.and(head.equals(Term::int(method.selector))),
                starting_with(Term::int(method.selector)),
            )];
        }
        let selector = engine.fresh(state, "selector", Interval::unsigned(32));
        state.assume(selector.equals(head));
        let visible = starting_with(selector);
        // These are the terms that the dispatcher will build, so each of its tests is decided at once.
        let mut facts = state.facts.clone();
        if facts.assume(has_head).is_false() {
            return vec![(!has_head, data.clone())];
        }
        let word = visible.word(&mut facts, 0);
        let seen = facts.shift_right(Term::from(224), word);
        let others = self.suite.scene.deployed[method.contract]
            .methods
            .iter()
            .filter(|other| !other.is_fallback());
        let unmatched = others.map(|other| !facts.is_equal(Term::int(other.selector), seen));
        vec![
            (!has_head, data.clone()),
            (Term::all(unmatched.chain([has_head])), visible),
        ]
    }

    fn optimistic_fallback(
        &mut self,
        engine: &mut Engine,
        state: State,
        message: &Message,
    ) -> Outcome {
        engine.assumes("plain transfers go to accounts without code or to contracts of this run (optimistic_fallback)");
        let scene = &self.suite.scene;
        let fallbacks: Vec<_> = scene
            .methods()
            .filter(|method| method.is_fallback() && scene.deployed[method.contract].has_fallback())
            .cloned()
            .collect();
        self.dispatch(
            engine,
            state,
            message,
            &fallbacks,
            &mut |_, engine, mut state| {
                let has_no_code = state.code_size(message.target).equals(Term::from(0));
                let (plain, contract) = state.fork(has_no_code);
                let paid = plain.map(|state| {
                    engine.with_value(state, message, Reverts::Keep, |_, state| {
                        Outcome::returning(state, Data::default())
                    })
                });
                paid.unwrap_or_default().merge(
                    contract
                        .map(|state| Outcome::reverting(state, Data::default()))
                        .unwrap_or_default(),
                )
            },
        )
    }
}
