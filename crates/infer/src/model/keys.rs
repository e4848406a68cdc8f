//! Which mappings are keyed by the same kind of thing, and what to call such a key.

use proviso_smt::Term;
use rustc_hash::FxHashMap;

use super::{Atom, FieldId, Model, Sort};
use crate::names;

/// Two key positions are in one class when some method uses one value in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyClass(usize);

#[derive(Default)]
pub struct Keys {
    classes: FxHashMap<(FieldId, usize), KeyClass>,
    names: FxHashMap<(FieldId, usize), String>,
}

impl Keys {
    pub(super) fn of(model: &Model) -> Self {
        let positions: Vec<(FieldId, usize)> = model
            .field_ids()
            .flat_map(|field| (0..model[field].arity()).map(move |key| (field, key)))
            .collect();
        let mapping = |(field, key): (FieldId, usize)| model[field].mapping(key);
        let first_alike = |position| {
            positions
                .iter()
                .position(|other| mapping(*other) == mapping(position))
                .unwrap_or(0)
        };
        let mut classes: FxHashMap<_, _> = positions
            .iter()
            .map(|&p| (p, KeyClass(first_alike(p))))
            .collect();
        let mut uses: FxHashMap<usize, Vec<String>> = FxHashMap::default();
        let mut first_use = FxHashMap::default();
        for (field, keys) in model.method_ids().flat_map(|method| model.accesses(method)) {
            for (index, key) in keys
                .into_iter()
                .enumerate()
                .filter(|(_, key)| !key.is_int_constant())
            {
                if let Some(Atom::Argument(method, word)) = model.atom(key) {
                    let name = &model[method].inputs[model[method].words[word].input].name;
                    uses.entry(first_alike((field, index)))
                        .or_default()
                        .extend((!name.is_empty()).then(|| name.clone()));
                }
                let (old, new) = (
                    classes[&(field, index)],
                    classes[&*first_use.entry(key).or_insert((field, index))],
                );
                classes
                    .values_mut()
                    .filter(|class| **class == old)
                    .for_each(|class| *class = new);
            }
        }
        let name = |position: (FieldId, usize)| {
            let used = uses
                .get(&first_alike(position))
                .map_or(&[][..], Vec::as_slice);
            let commonest = used
                .iter()
                .max_by_key(|name| used.iter().filter(|other| other == name).count());
            match (commonest, model[position.0].keys().nth(position.1)) {
                (Some(name), _) if !matches!(&**name, "to" | "from") => names::joined([&**name]),
                (_, Some(Sort::Address)) => "account".into(),
                _ => "key".into(),
            }
        };
        Self {
            names: positions
                .iter()
                .map(|&position| (position, name(position)))
                .collect(),
            classes,
        }
    }
}

impl Model<'_> {
    pub fn key_class(&self, field: FieldId, key: usize) -> KeyClass {
        self.keys.classes[&(field, key)]
    }

    /// A parameter for each key of a field. Fields of one row get the same ones.
    pub fn any_keys(&self, field: FieldId) -> Vec<Term> {
        let mut taken: Vec<String> = Vec::new();
        let parameter = |(index, sort)| {
            let mut name = self.keys.names[&(field, index)].clone();
            while taken.contains(&name) {
                name = names::joined(["other", &name]);
            }
            taken.push(name.clone());
            self.parameter(&name, sort)
        };
        self[field].keys().enumerate().map(parameter).collect()
    }

    /// Turns a fact about the rows that one call touches into a fact about all rows.
    ///
    /// `None` if an input or an unknown is left over.
    pub fn generalised(&self, term: Term) -> Option<Term> {
        let mut parameters: FxHashMap<Term, Term> = FxHashMap::default();
        for (field, keys) in Term::cone([term])
            .into_iter()
            .filter_map(|part| self.as_cell(part))
        {
            for (key, parameter) in keys.into_iter().zip(self.any_keys(field)) {
                let chosen = self
                    .atom(key)
                    .map_or(!key.is_int_constant(), |atom| atom.is_input());
                if chosen && !parameters.contains_key(&key) {
                    if parameters.values().any(|taken| *taken == parameter) {
                        return None;
                    }
                    parameters.insert(key, parameter);
                }
            }
        }
        let general = term.substitute(&parameters);
        let only_keys = !self
            .loose_atoms(general)
            .iter()
            .any(|atom| matches!(atom, Atom::Parameter(_)));
        (only_keys && self.is_expressible(general) && !self.mentions(general, Atom::is_input))
            .then_some(general)
    }

    /// The atoms of a term, leaving out those that serve only as keys.
    pub fn loose_atoms(&self, term: Term) -> Vec<Atom> {
        let (mut pending, mut seen, mut atoms) =
            (vec![term], rustc_hash::FxHashSet::default(), Vec::new());
        while let Some(part) = pending.pop() {
            match self.atom(part) {
                _ if !seen.insert(part) => {}
                Some(atom) => atoms.push(atom),
                None => pending.extend(part.node().children()),
            }
        }
        atoms
    }

    /// Whether the caller chooses a quantity in the term, rather than only which rows it reads.
    pub fn has_loose_input(&self, term: Term) -> bool {
        self.loose_atoms(term).iter().any(Atom::is_input)
    }
}
