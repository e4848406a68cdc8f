//! Identifiers for the spec, made from the contract's own.

use rustc_hash::FxHashSet;

/// Words that Certora's parser never takes as a name.
const KEYWORDS: &str = "ALL ALWAYS ASSERT_FALSE AUTO CONSTANT Create DELETE DISPATCH DISPATCHER HAVOC_ALL HAVOC_ECF \
    INDEX KEY NONDET PER_CALLEE_CONSTANT STORAGE Sload Sstore Tload Tstore UNRESOLVED assert assuming at axiom default \
    definition else event expect fallback false filtered function ghost good_description havoc if in indexed \
    init_state lastReverted lastStorage links mapping methods norevert persistent require requireInvariant \
    reset_storage return returns revert rule satisfy sort true void with withrevert xor";

/// Words that it takes as a member but not as a variable, and the names that every spec uses.
const TAKEN: &str = "args as builtin calldataarg calledContract currentContract description e env executingContract \
    exists f forall hook import invariant lastHasThrown later mathint method nativeBalances new now old onTransactionBoundary \
    override preserved selector sig storage strong sum unresolved use using usum weak";

fn is_among(words: &str, name: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}

/// Whether CVL can name a field or a method so.
pub fn is_member(name: &str) -> bool {
    !is_among(KEYWORDS, name)
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$')
}

pub fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}

/// The parts in camel case: `_assets` and `MAX_FEE` give `assetsMaxFee`.
pub fn joined<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let words = parts
        .into_iter()
        .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    let mut name = String::new();
    for word in words.filter(|word| !word.is_empty()) {
        let word = if word.chars().any(|c| c.is_ascii_lowercase()) {
            word.into()
        } else {
            word.to_ascii_lowercase()
        };
        name += &capitalised(&word);
    }
    match name.chars().next() {
        Some(first) if first.is_ascii_alphabetic() => {
            format!("{}{}", first.to_ascii_lowercase(), &name[1..])
        }
        _ => format!("value{name}"),
    }
}

/// The words of a name, in lower case: `_totalSupply` gives `total` and `supply`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        let starts_a_word = letter.is_ascii_uppercase() && !before.is_ascii_uppercase();
        spaced.extend(starts_a_word.then_some('_'));
        spaced.push(letter.to_ascii_lowercase());
    }
    let words = spaced.split(['_', '$']).filter(|word| !word.is_empty());
    words.map(String::from).collect()
}

/// Hands out names that differ from each other and from CVL's own.
#[derive(Clone, Default)]
pub struct Scope(FxHashSet<String>);

impl Scope {
    pub fn reserve(&mut self, name: &str) {
        self.0.insert(name.into());
    }

    pub fn fresh(&mut self, wish: &str) -> String {
        let variants = [wish.into(), format!("{wish}_")]
            .into_iter()
            .chain((2..).map(|n| format!("{wish}{n}")));
        let mut free = variants.filter(|name| is_member(name) && !is_among(TAKEN, name));
        free.find(|name| self.0.insert(name.clone()))
            .unwrap_or_default()
    }
}

/// `a`, `a and b`, or `a, b and c`, each in backquotes.
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>, conjunction: &str) -> String {
    let mut items: Vec<String> = items
        .into_iter()
        .map(|item| format!("`{}`", item.as_ref()))
        .collect();
    items.dedup();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_any_spelling_into_camel_case() {
        assert_eq!(joined(["_assets", "MAX_FEE"]), "assetsMaxFee");
        assert_eq!(joined(["$", "s_totalSupply"]), "sTotalSupply");
        assert_eq!(joined(["_", "0"]), "value0");
    }

    #[test]
    fn fresh_names_avoid_keywords_and_each_other() {
        let mut scope = Scope::default();
        assert_eq!(
            ["sum", "at", "id", "id", "id"].map(|wish| scope.fresh(wish)),
            ["sum_", "at_", "id", "id_", "id2"]
        );
    }
}
