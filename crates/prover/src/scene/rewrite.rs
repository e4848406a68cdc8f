//! Summaries of internal functions.
//!
//! An optimiser leaves no reliable trace of an internal function, so its body is replaced in the
//! source by a call to an address that is reserved for it. The calldata is the arguments
//! that the summary uses, and the prover answers it as it does any summarised call.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use proviso_cvl::Ty;
use proviso_cvl::typed::{CallKind, Spec, SummaryEntry};
use proviso_project::ast::{Function, FunctionKind, Node, Visibility};

use super::{Scene, types};
use crate::Error;

/// Gives back the return data that a summary's call replaced. Those of the summaries follow it.
pub(crate) const RESTORE_ADDRESS: usize = 0x5e77;

/// A function whose body has been replaced.
pub(crate) struct Replaced {
    /// An index into the spec's summaries.
    pub entry: usize,
    pub results: Vec<Ty>,
}

/// Replacements by where they start and end.
type Edits = BTreeMap<(usize, usize), String>;

impl Scene {
    /// This scene, compiled again with the spec's internal summaries in place, and those by number.
    pub(crate) fn with_summaries(
        self: &Arc<Self>,
        spec: &mut Spec,
    ) -> Result<(Arc<Scene>, Vec<Replaced>), Error> {
        let mut replaced = Vec::new();
        if spec
            .summaries
            .iter()
            .all(|entry| entry.kind != CallKind::Internal)
        {
            return Ok((self.clone(), replaced));
        }
        let mut files: BTreeMap<&str, (&str, Edits)> = BTreeMap::new();
        let mut used = vec![false; spec.summaries.len()];
        for unit in self.builds.iter().flat_map(|build| build.ast().units()) {
            let scopes = [unit].into_iter().chain(unit.members("ContractDefinition"));
            for function in scopes
                .flat_map(|scope| scope.members("FunctionDefinition"))
                .filter_map(Node::function)
            {
                let Some(index) = self.summary_of(&function, &spec.summaries) else {
                    continue;
                };
                used[index] = true;
                let number = replaced.len();
                replaced.push(Replaced {
                    entry: index,
                    results: results(&function),
                });
                let source = unit.source();
                let edits = &mut files
                    .entry(&source.name)
                    .or_insert((&source.text, Edits::new()))
                    .1;
                replace_body(
                    &function,
                    &spec.summaries[index],
                    number,
                    &helper_name(&source.name),
                    edits,
                );
            }
        }
        for (entry, _) in spec
            .summaries
            .iter()
            .zip(used)
            .filter(|(entry, used)| entry.kind == CallKind::Internal && !used)
        {
            spec.notes.push(format!(
                "No internal function matches the summary `{}`.",
                entry.text
            ));
        }
        let overlay = files.into_iter().map(|(name, (text, edits))| {
            (
                name.to_owned(),
                apply(text, &edits) + &helper(&helper_name(name)),
            )
        });
        let overlay = self.overlay.clone().into_iter().chain(overlay).collect();
        let scene = self.with_sources(overlay).map_err(|error| {
            Error::Setup(format!(
                "the sources do not compile with the internal summaries in place: {error}"
            ))
        })?;
        Ok((scene, replaced))
    }

    /// An exact entry comes before a wildcard.
    fn summary_of(&self, function: &Function, entries: &[SummaryEntry]) -> Option<usize> {
        if function.kind != FunctionKind::Function
            || function.visibility == Visibility::External
            || function.body.is_none()
        {
            return None;
        }
        let matches = |entry: &SummaryEntry| {
            let same_signature = entry.method.as_ref().is_some_and(|method| {
                let params = || {
                    function
                        .parameters
                        .iter()
                        .map(|param| types::cvl_type(function.node.ast(), &param.ty))
                        .collect::<Vec<_>>()
                };
                method.name == function.name
                    && Ty::abi_names(&params()) == Ty::abi_names(&method.input_types())
            });
            entry.kind == CallKind::Internal
                && same_signature
                && entry
                    .contract
                    .as_ref()
                    .is_none_or(|owner| self.provides(owner, function))
        };
        let matching = entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| matches(entry));
        matching
            .min_by_key(|(_, entry)| entry.contract.is_none())
            .map(|(index, _)| index)
    }

    /// Whether the function is the one that `owner` defines or inherits under its name.
    fn provides(&self, owner: &str, function: &Function) -> bool {
        let place = |node: Node| (node.source().name.clone(), node.span().start);
        function.contract.is_none_or(|contract| contract == owner)
            || types::definitions(&self.builds, owner)
                .flat_map(Node::functions)
                .any(|inherited| {
                    !inherited.is_overridden && place(inherited.node) == place(function.node)
                })
    }
}

