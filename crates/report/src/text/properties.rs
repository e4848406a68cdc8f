//! One entry per property, with its methods folded.

use proviso_verdict::{Importance, Outcome, PropertyResult, Verdict};

use super::page::{BOLD, DIM, PLAIN, Page};
use super::{BODY, Detail, count, trace, verdict_style};
use crate::digest::{Assumptions, Property, group_by, short_method};

/// How many counterexamples of one property, and how many names in one list, a brief report shows.
const BRIEF_TRACES: usize = 2;
const BRIEF_NAMES: usize = 8;

/// A property that was refuted or left open.
pub fn unproved(page: &mut Page, property: &Property, show_suite: bool, detail: Detail) {
    let about = property.about();
    let mut remarks = Vec::new();
    if property.results.len() > 1 {
        let affected = property.with_verdict(property.verdict).len();
        remarks.push(format!(
            "on {affected} of {} methods",
            property.results.len()
        ));
    }
    remarks.extend(expectation(property));
    remarks.extend(
        about
            .suite
            .iter()
            .filter(|_| show_suite)
            .map(|suite| format!("in {suite}")),
    );
    page.gap();
    title(
        page,
        property.verdict,
        &format!("{}.{}", about.contract, about.property),
        &remarks,
    );
    page.paragraph(BODY, "", about.meaning.as_deref().unwrap_or_default());
    refutations(page, &property.with_verdict(Verdict::Refuted), detail);
    abstentions(page, &property.with_verdict(Verdict::Abstain), detail);
}

fn refutations(page: &mut Page, refuted: &[&PropertyResult], detail: Detail) {
    let traced = if detail == Detail::Brief {
        BRIEF_TRACES.min(refuted.len())
    } else {
        refuted.len()
    };
    for result in &refuted[..traced] {
        page.paragraph(BODY, "Method  ", &methods(&[result], detail));
        match result.outcome.counterexample() {
            Some(example) => trace::counterexample(page, BODY, example, detail),
            None => page.paragraph(BODY, "Why     ", "No execution satisfies it."),
        }
    }
    page.paragraph(BODY, "Also on ", &methods(&refuted[traced..], detail));
}

fn abstentions(page: &mut Page, open: &[&PropertyResult], detail: Detail) {
    let causes = group_by(open.iter().copied(), |result| match &result.outcome {
        Outcome::Abstain {
            reason,
            detail,
            next_step,
        } => Some((reason, detail, next_step)),
        _ => None,
    });
    for (cause, results) in causes {
        let Some((reason, why, next_step)) = cause else {
            continue;
        };
        page.paragraph(BODY, "Open on ", &methods(&results, detail));
        if why.trim_end().contains('\n') {
            page.paragraph(BODY, "Reason  ", &reason.to_string());
            page.block(BODY + 8, why);
        } else {
            let colon = if why.is_empty() { "" } else { ":" };
            page.paragraph(BODY, "Reason  ", &format!("{reason}{colon} {why}"));
        }
        page.paragraph(BODY, "Next    ", next_step);
    }
}

/// The proved properties by contract, then each of their assumptions once.
pub fn proved(page: &mut Page, proved: &[&Property], show_suite: bool, detail: Detail) {
    let assumptions = Assumptions::of(proved);
    let name = |property: &Property| {
        let cited = assumptions
            .cited_by(property)
            .into_iter()
            .map(|number| number.to_string());
        match Vec::from_iter(cited).join(",") {
            numbers if numbers.is_empty() => property.about().property.clone(),
            numbers => format!("{} [{numbers}]", property.about().property),
        }
    };
    let by_contract = group_by(proved.iter().copied(), |p| {
        (&p.about().contract, &p.about().suite)
    });
    for ((contract, suite), properties) in by_contract {
        match suite {
            Some(suite) if show_suite => page.heading(&format!("{contract} ({suite})")),
            _ => page.heading(contract),
        }
        let (folded, listed): (Vec<&Property>, Vec<_>) = properties.into_iter().partition(|p| {
            detail == Detail::Brief && p.about().importance == Importance::Supporting
        });
        for property in listed {
            proof(page, property, &name(property), detail);
        }
        if !folded.is_empty() {
            title(
                page,
                Verdict::Verified,
                &count(folded.len(), "supporting property", "supporting properties"),
                &[],
            );
            page.paragraph(
                BODY,
                "",
                &Vec::from_iter(folded.into_iter().map(name)).join(", "),
            );
        }
    }
    list_assumptions(page, &assumptions);
}

fn proof(page: &mut Page, property: &Property, name: &str, detail: Detail) {
    let about = property.about();
    let remark = match property.results.len() {
        1 => about
            .method
            .as_ref()
            .map(|_| format!("on {}", methods(&[about], detail))),
        many => Some(format!("on {many} methods")),
    };
    let partial = about
        .partial
        .then(|| "(other methods were skipped)".to_string());
    title(
        page,
        Verdict::Verified,
        name,
        &Vec::from_iter(
            remark
                .into_iter()
                .chain(partial)
                .chain(expectation(property)),
        ),
    );
    page.paragraph(BODY, "", about.meaning.as_deref().unwrap_or_default());
    if detail == Detail::Full {
        if property.results.len() > 1 {
            page.paragraph(BODY, "Methods ", &methods(&property.results, detail));
        }
        let needed = group_by(
            property.results.iter().flat_map(|r| &r.depends_on),
            |name| name.as_str(),
        );
        page.paragraph(
            BODY,
            "Needs   ",
            &Vec::from_iter(needed.into_iter().map(|(name, _)| name)).join(", "),
        );
        for result in &property.results {
            if let Outcome::Verified {
                witness: Some(witness),
            } = &result.outcome
            {
                trace::counterexample(page, BODY, witness, detail);
            }
        }
    }
}

fn expectation(property: &Property) -> Option<String> {
    property
        .about()
        .expected_refuted
        .then(|| match property.verdict {
            Verdict::Refuted => "(as expected)".into(),
            _ => "(but it was expected to fail)".into(),
        })
}

fn list_assumptions(page: &mut Page, assumptions: &Assumptions) {
    if !assumptions.common.is_empty() {
        page.heading("Every proof assumes");
    }
    for assumption in &assumptions.common {
        page.paragraph(2, "- ", assumption);
    }
    if !assumptions.numbered.is_empty() {
        page.heading("Marked proofs assume");
    }
    for (index, assumption) in assumptions.numbered.iter().enumerate() {
        page.paragraph(2, &format!("[{}] ", index + 1), assumption);
    }
}

fn title(page: &mut Page, verdict: Verdict, name: &str, remarks: &[String]) {
    let remarks: String = remarks.iter().map(|remark| format!(" {remark}")).collect();
    let label = verdict.to_string();
    let padding = " ".repeat(BODY - label.len());
    page.styled(
        0,
        &[
            (verdict_style(verdict), &label),
            (PLAIN, &padding),
            (BOLD, name),
            (DIM, &remarks),
        ],
    );
}

/// The methods' names, without the prefix of the property's own contract.
fn methods(results: &[&PropertyResult], detail: Detail) -> String {
    let mut names = Vec::from_iter(results.iter().copied().filter_map(short_method));
    if detail == Detail::Brief && names.len() > BRIEF_NAMES + 1 {
        let hidden = names.split_off(BRIEF_NAMES).len();
        return format!("{} and {hidden} more", names.join(", "));
    }
    names.join(", ")
}
