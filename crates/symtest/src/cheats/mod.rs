//! Cheatcodes. None reaches outside the run: `ffi` and file access are not among them.

mod assertions;
mod chain;
mod keys;
mod prank;
mod reverts;
mod symbols;
mod variables;

use std::sync::LazyLock;

use alloy_json_abi::Function;
use alloy_primitives::{Address, address, hex};
use proviso_evm::abi::{DynSolType, Value, decode};
use proviso_evm::{Data, Engine, GapKind, Message, Outcome, State};
use proviso_smt::Term;
use rustc_hash::FxHashMap;

use crate::accounts::{split_by_account, unsupported};
use crate::arguments::parameter_types;
use crate::run::Run;
pub(crate) use chain::block_value;
pub(crate) use keys::Keys;
pub(crate) use reverts::Expected;

pub(crate) const CONSOLE: Address = address!("000000000000000000636F6e736F6c652e6c6f67");
/// Foundry's `vm`, Halmos's `svm`, and the console.
pub(crate) const CHEAT_ADDRESSES: [Address; 3] = [
    address!("7109709ECfa91a80626fF3989D68f67F5b1DD12D"),
    address!("F3993A62377BCd56AE39D773740A5390411E8BC9"),
    CONSOLE,
];

/// One call to a cheatcode.
pub(crate) struct Cheat<'a> {
    engine: &'a mut Engine,
    state: &'a mut State,
    message: &'a Message,
    name: &'a str,
    types: &'a [DynSolType],
    arguments: &'a [Value],
}

/// The return data, or what is unsupported about the call.
type Reply = Result<Data, String>;
type Handler = fn(&mut Run, &mut Cheat) -> Reply;

struct Entry {
    name: String,
    types: Vec<DynSolType>,
    handler: Handler,
}

static CHEATS: LazyLock<FxHashMap<[u8; 4], Entry>> = LazyLock::new(|| {
    let listed = [
        chain::CHEATS,
        keys::CHEATS,
        prank::CHEATS,
        reverts::CHEATS,
        symbols::CHEATS,
    ]
    .into_iter()
    .flatten();
    let all = listed
        .map(|&(signature, handler)| (signature.to_owned(), handler))
        .chain(assertions::cheats())
        .chain(variables::cheats());
    let entry = |(signature, handler): (String, Handler)| {
        let function = Function::parse(&signature).ok()?;
        Some((
            function.selector().0,
            Entry {
                types: parameter_types(&function)?,
                name: function.name,
                handler,
            },
        ))
    };
    all.filter_map(entry).collect()
});

impl Cheat<'_> {
    fn word(&self, index: usize) -> Term {
        self.arguments
            .get(index)
            .and_then(Value::as_word)
            .unwrap_or(Term::from(0))
    }

    /// An argument that must be a constant up to `most`.
    fn size(&mut self, index: usize, most: usize) -> Result<usize, String> {
        let size = self.state.facts.pinned(self.word(index)).as_usize();
        size.filter(|&size| size <= most)
            .ok_or(format!("a size that is unknown or above {most}"))
    }

    fn bytes(&self, index: usize) -> Result<Data, String> {
        match self.arguments.get(index) {
            Some(Value::Bytes(data)) => Ok(data.clone()),
            _ => Err("no bytes".into()),
        }
    }

    fn text(&mut self, index: usize) -> Option<String> {
        let bytes = self.bytes(index).ok()?.to_bytes(&mut self.state.facts)?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Gives up on the executions where the condition fails.
    fn require(&mut self, condition: Term, otherwise: &str) {
        if let Some(rest) = self.state.assuming(!condition) {
            let what = format!("the cheatcode {} with {otherwise}", self.name);
            self.engine.gap(&rest, GapKind::Unsupported, what);
        }
        self.state.assume(condition);
    }
}

fn nothing() -> Reply {
    Ok(Data::default())
}

impl Run<'_> {
    pub(crate) fn cheat(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
    ) -> Outcome {
        let Some(selector) = message.data.selector(&mut state.facts) else {
            return unsupported(engine, &state, "a cheatcode with an unknown selector");
        };
        let Some(Entry {
            name,
            types,
            handler,
        }) = CHEATS.get(&selector)
        else {
            return unsupported(
                engine,
                &state,
                format!("the cheatcode {}", self.cheat_name(selector)),
            );
        };
        let arguments = decode(&mut state.facts, types, &message.data, Term::from(4));
        let states = match arguments.first().and_then(Value::as_word) {
            Some(address) if matches!(name.as_str(), "load" | "store") => {
                let cases = split_by_account(state, address).into_iter();
                cases.map(|(state, _)| state).collect()
            }
            _ => vec![state],
        };
        let outcomes = states.into_iter().map(|mut state| {
            let mut cheat = Cheat {
                engine,
                state: &mut state,
                message,
                name,
                types,
                arguments: &arguments,
            };
            match handler(self, &mut cheat) {
                _ if state.is_dead() => Outcome::default(),
                Ok(data) => Outcome::returning(state, data),
                Err(what) => {
                    unsupported(engine, &state, format!("the cheatcode {name} with {what}"))
                }
            }
        });
        Outcome::merge_all(outcomes.collect())
    }

    /// The name that some interface of the test gives to a selector.
    fn cheat_name(&self, selector: [u8; 4]) -> String {
        let selector = hex::encode(selector);
        let mut functions = self
            .test
            .scene
            .build
            .ast()
            .contracts()
            .flat_map(|contract| contract.members("FunctionDefinition"));
        let function = functions.find(|function| function.string("functionSelector") == selector);
        function.map_or(format!("0x{selector}"), |function| {
            function.name().to_owned()
        })
    }
}
