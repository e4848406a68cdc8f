//! Arbitrary values, and the conversions between CVL's `env` and the engine's.

use std::rc::Rc;

use proviso_cvl::Ty;
use proviso_evm::abi::{self, Array, DynSolType};
use proviso_evm::{Engine, Environment, Message, State};
use proviso_smt::{Interval, Term, power_of_two};

use super::path::{Exec, Flow};
use super::value::{Value, abi_type, dense_range, member, word};

impl Exec<'_, '_> {
    pub fn fresh(&mut self, name: &str, ty: &Ty) -> Flow<Value> {
        if self.run.quantified > 0 {
            return self.unsupported("an arbitrary value inside a quantifier");
        }
        Ok(match ty {
            Ty::CalldataArg => Value::Calldata(self.engine.unique(&self.path.state, "calldataarg")),
            Ty::Tuple(types) => Value::Results(
                types
                    .iter()
                    .map(|ty| self.fresh(name, ty))
                    .collect::<Flow<_>>()?,
            ),
            _ => match fresh_data(self.engine, &self.path.state, name, ty) {
                Some(data) => Value::Data(data),
                None => return self.unsupported(format!("an arbitrary {ty}")),
            },
        })
    }

    /// The same arbitrary value wherever it is asked for by this name.
    pub fn shared(&mut self, name: &str, ty: &Ty) -> Flow<abi::Value> {
        let name = format!("{name} ({ty})");
        if !self.run.shared.contains_key(&name) {
            let Some(data) = fresh_data(self.engine, &self.run.root, &name, ty) else {
                return self.unsupported(format!("an arbitrary {ty}"));
            };
            self.run.shared.insert(name.clone(), data);
        }
        Ok(self.run.shared[&name].clone())
    }

    pub fn abi_types(&mut self, types: &[Ty]) -> Flow<Vec<DynSolType>> {
        types
            .iter()
            .map(|ty| {
                abi_type(ty).map_or_else(
                    || self.unsupported(format!("passing {ty} to or from a contract")),
                    Ok,
                )
            })
            .collect()
    }
}

fn fresh_data(engine: &mut Engine, state: &State, name: &str, ty: &Ty) -> Option<abi::Value> {
    Some(match ty {
        _ if ty.is_scalar() => {
            let (range, shift) = dense_range(ty);
            abi::Value::Word(
                engine
                    .fresh(state, name, range)
                    .scaled(&power_of_two(shift)),
            )
        }
        _ if *ty == Ty::env() => {
            let sender = engine.fresh(
                state,
                &format!("{name}.msg.sender"),
                Interval::unsigned(160),
            );
            let value = engine.fresh(state, &format!("{name}.msg.value"), Interval::unsigned(256));
            env_value(sender, value, &engine.fresh_environment(state, name))
        }
        Ty::Struct(def) => {
            let field = |(field, ty): &(String, Ty)| {
                fresh_data(engine, state, &format!("{name}.{field}"), ty)
            };
            abi::Value::Tuple(def.fields.iter().map(field).collect::<Option<_>>()?)
        }
        _ => with_valid_enums(engine.fresh_value(state, name, &abi_type(ty)?), ty),
    })
}

/// The ABI knows an enum only as a byte.
fn with_valid_enums(value: abi::Value, ty: &Ty) -> abi::Value {
    match (value, ty) {
        (abi::Value::Word(byte), Ty::Enum(def)) => abi::Value::Word(
            byte.lt(Term::from(def.members.len()))
                .ite(byte, Term::from(0)),
        ),
        (abi::Value::Tuple(members), Ty::Struct(def)) => abi::Value::Tuple(
            members
                .into_iter()
                .zip(&def.fields)
                .map(|(member, (_, ty))| with_valid_enums(member, ty))
                .collect(),
        ),
        (abi::Value::Array(array), Ty::Array(element, _)) => {
            let element = element.clone();
            abi::Value::Array(Array::new(array.length, move |facts, index| {
                with_valid_enums(array.item(facts, index), &element)
            }))
        }
        (other, _) => other,
    }
}

/// Laid out as [`Ty::env`] is. The gas price and the chain follow `tx.origin`, out of the spec's sight.
pub(super) fn env_value(sender: Term, value: Term, around: &Environment) -> abi::Value {
    let tuple =
        |words: &[Term]| abi::Value::Tuple(words.iter().copied().map(abi::Value::Word).collect());
    let Environment {
        number,
        timestamp,
        base_fee,
        blob_base_fee,
        coinbase,
        prevrandao,
        gas_limit,
        origin,
        gas_price,
        chain_id,
    } = *around;
    let block = tuple(&[
        number,
        timestamp,
        base_fee,
        blob_base_fee,
        coinbase,
        prevrandao,
        gas_limit,
    ]);
    abi::Value::Tuple(vec![
        tuple(&[sender, value]),
        tuple(&[origin, gas_price, chain_id]),
        block,
    ])
}

/// A call from outside, with no data yet.
pub(super) fn message(env: &abi::Value, target: Term) -> Message {
    let field = |group, index| word(member(member(env, group), index));
    let [origin, gas_price, chain_id] = [0, 1, 2].map(|index| field(1, index));
    let [
        number,
        timestamp,
        base_fee,
        blob_base_fee,
        coinbase,
        prevrandao,
        gas_limit,
    ] = std::array::from_fn(|index| field(2, index));
    let around = Environment {
        number,
        timestamp,
        base_fee,
        blob_base_fee,
        coinbase,
        prevrandao,
        gas_limit,
        origin,
        gas_price,
        chain_id,
    };
    Message::new(
        Rc::new(around),
        field(0, 0),
        target,
        field(0, 1),
        Default::default(),
    )
}
