//! Runs a contract's methods from any state and prints what comes out:
//! `terms ROOT FILE CONTRACT plain|optimised|ir [METHOD]`. Naming a method prints its terms.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use alloy_dyn_abi::Specifier;
use alloy_json_abi::Function;
use proviso_evm::abi::DynSolType;
use proviso_evm::{Engine, Message, PlainHost, Program, Reverts, Scope, Settings};
use proviso_project::{Request, compile};
use proviso_smt::{Interval, Node, Term};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [root, file, name, pipeline, method @ ..] = &arguments[..] else {
        return Err("usage: terms ROOT FILE CONTRACT plain|optimised|ir [METHOD]".into());
    };
    let mut request = Request {
        root: root.into(),
        files: vec![file.clone()],
        ..Request::default()
    };
    request.settings.optimizer = (pipeline != "plain").then_some(200);
    request.settings.via_ir = pipeline == "ir";
    let build = compile(&request)?;
    let contract = build
        .contracts
        .iter()
        .find(|contract| contract.name == *name)
        .ok_or("no such contract")?;
    let program = Program::new(contract.clone());
    for function in contract
        .abi
        .functions()
        .filter(|f| method.is_empty() || method.contains(&f.name))
    {
        let types: Vec<_> = function
            .inputs
            .iter()
            .map(Specifier::resolve)
            .collect::<Result<_, _>>()?;
        let run = || show(program.clone(), function, &types, !method.is_empty());
        proviso_work::on_large_stack(|| proviso_smt::scope(run));
    }
    Ok(())
}

fn show(program: Arc<Program>, function: &Function, types: &[DynSolType], in_full: bool) {
    let start = Instant::now();
    let mut engine = Engine::new(Settings {
        loop_bound: 2,
        ..Settings::default()
    });
    let account = engine.add_account("C", program);
    let mut state = engine.genesis();
    let environment = engine.fresh_environment(&state, "e");
    let caller = engine.fresh(&state, "caller", Interval::unsigned(160));
    let inputs = function.inputs.iter().zip(types);
    let values: Vec<_> = inputs
        .map(|(input, ty)| engine.fresh_value(&state, &input.name, ty))
        .collect();
    let data = engine.encode_call(&mut state, function.selector().0, types, &values);
    let message = Message::new(
        environment,
        caller,
        engine.account(account).address,
        Term::from(0),
        data,
    );
    let mut named = Vec::new();
    if let Some(mut exit) = engine
        .call(&mut PlainHost, state, account, &message, Reverts::Drop)
        .returned
    {
        named.extend(
            exit.state
                .guards()
                .into_iter()
                .map(|guard| ("guard".to_owned(), guard)),
        );
        for (cell, keys) in exit.state.world.written(Scope::Storage(account)) {
            named.push((
                format!("{} {keys:.1?}", cell.name()),
                exit.state.read(Scope::Storage(account), &cell, &keys),
            ));
        }
        for index in 0..function.outputs.len() {
            let word = exit.data.word(&mut exit.state.facts, 32 * index);
            named.push(("result".to_owned(), exit.state.facts.refresh(word)));
        }
    }
    let cone = Term::cone(named.iter().map(|(_, term)| *term));
    let count = |test: fn(&Node) -> bool| cone.iter().filter(|term| test(&term.node())).count();
    let cut = count(|node| {
        matches!(
            node,
            Node::Bits { .. } | Node::Signed { .. } | Node::Fields(_)
        )
    });
    let bitwise = count(|node| matches!(node, Node::Bitwise(..) | Node::Pow(..)));
    let gaps: Vec<_> = engine.gaps.iter().map(|gap| &gap.detail).collect();
    let (name, size, time) = (&function.name, cone.len(), start.elapsed());
    println!(
        "{name}: {size} terms, {cut} truncations, {bitwise} bitwise, {time:.1?}, gaps {gaps:?}"
    );
    if in_full {
        let is_shown =
            |term: &&Term| !matches!(*term.node(), Node::Int(_) | Node::Not(_) | Node::Apply(..));
        cone.iter()
            .filter(is_shown)
            .for_each(|term| println!("  #{} = {term:.1}", term.id()));
        named
            .iter()
            .for_each(|(name, term)| println!("  {name}: {term:.0}"));
    }
}
