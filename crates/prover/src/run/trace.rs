//! Telling a replayed execution in source names.

use alloy_primitives::{Address, B256, hex};
use proviso_cvl::{Method, Span, Ty};
use proviso_evm::{AccountId, Data, Engine, InitialValue, Message, Outcome, Step, abi};
use proviso_project::StorageKind;
use proviso_smt::{Facts, Term};
use proviso_verdict::{Call, Counterexample, Failure, NamedValue, Replay, StorageValue};

use super::ghosts::ghost_in;
use super::path::Exec;
use super::value::{Value, abi_type, member, word};
use super::{Context, Goal, Run};

/// The most items of an array, and bytes of a string, that are shown.
const SHOWN_ITEMS: usize = 16;
const SHOWN_BYTES: usize = 256;
/// Examples give the first `env` this sender, and later ones the next numbers.
const FIRST_SENDER: usize = 0x1000;

/// A call in the trace, and the types of its results.
pub(super) struct Logged(usize, Vec<Ty>);

fn show(engine: &Engine, value: &abi::Value, ty: &Ty) -> String {
    let facts = &mut Facts::default();
    match (value, ty) {
        (abi::Value::Word(word), _) => show_word(engine, *word, ty),
        (abi::Value::Bytes(data), _) => match (
            data.to_bytes(facts)
                .filter(|bytes| bytes.len() <= SHOWN_BYTES),
            ty,
        ) {
            (Some(bytes), Ty::String) => format!("\"{}\"", bytes.escape_ascii()),
            (Some(bytes), _) => bytes.to_string(),
            (None, _) => format!("({} bytes)", data.length()),
        },
        (abi::Value::Tuple(members), Ty::Struct(def)) => {
            let fields = members
                .iter()
                .zip(&def.fields)
                .map(|(member, (name, ty))| format!("{name}: {}", show(engine, member, ty)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        (abi::Value::Array(array), Ty::Array(element, _)) => match array
            .length
            .as_usize()
            .filter(|length| *length <= SHOWN_ITEMS)
        {
            Some(length) => {
                let items = (0..length)
                    .map(|index| show(engine, &array.item(facts, Term::from(index)), element));
                format!("[{}]", items.collect::<Vec<_>>().join(", "))
            }
            None => format!("({} items)", array.length),
        },
        _ => "?".into(),
    }
}

fn show_word(engine: &Engine, word: Term, ty: &Ty) -> String {
    let bytes = B256::from(word.as_word().unwrap_or_default());
    match ty {
        Ty::Bool => (!word.is_zero()).to_string(),
        Ty::Address => match engine
            .account_ids()
            .map(|id| engine.account(id))
            .find(|account| account.address == word)
        {
            Some(account) => account.name.clone(),
            None if bytes[..28] == [0; 28] => format!("{:#x}", word.as_word().unwrap_or_default()),
            None => Address::from_word(bytes).to_string(),
        },
        Ty::FixedBytes(size) => hex::encode_prefixed(&bytes[..*size as usize]),
        Ty::Enum(def) => word
            .as_usize()
            .and_then(|index| def.members.get(index))
            .cloned()
            .unwrap_or_else(|| word.to_string()),
        _ => word
            .as_int()
            .map_or_else(|| "?".into(), |value| value.to_string()),
    }
}

fn show_encoded(engine: &Engine, data: &Data, start: usize, types: &[Ty]) -> Vec<String> {
    let abi_types: Vec<_> = types
        .iter()
        .map(abi_type)
        .collect::<Option<_>>()
        .unwrap_or_default();
    let values = abi::decode(&mut Facts::default(), &abi_types, data, Term::from(start));
    values
        .iter()
        .zip(types)
        .map(|(value, ty)| show(engine, value, ty))
        .collect()
}

/// As in `Vault.positions[0x1000].shares`, with each key shown as its type is.
fn show_path(engine: &Engine, initial: &InitialValue) -> String {
    let layout = initial.place.layout();
    let (mut path, mut at) = (engine.account(initial.account).name.clone(), None);
    for step in &initial.steps {
        let kind = at.map(|ty| &layout[ty].kind);
        let (text, next) = match (step, kind) {
            (Step::Member(name), _) => {
                let members = if let Some(StorageKind::Struct(members)) = kind {
                    members
                } else {
                    &layout.variables
                };
                (
                    format!(".{name}"),
                    members
                        .iter()
                        .rfind(|member| member.name == *name)
                        .map(|member| member.ty),
                )
            }
            (Step::Key(term), Some(StorageKind::Mapping { key, value })) => (
                format!(
                    "[{}]",
                    show_word(engine, *term, &Ty::of_stored(layout, *key))
                ),
                Some(*value),
            ),
            (Step::HashedKey(_), Some(StorageKind::Mapping { value, .. })) => {
                ("[(a byte string)]".into(), Some(*value))
            }
            (
                Step::Index(index),
                Some(StorageKind::Array { element } | StorageKind::FixedArray { element, .. }),
            ) => (format!("[{index}]"), Some(*element)),
            (Step::Length, _) => (".length".into(), None),
            (Step::Word(index), _) => (format!(" (word {index})"), None),
            _ => return initial.name.clone(),
        };
        (path, at) = (path + &text, next);
    }
    path
}

impl Run<'_> {
    fn is_tracing(&self) -> bool {
        // The calls inside a hook or an invariant's condition are the spec's bookkeeping.
        self.replay.is_some()
            && self.conditions.trace.is_none()
            && self.context != Context::Hook
            && (self.context != Context::Other || !self.frames.is_empty())
    }

    fn push_call(
        &mut self,
        engine: &Engine,
        method: String,
        inputs: &[(String, Ty)],
        args: Vec<String>,
        message: &Message,
    ) -> usize {
        let is_outermost = self.frames.is_empty();
        let nonzero = |term: Term| (!term.is_zero()).then(|| term.to_string());
        self.calls.push(Call {
            method,
            args,
            arg_names: inputs.iter().map(|(name, _)| name.clone()).collect(),
            sender: (is_outermost && !message.caller.is_zero())
                .then(|| show_word(engine, message.caller, &Ty::Address)),
            value: nonzero(message.value),
            timestamp: nonzero(message.environment.timestamp).filter(|_| is_outermost),
            block: nonzero(message.environment.number)
                .filter(|_| is_outermost && self.suite.setting.history.is_some()),
            depth: self.frames.len() as u32,
            ..Call::default()
        });
        self.calls.len() - 1
    }

    pub(super) fn log_call(
        &mut self,
        engine: &Engine,
        account: Option<AccountId>,
        message: &Message,
    ) -> Option<Logged> {
        let selector = self.is_tracing().then(|| {
            message
                .data
                .selector(&mut Facts::default())
                .map(u32::from_be_bytes)
        })?;
        let is_it = |method: &&std::sync::Arc<Method>| {
            Some(method.selector) == selector
                && account.is_none_or(|account| account.0 == method.contract)
        };
        let method = self.suite.scene.methods().find(is_it);
        let mut summarised = self
            .suite
            .spec
            .summaries
            .iter()
            .filter_map(|entry| entry.method.as_ref());
        let method = method
            .map(|method| &**method)
            .or_else(|| summarised.find(|method| Some(method.selector) == selector));
        Some(self.log_message(engine, message, method))
    }

    pub(super) fn log_summarised(
        &mut self,
        engine: &Engine,
        message: &Message,
        method: Option<&Method>,
        internal: bool,
    ) -> Option<Logged> {
        self.is_tracing()
            .then(|| match method.filter(|_| internal) {
                Some(method) => Logged(
                    self.push_call(engine, method.signature.clone(), &[], Vec::new(), message),
                    method.outputs.clone(),
                ),
                None => self.log_message(engine, message, method),
            })
    }

    fn log_message(
        &mut self,
        engine: &Engine,
        message: &Message,
        method: Option<&Method>,
    ) -> Logged {
        let target = show_word(engine, message.target, &Ty::Address);
        let Some(method) = method else {
            let data = show(engine, &abi::Value::Bytes(message.data.clone()), &Ty::Bytes);
            return Logged(
                self.push_call(
                    engine,
                    format!("{target}.call(bytes)"),
                    &[],
                    vec![data],
                    message,
                ),
                Vec::new(),
            );
        };
        let args = show_encoded(engine, &message.data, 4, &method.input_types());
        Logged(
            self.push_call(
                engine,
                format!("{target}.{}", method.signature),
                &method.inputs,
                args,
                message,
            ),
            method.outputs.clone(),
        )
    }

    pub(super) fn log_constructor(
        &mut self,
        engine: &Engine,
        constructor: &Method,
        arguments: &[abi::Value],
        message: &Message,
    ) {
        if self.is_tracing() {
            let args = arguments
                .iter()
                .zip(&constructor.inputs)
                .map(|(value, (_, ty))| show(engine, value, ty))
                .collect();
            self.push_call(
                engine,
                self.suite.scene.label(constructor),
                &constructor.inputs,
                args,
                message,
            );
        }
    }

    pub(super) fn log_outcome(
        &mut self,
        engine: &Engine,
        logged: Option<Logged>,
        outcome: &Outcome,
    ) {
        let Some(Logged(index, results)) = logged else {
            return;
        };
        self.calls[index].reverted = outcome.reverted.is_some();
        if let Some(exit) = &outcome.returned {
            self.calls[index].returns = show_encoded(engine, &exit.data, 0, &results);
        }
    }
}

impl Exec<'_, '_> {
    /// Asks that an example keep this value plain and small.
    pub fn note_input(&mut self, value: &Value, ty: &Ty) {
        let conditions = &mut self.run.conditions;
        match value {
            Value::Data(env) if *ty == Ty::env() => {
                let sender = word(member(member(env, 0), 0));
                conditions
                    .preferences
                    .push(sender.equals(Term::from(FIRST_SENDER + self.run.senders)));
                self.run.senders += 1;
                conditions.inputs.push(word(member(member(env, 0), 1)));
            }
            Value::Data(abi::Value::Word(word)) if ty.is_integer() => conditions.inputs.push(*word),
            _ => {}
        }
    }

    pub fn record_failure(&mut self, span: Span, message: Option<&str>) {
        if matches!(self.run.replay, Some((_, Goal::Failure))) {
            let suite = self.run.suite;
            let assertion = suite.sources.excerpt(span).trim_end_matches(';').to_owned();
            self.record(Some(Failure {
                assertion,
                message: message.map(str::to_owned),
                source: Some(suite.source_line(span)),
            }));
        }
    }

    pub fn record_witness(&mut self, span: Span) {
        if matches!(self.run.replay, Some((_, Goal::Witness(goal))) if (goal.file, goal.start) == (span.file, span.start))
        {
            self.record(None);
        }
    }

    fn record(&mut self, failure: Option<Failure>) {
        if self.run.conditions.trace.is_some() {
            return;
        }
        let mut values = Vec::new();
        for (variable, value) in self.frame.iter().zip(&self.path.locals) {
            let (name, Some(Value::Data(value))) = (&variable.name, value) else {
                continue;
            };
            if variable.ty != Ty::env() {
                values.push(NamedValue::new(
                    name,
                    show(self.engine, value, &variable.ty),
                ));
                continue;
            }
            for (field, group, index, ty) in [
                ("msg.sender", 0, 0, Ty::Address),
                ("msg.value", 0, 1, Ty::Mathint),
                ("block.number", 2, 0, Ty::Mathint),
                ("block.timestamp", 2, 1, Ty::Mathint),
            ] {
                let field_value = word(member(member(value, group), index));
                if !field_value.is_zero() || ty == Ty::Address {
                    values.push(NamedValue::new(
                        format!("{name}.{field}"),
                        show_word(self.engine, field_value, &ty),
                    ));
                }
            }
        }
        values.extend(self.ghost_values());
        let replay = if self.engine.summarised {
            Replay::Summarised
        } else {
            Replay::Evm
        };
        let storage = self.storage_values();
        self.run.conditions.trace = Some(Counterexample {
            replay,
            calls: self.run.calls.clone(),
            values,
            storage,
            failure,
        });
    }

    /// The storage that the run has read, as it was at the start and as it is now.
    fn storage_values(&mut self) -> Vec<StorageValue> {
        let read = self.engine.initial_storage().to_vec();
        let describe = |initial: &InitialValue| {
            let ty = Ty::of_value(initial.kind, initial.bytes, "");
            let now = self
                .engine
                .read_place(&mut self.path.state, &initial.place)
                .ok()
                .filter(|now| *now != initial.value);
            StorageValue {
                path: show_path(self.engine, initial),
                before: show_word(self.engine, initial.value, &ty),
                after: now.map(|now| show_word(self.engine, now, &ty)),
            }
        };
        read.iter().map(describe).collect()
    }

    /// The entries of ghosts that the run touched, as they were at the start and as they are now.
    fn ghost_values(&self) -> Vec<NamedValue> {
        let mut values = Vec::new();
        for (index, ghost) in self.run.suite.spec.ghosts.iter().enumerate() {
            for keys in self.run.ghosts.entries(index) {
                let brackets = keys
                    .iter()
                    .zip(&ghost.keys)
                    .map(|(key, ty)| format!("[{}]", show_word(self.engine, *key, ty)));
                let shown = |world| {
                    show_word(
                        self.engine,
                        ghost_in(world, &Facts::default(), ghost, keys),
                        &ghost.value,
                    )
                };
                let now = shown(&self.path.state.world);
                let value = match self
                    .run
                    .start
                    .as_ref()
                    .map(shown)
                    .filter(|before| *before != now)
                {
                    Some(before) => format!("{now} (was {before})"),
                    None => now,
                };
                values.push(NamedValue::new(
                    format!("{}{}", ghost.name, brackets.collect::<String>()),
                    value,
                ));
            }
        }
        values
    }
}
