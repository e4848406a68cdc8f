//! Compares a candidate with a reference: by testing, and then by proof where the code allows one.

mod confirm;
mod generate;
mod guess;
mod pair;
mod side;

use proviso_work::{Deadline, progress};

use self::generate::Generator;
use self::pair::{Hurry, Pair, Parting, both};
use self::side::Side;
use crate::shape::{Description, Input, Shape, Signature};
use crate::symbolic::{self, Exploration};
use crate::worker::{CALLS, DESCRIBE, Early, Exception, Launch};
use crate::{Checked, Detail, Error, Evidence, Reference, Settings, Source, SpecSource};

/// Shared among the signatures that are tried.
const RANDOM_INPUTS: usize = 2400;

pub fn compare(
    candidate: &Source,
    spec: &Reference,
    settings: &Settings,
) -> Result<Checked, Error> {
    let launch = |source| Launch {
        source,
        entry: Some(&spec.entry),
        scripts: &[CALLS, DESCRIBE],
        settings,
        hash_seed: 0,
    };
    Pair::start(
        launch(&spec.source),
        launch(candidate),
        spec.compare_exceptions,
    )
    .and_then(|pair| {
        Comparison {
            pair,
            spec,
            settings,
        }
        .run()
    })
    .or_else(Early::into_result)
}

struct Comparison<'a> {
    pair: Pair<'a>,
    spec: &'a Reference,
    settings: &'a Settings,
}

impl Comparison<'_> {
    /// A difference ends it early, with that verdict as the error.
    fn run(mut self) -> Result<Checked, Early> {
        if !self.spec.inputs.is_empty() {
            let inputs: Vec<_> = self
                .spec
                .inputs
                .iter()
                .map(|text| Input::from_text(text))
                .collect();
            self.test(
                &Signature::default(),
                &inputs,
                Hurry::Neither,
                Deadline::never(),
            )?;
            return Ok(self.tested(None));
        }
        let (reference, candidate) = both(
            || describe(&mut self.pair.reference),
            || describe(&mut self.pair.candidate),
        );
        let (reference, candidate) = (
            reference.map_err(|why| self.abstain(why))?,
            candidate.map_err(|why| self.abstain(why))?,
        );
        let examples: Vec<_> = reference
            .examples
            .iter()
            .chain(&candidate.examples)
            .map(|text| Input::from_text(text))
            .collect();
        self.test(
            &Signature::default(),
            &examples,
            Hurry::Neither,
            self.budget(),
        )?;
        let declared = match Signature::of(&reference, &candidate) {
            Ok(signature) => signature,
            Err(why) if self.pair.tally.agreed == 0 => return Ok(self.abstain(why)),
            Err(why) => return Ok(self.tested(Some(why))),
        };

        let mut generator = Generator::new(candidate.constants.iter().chain(&reference.constants));
        let deadline = self.budget();
        let signatures = guess::signatures(&declared, &mut self.pair, &mut generator, deadline);
        let share = self.settings.timeout / signatures.len() as u32;
        for signature in &signatures {
            let inputs = generator.inputs(signature, RANDOM_INPUTS / signatures.len());
            self.test(signature, &inputs, Hurry::Reference, Deadline::after(share))?;
            self.pair.lift_ceilings();
        }

        let is_modelled = |signature: &&Signature| {
            let modelled = [Shape::Int, Shape::Bool, Shape::Str];
            signature
                .parameters
                .iter()
                .any(|p| modelled.iter().any(|shape| p.shape.contains(shape)))
        };
        let proved = match signatures.iter().find(is_modelled) {
            Some(signature) => self.prove(signature)?,
            None => false,
        };
        let guessed = declared
            .parameters
            .iter()
            .any(|parameter| parameter.shape.contains(&Shape::Any));
        Ok(match (proved, guessed) {
            (true, false) => self.proved(&declared),
            (true, true) => self.tested(Some("(type hints would allow a proof)".into())),
            _ if declared.left_out.is_empty() => self.tested(None),
            _ => self.tested(Some(format!(
                "({} not fully varied)",
                declared.left_out.join(", ")
            ))),
        })
    }

    fn budget(&self) -> Deadline {
        Deadline::after(self.settings.timeout)
    }

    fn test(
        &mut self,
        signature: &Signature,
        inputs: &[Input],
        hurry: Hurry,
        deadline: Deadline,
    ) -> Result<(), Early> {
        let Some(parting) = self.pair.first_parting(inputs, hurry, deadline) else {
            return Ok(());
        };
        if !parting.is_wrong_answer() {
            let Parting {
                input,
                expected,
                got,
            } = parting;
            return Err(self
                .abstain(format!(
                    "{}({}) {got}, where the reference {expected}",
                    self.spec.entry, input.text
                ))
                .into());
        }
        let deadline = self.budget();
        let smallest = confirm::shrink(&mut self.pair, signature, parting, deadline);
        Err(confirm::replay(&self.pair, self.spec, &smallest)?.into())
    }

    /// Explores both programs symbolically, and runs the input of each path for real.
    fn prove(&mut self, signature: &Signature) -> Result<bool, Early> {
        let (Ok(reference), Ok(candidate)) = (
            self.pair.reference.describe("export"),
            self.pair.candidate.describe("export"),
        ) else {
            return Ok(false);
        };
        match symbolic::explore(
            [&reference, &candidate],
            self.spec,
            signature,
            self.settings.timeout,
        ) {
            Ok(Exploration {
                mut inputs,
                difference,
                proved,
            }) => {
                self.test(
                    signature,
                    difference.as_slice(),
                    Hurry::Reference,
                    self.budget(),
                )?;
                inputs.sort_by_cached_key(Input::size);
                self.test(signature, &inputs, Hurry::Reference, self.budget())?;
                Ok(proved && signature.left_out.is_empty())
            }
            Err(error) => {
                progress::note(&format!("No proof was attempted: {error}"));
                Ok(false)
            }
        }
    }

    fn abstain(&self, why: String) -> Checked {
        Checked::abstain(&self.spec.entry, SpecSource::Differential, why)
    }

    fn tested(&self, remark: Option<String>) -> Checked {
        let tally = &self.pair.tally;
        if tally.agreed == 0 {
            let example = tally
                .first_skip
                .iter()
                .map(|(input, seen)| format!(": {}({input}) {seen}", self.spec.entry));
            return self.abstain(format!(
                "no input suits the reference{}",
                String::from_iter(example)
            ));
        }
        let detail = Detail {
            evidence: Some(Evidence::Tested),
            n_inputs: Some(tally.agreed),
            n_skipped: Some(tally.skipped),
            n_reference_raised: Some(tally.reference_raised),
            reason: remark,
            ..Detail::default()
        };
        Checked::verified(&self.spec.entry, SpecSource::Differential, detail)
    }

    /// Like any pass it needs one real agreement, or the proof could be vacuous.
    fn proved(&self, signature: &Signature) -> Checked {
        let parameters = signature
            .parameters
            .iter()
            .map(|p| format!("{}: {}", p.name, p.shape));
        let scope = if self.spec.compare_exceptions {
            ""
        } else {
            " on which the reference returns"
        };
        let mut checked = self.tested(Some(format!(
            "for all ({}){scope}",
            Vec::from_iter(parameters).join(", ")
        )));
        checked.detail.evidence = checked.detail.evidence.and(Some(Evidence::Proved));
        checked
    }
}

fn describe(side: &mut Side) -> Result<Description, String> {
    let reply: Result<Description, Exception> = side
        .describe("signature")
        .map_err(|lost| format!("reading the signature {lost}"))?;
    reply.map_err(|error| format!("cannot read the signature: {error}"))
}