fn results(function: &Function) -> Vec<Ty> {
    function
        .returns
        .iter()
        .map(|result| types::cvl_type(function.node.ast(), &result.ty))
        .collect()
}

fn replace_body(
    function: &Function,
    entry: &SummaryEntry,
    number: usize,
    helper: &str,
    edits: &mut Edits,
) {
    let mut replace = |Range { start, end }, text: String| edits.insert((start, end), text);
    let mut arguments = Vec::new();
    for (position, param) in function
        .parameters
        .iter()
        .enumerate()
        .filter(|(position, _)| entry.params[*position].is_some())
    {
        let mut name = param.name.to_owned();
        if name.is_empty() {
            name = format!("summarisedArgument{position}");
            replace(
                param.node.span().end..param.node.span().end,
                format!(" {name}"),
            );
        }
        arguments.push(name);
    }
    // A summary stands for the modifiers too.
    for modifier in function.node.list("modifiers") {
        replace(modifier.span().range(), line_breaks(modifier.text()));
    }
    // Paths that allocate alike merge well, so the memory is given back unless a result lives there.
    let is_scalar = results(function).iter().all(Ty::is_scalar);
    let (arguments, target) = (arguments.join(", "), RESTORE_ADDRESS + 1 + number);
    let ask = format!("{helper}.ask(abi.encode({arguments}), {target}, {is_scalar})");
    let types: Vec<&str> = function
        .returns
        .iter()
        .filter_map(|result| Some(result.node.child("typeName")?.text()))
        .collect();
    let statement = if types.is_empty() {
        ask
    } else {
        format!("return abi.decode({ask}, ({}))", types.join(", "))
    };
    if let Some(body) = function.body {
        replace(
            body.span().range(),
            format!("{{ {statement}; {}}}", line_breaks(body.text())),
        );
    }
}

/// Keeps later lines where they were, for messages.
fn line_breaks(text: &str) -> String {
    text.matches('\n').collect()
}

fn apply(text: &str, edits: &Edits) -> String {
    let mut edited = text.to_owned();
    edits
        .iter()
        .rev()
        .for_each(|((start, end), replacement)| edited.replace_range(start..end, replacement));
    edited
}

/// Files import each other, so each needs a name of its own.
fn helper_name(source: &str) -> String {
    format!(
        "Summary{}",
        alloy_primitives::hex::encode(&alloy_primitives::keccak256(source)[..8])
    )
}

/// A plain call that passes for `pure`. The optimiser must not think that it leaves storage alone.
fn helper(name: &str) -> String {
    format!(
        "
library {name} {{
    function send(bytes memory question, uint160 target) private returns (bytes memory) {{
        (bool answered, bytes memory answer) = address(target).call(question);
        if (!answered) revert();
        /// @solidity memory-safe-assembly
        assembly {{ pop(call(not(0), {RESTORE_ADDRESS}, 0, add(answer, mload(answer)), 32, 0, 0)) }}
        return answer;
    }}
    function ask(bytes memory question, uint160 target, bool frees) internal pure returns (bytes memory answer) {{
        function(bytes memory, uint160) internal returns (bytes memory) impure = send;
        function(bytes memory, uint160) internal pure returns (bytes memory) disguised;
        assembly {{ disguised := impure }}
        answer = disguised(question, target);
        if (frees) {{
            /// @solidity memory-safe-assembly
            assembly {{ mstore(0x40, question) }}
        }}
    }}
}}
"
    )
}
