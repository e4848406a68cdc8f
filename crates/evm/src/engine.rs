//! The accounts of a run, its unknowns, and what it had to leave out.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use proviso_smt::{BigInt, Function, Interval, ShouldStop, Term, ones};

use crate::abstain::Operation;
use crate::state::Origin;
use crate::storage::Slots;
use crate::unknowns::Choices;
use crate::{Cell, Program, Scope, State, Unknown};

/// No account lies below this address, where chains keep their precompiles.
const FIRST_ACCOUNT: u32 = 0x1_0000;

#[derive(Clone)]
pub struct Settings {
    /// How often the body of a loop may run when its trip count is not concrete.
    pub loop_bound: usize,
    /// Assume that loops end within the bound, and record no gap.
    pub optimistic_loops: bool,
    /// Data of unknown length is hashed exactly up to this many bytes. A longer hash is arbitrary.
    pub hashing_bound: usize,
    /// Assume that hashed data stays within the bound.
    pub optimistic_hashing: bool,
    /// How many paths with unlike memory are kept apart in the outermost frame, before they are merged.
    pub outer_paths: usize,
    /// Run a caller once for each length of a reply, if it has one of a few.
    pub splits_replies: bool,
    /// Polled often. Once it holds, every open path ends in a gap.
    pub should_stop: ShouldStop,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            loop_bound: 1,
            optimistic_loops: false,
            hashing_bound: 224,
            optimistic_hashing: false,
            outer_paths: crate::symbolic::MOST_KEPT_APART,
            splits_replies: false,
            should_stop: Arc::new(|| false),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(pub usize);

#[derive(Clone)]
pub struct Account {
    /// Unique among the accounts.
    pub name: String,
    pub program: Arc<Program>,
    pub address: Term,
    /// Whether it was added during the run, as a replay will add it again.
    is_placed: bool,
}

/// Executions that were not followed. Nothing is proved until each is shown to be unreachable.
#[derive(Clone, Debug)]
pub struct Gap {
    pub kind: GapKind,
    pub reach: Term,
    pub detail: String,
    /// The account whose runtime code was running, and the position in it.
    pub at: Option<(AccountId, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// A larger [`Settings::loop_bound`] would go further.
    LoopBound,
    Unsupported,
    Stopped,
}

pub struct Engine {
    pub settings: Settings,
    pub gaps: Vec<Gap>,
    /// Sentences for the report.
    pub assumptions: BTreeSet<String>,
    /// Conditions that a model should meet if it can, to be small and easy to replay.
    pub preferences: Vec<Term>,
    /// Whether a made-up answer stood in for code, as it does for an unknown callee.
    pub summarised: bool,
    pub(crate) accounts: Vec<Account>,
    pub(crate) choices: Choices,
    pub(crate) slots: Slots,
    pub(crate) depth: usize,
    pub(crate) halted: Vec<State>,
    pub(crate) operations: Vec<Operation>,
    /// The account whose runtime code is running, and the position in it.
    pub position: Option<(AccountId, usize)>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            gaps: Vec::new(),
            assumptions: BTreeSet::new(),
            preferences: Vec::new(),
            summarised: false,
            accounts: Vec::new(),
            choices: Choices::default(),
            slots: Slots::default(),
            depth: 0,
            halted: Vec::new(),
            operations: Vec::new(),
            position: None,
        }
    }

    /// An engine with the same accounts that repeats this one's choices on the model's path.
    ///
    /// Drive it from [`Self::genesis`] as this one was driven. Every term is then a constant, hashes
    /// are real, storage is kept by slot, and bytecode runs on revm's interpreter.
    pub fn replay(&self, model: impl Fn(&Function, &[BigInt]) -> BigInt + 'static) -> Self {
        let mut replay = Self::new(self.settings.clone());
        replay.choices = self.choices.replay(Rc::new(model));
        for account in self
            .accounts
            .iter()
            .take_while(|account| !account.is_placed)
        {
            replay.add_account(&account.name, account.program.clone());
        }
        replay
    }

    pub fn is_replay(&self) -> bool {
        self.choices.valuation.is_concrete()
    }

    /// Adds a contract or library at an unknown address. Libraries are linked by name.
    pub fn add_account(&mut self, name: &str, program: Arc<Program>) -> AccountId {
        let range = Interval::new(FIRST_ACCOUNT, ones(160));
        let address = self
            .constant_unknown(&format!("address of {name}"), range)
            .apply(&[]);
        self.accounts.push(Account {
            name: name.to_owned(),
            program,
            address,
            is_placed: false,
        });
        AccountId(self.accounts.len() - 1)
    }

