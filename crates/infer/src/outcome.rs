//! What a settled induction comes to: a spec, and the guesses that did not get into it.

use proviso_verdict::{Importance, Outcome, PropertyResult, Reason};

use crate::families::LOCK_RULES;
use crate::induction::{Answer, Candidate, Case, Induction, Standing};
use crate::model::{MethodId, Model};
use crate::property::{Form, Property};
use crate::spec::{Entry, Spec};
use crate::{Described, Shield, Written};

/// `None` if no guess stands.
pub fn written(induction: &Induction) -> Option<Written> {
    let (screen, model) = (induction.screen, induction.screen.model);
    let mut kept: Vec<&Candidate> = induction
        .candidates
        .iter()
        .filter(|candidate| candidate.is_in_suite())
        .collect();
    kept.sort_by_key(|candidate| candidate.property.importance);
    let outside_rules: Vec<Option<Property>> = kept
        .iter()
        .map(|candidate| candidate.property.outside_rule(model))
        .collect();
    let mut entries = Vec::new();
    for (candidate, outside) in kept.iter().zip(&outside_rules) {
        entries.push(Entry {
            property: &candidate.property,
            supports: candidate.supports(screen, false),
        });
        entries.extend(outside.iter().map(|property| Entry {
            property,
            supports: candidate.supports(screen, true),
        }));
    }
    let dead = induction.dead_methods();
    let spec = Spec::new(model, &entries, induction.reentry, &dead);

    let reverting = kept
        .iter()
        .filter(|candidate| matches!(candidate.property.form, Form::Reverts(_)));
    let lock_rules = kept.iter().filter(|it| it.property.unaided);
    let lock_rules: Vec<String> = lock_rules.map(|it| it.property.name.clone()).collect();
    let lock = model.lock().filter(|_| lock_rules.len() == LOCK_RULES);
    let shielded = |property: &Property| {
        let (lock, footprint) = (lock.as_ref()?, property.footprint(model));
        // A lock's own rules hold of a call at any depth, by induction on the calls inside it.
        let shields = |method| property.unaided || lock.shields(model, method, &footprint);
        let name = |it: MethodId| Some(format!("{}.{}", model.contract.name, model[it].signature));
        let methods = match &property.form {
            Form::Call { method, then } => {
                let both = shields(*method) && then.iter().all(|it| shields(it.method));
                Vec::from_iter(both.then_some(None))
            }
            _ => model
                .mutators()
                .filter(|&it| shields(it))
                .map(name)
                .collect(),
        };
        let rules = if property.unaided {
            Vec::new()
        } else {
            lock_rules.clone()
        };
        Some(Shield { methods, rules })
    };
    let describe = |entry: &Entry| {
        let property = entry.property;
        let leaves_some_out = matches!(property.form, Form::Invariant | Form::AnyCall { .. });
        let excuses = reverting
            .clone()
            .filter(|_| leaves_some_out)
            .map(|candidate| candidate.property.name.clone());
        // The rule requires the invariant, so one that a bug breaks would come to lean on itself.
        let holds = kept
            .iter()
            .any(|it| it.property.name == property.name && it.standing == Standing::Holding);
        let outside = property
            .outside_rule(model)
            .filter(|_| holds)
            .map(|rule| rule.name);
        Described {
            name: property.name.clone(),
            meaning: property.meaning.clone(),
            importance: property.importance,
            assumptions: spec.assumptions(property),
            is_urgent: property.is_invariant()
                || property.importance == Importance::Key
                || property.form == Form::Outside
                || property.unaided
                || matches!(property.form, Form::Reverts(_)),
            shield: shielded(property).unwrap_or_default(),
            rests_on: excuses.chain(outside).collect(),
        }
    };
    let properties: Vec<Described> = entries.iter().map(describe).collect();
    (!properties.is_empty()).then(|| Written {
        spec: spec.to_string(),
        conf: screen.conf(),
        properties,
    })
}

/// The guesses that failed, leaving out those for which a weaker form stands.
pub fn dropped<'a>(induction: &'a Induction) -> impl Iterator<Item = &'a Candidate> + Clone {
    let is_replaced = |name: &String| {
        induction
            .candidates
            .iter()
            .any(|other| other.property.fallback_for.as_ref() == Some(name) && other.is_in_suite())
    };
    let failed = induction
        .candidates
        .iter()
        .filter(|it| matches!(it.standing, Standing::Discarded | Standing::Unproved(..)));
    failed.filter(move |it| !is_replaced(&it.property.name))
}

/// Of a property and its fallback, only the stronger one is reported.
pub fn open_results(induction: &Induction) -> Vec<PropertyResult> {
    let unproved = dropped(induction).filter(|it| it.standing != Standing::Discarded);
    let is_first = |it: &&Candidate| {
        unproved
            .clone()
            .all(|other| Some(&other.property.name) != it.property.fallback_for.as_ref())
    };
    unproved
        .clone()
        .filter(is_first)
        .filter_map(|candidate| open(induction.screen.model, candidate))
        .collect()
}

/// A property that matters, and that was neither proved nor broken.
fn open(model: &Model, candidate: &Candidate) -> Option<PropertyResult> {
    let (Standing::Unproved(case, answer), property) = (&candidate.standing, &candidate.property)
    else {
        return None;
    };
    let place = match case {
        Case::Constructor => "at deployment".into(),
        Case::Method(method) => format!("in `{}`", model[*method].name),
        Case::Outside => "as time passes or others send funds".into(),
        Case::Whole => "for this call".into(),
    };
    let outcome = match answer {
        Answer::TimedOut => Outcome::abstain(
            Reason::Timeout,
            format!("the proof ran out of time {place}, and no run from deployment broke it"),
        ),
        _ => Outcome::Abstain {
            reason: Reason::NotReplayed,
            detail: format!("it fails {place} from a state that no run from deployment reached"),
            next_step:
                "Check it by hand, or add the invariant that rules that state out to the spec."
                    .into(),
        },
    };
    let result = PropertyResult::new(&model.contract.name, &property.name, None, outcome);
    let result = PropertyResult {
        meaning: Some(property.meaning.clone()),
        importance: property.importance,
        ..result
    };
    (property.importance == Importance::Key).then_some(result)
}
