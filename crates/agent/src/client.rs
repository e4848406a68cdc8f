//! Questions to a model: remembered, logged, kept within the budgets, and free of the Certora key.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use proviso_suite::Journal;
use proviso_work::{Cache, Deadline, KeyBuilder};

use crate::budget::Phase;
use crate::cli::{Call, Usage};
use crate::reply::Reply;
use crate::{Budget, Cli, Failure};

const FINISH: &str = "\n\nThe budget is nearly spent. Answer briefly, with what matters most.\n";

pub struct Client {
    pub cli: Cli,
    pub(crate) journal: Arc<Journal>,
    pub(crate) cache: Cache,
    pub deadline: Deadline,
    /// Held for the whole of a call, so that calls at once cannot each spend what is left.
    budget: Option<Mutex<Budget>>,
    /// Once it is set, the CLI is not started again.
    logged_out: OnceLock<Failure>,
    calls: Mutex<Vec<Usage>>,
}

pub(crate) struct Question<'a> {
    pub phase: Phase,
    /// Where in the run's log it goes, such as `contracts/Vault/write`.
    pub name: &'a str,
    pub prompt: &'a str,
    pub limit: Option<Duration>,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Client {
    pub fn new(
        cli: Cli,
        journal: Arc<Journal>,
        cache: Cache,
        deadline: Deadline,
        budget: Option<Budget>,
    ) -> Self {
        Self {
            cli,
            journal,
            cache,
            deadline,
            budget: budget.map(Mutex::new),
            logged_out: OnceLock::new(),
            calls: Mutex::default(),
        }
    }

    /// How many calls were made, and what they used in all.
    pub fn usage(&self) -> (usize, Usage) {
        let calls = locked(&self.calls);
        let total =
            |tokens: fn(&Usage) -> u64| calls.iter().map(tokens).fold(0, u64::saturating_add);
        let usage = Usage {
            input_tokens: total(|it| it.input_tokens),
            output_tokens: total(|it| it.output_tokens),
            usd: calls.iter().filter_map(|it| it.usd).reduce(|a, b| a + b),
        };
        (calls.len(), usage)
    }

    /// The start of the key of anything that this model had a part in.
    pub(crate) fn key(&self, kind: &str) -> KeyBuilder {
        KeyBuilder::new(kind).part(format!("{:?}", (self.cli.adapter, &self.cli.model)))
    }

    /// Only a usable reply is remembered. After a malformed one the model gets one more try.
    pub(crate) fn ask<T: Reply>(&self, question: &Question) -> Result<T, Failure> {
        let prompt = self.journal.key.redact(question.prompt);
        let key = self.key("model reply").part(&prompt).finish();
        let remembered = self.cache.get::<String>(key);
        if let Some(reply) = remembered.and_then(|text| T::parse(&text).ok()) {
            return Ok(reply);
        }
        let attempt = |name: &str, prompt: &str| {
            let text = self.call::<T>(&Question {
                name,
                prompt,
                ..*question
            })?;
            let reply = T::parse(&text)?;
            self.cache.put(key, &text);
            Ok(reply)
        };
        match attempt(question.name, &prompt) {
            Err(failure @ Failure::Malformed(_)) => attempt(
                &format!("{}-again", question.name),
                &format!(
                    "{prompt}\n\nYou were asked this before, and {failure}. Reply with one JSON object that fits the schema.\n"
                ),
            ),
            other => other,
        }
    }

    fn call<T: Reply>(&self, question: &Question) -> Result<String, Failure> {
        let Question { phase, name, .. } = *question;
        let mut budget = self.budget.as_ref().map(locked);
        if let Some(failure) = self.logged_out.get() {
            return Err(failure.clone());
        }
        let allowance = budget.as_ref().map(|it| {
            it.allowance_for(phase, question.prompt)
                .ok_or(Failure::Spent("cost"))
        });
        let most_usd = allowance.transpose()?;
        self.deadline.check().map_err(|_| Failure::Spent("time"))?;
        let is_nearly_spent = budget.as_ref().is_some_and(|it| it.is_nearly_spent(phase));
        let prompt = [question.prompt, if is_nearly_spent { FINISH } else { "" }].concat();
        self.journal.record(&format!("{name}.prompt.md"), &prompt);

        let rest = self.deadline.remaining();
        let answer = self.cli.call(&Call {
            prompt: &prompt,
            schema: &T::schema(),
            limit: Some(question.limit.map_or(rest, |limit| limit.min(rest))),
            most_usd,
        });
        let usage = answer.as_ref().ok().map(|answer| answer.usage);
        locked(&self.calls).push(usage.unwrap_or_default());
        budget.iter_mut().for_each(|it| it.charge(phase, usage));
        let reply = answer.and_then(|answer| {
            let heard = self.journal.heard(&answer.output);
            self.journal.record(&format!("{name}.output.txt"), &heard);
            answer.reply
        });
        let redact = |text: &str| self.journal.key.redact(text);
        match reply {
            Ok(text) => {
                self.journal.record(&format!("{name}.reply.json"), &text);
                Ok(redact(&text))
            }
            Err(Failure::Timeout(_)) if self.deadline.expired() => Err(Failure::Spent("time")),
            Err(Failure::Crashed(said)) => Err(Failure::Crashed(redact(&said))),
            Err(Failure::LoggedOut(adapter, said)) => {
                let failure = || Failure::LoggedOut(adapter, redact(&said));
                Err(self.logged_out.get_or_init(failure).clone())
            }
            Err(failure) => Err(failure),
        }
    }
}