    /// Adds an account during a run, at a given address. It has no code until it is deployed.
    pub fn place_account(&mut self, name: &str, program: Arc<Program>, address: Term) -> AccountId {
        self.accounts.push(Account {
            name: name.to_owned(),
            program,
            address,
            is_placed: true,
        });
        AccountId(self.accounts.len() - 1)
    }

    /// Replaces an account's code, once a constructor that was not compiled from source has made it.
    pub fn set_program(&mut self, account: AccountId, program: Arc<Program>) {
        self.accounts[account.0].program = program;
    }

    /// How many call frames are open.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn account(&self, id: AccountId) -> &Account {
        &self.accounts[id.0]
    }

    pub fn account_ids(&self) -> impl Iterator<Item = AccountId> + use<> {
        (0..self.accounts.len()).map(AccountId)
    }

    /// Any state in which the accounts are deployed at different addresses.
    pub fn genesis(&self) -> State {
        let mut state = State::new(self.choices.valuation.clone());
        for (index, account) in self.accounts.iter().enumerate() {
            for earlier in &self.accounts[..index] {
                state.assume(!account.address.equals(earlier.address));
            }
            state.set_code_size(
                account.address,
                account.program.contract.runtime.bytes.len(),
            );
        }
        state
    }

    /// Returns the proposal, or in a replay what was chosen at this point of the symbolic run.
    ///
    /// Use it for any decision that depends on the shape of a term, which a replay cannot see.
    pub fn choose(&mut self, state: &State, label: &str, proposal: usize) -> usize {
        self.choices.choose(state, label, proposal)
    }

    /// A number, never zero, that no other call returns.
    pub fn unique(&mut self, state: &State, label: &str) -> usize {
        self.choices.count += 1;
        self.choose(state, label, self.choices.count)
    }

    /// A new unknown value.
    pub fn fresh(&mut self, state: &State, name: &str, range: Interval) -> Term {
        self.fresh_function(state, name, range).apply(&[])
    }

    /// A new unknown Boolean.
    pub fn fresh_bool(&mut self, state: &State, name: &str) -> Term {
        !self
            .fresh(state, name, Interval::unsigned(1))
            .equals(Term::from(0))
    }

    /// A new unknown function.
    pub fn fresh_function(&mut self, state: &State, name: &str, range: Interval) -> Unknown {
        let number = self.unique(state, name);
        self.constant_unknown(&format!("{name}#{number}"), range)
    }

    /// The one unknown function with this name and range.
    pub fn constant_unknown(&self, name: &str, range: Interval) -> Unknown {
        Unknown {
            function: Function::new(name, range),
            valuation: self.choices.valuation.clone(),
        }
    }

    /// Forgets every table of a scope.
    pub fn havoc(&mut self, state: &mut State, scope: Scope) {
        let epoch = self.unique(state, "havoc");
        state.world.reset(scope, None, Origin::Unknown { epoch });
    }

    /// Forgets what a scope holds wherever it has not been written.
    pub fn forget_unwritten(&mut self, state: &mut State, scope: Scope) {
        let epoch = self.unique(state, "havoc");
        state.world.rebase(scope, Origin::Unknown { epoch });
    }

    /// Forgets one table.
    pub fn havoc_cell(&mut self, state: &mut State, scope: Scope, cell: &Cell) {
        let epoch = self.unique(state, "havoc");
        state
            .world
            .reset(scope, Some(cell), Origin::Unknown { epoch });
    }

    /// From a hook: makes the running frame revert for these executions, which the hook must take out
    /// of the state that goes on.
    pub fn revert_frame(&mut self, state: State) {
        self.halted.push(state);
    }

    pub fn assumes(&mut self, assumption: impl Into<String>) {
        self.assumptions.insert(assumption.into());
    }

    /// Gives up on the executions of a state.
    pub fn gap(&mut self, state: &State, kind: GapKind, detail: impl Into<String>) {
        if !state.is_dead() {
            let (reach, detail) = (state.reach(), detail.into());
            self.gaps.push(Gap {
                kind,
                reach,
                detail,
                at: self.position,
            });
        }
    }

    /// Gives up on executions that go past the loop bound, or assumes them away if so set.
    pub fn past_loop_bound(&mut self, state: &State, what: &str) {
        let bound = self.settings.loop_bound;
        if self.settings.optimistic_loops {
            self.assumes(format!(
                "loops end within {bound} iterations (optimistic_loop)"
            ));
        } else {
            self.gap(
                state,
                GapKind::LoopBound,
                format!("{what} can go past {bound} iterations"),
            );
        }
    }
}
