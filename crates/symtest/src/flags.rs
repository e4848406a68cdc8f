//! Halmos's options, from the command line, `halmos.toml` and `@custom:halmos` annotations.

use std::collections::BTreeMap;
use std::path::Path;

use alloy_primitives::U256;
use clap::Parser;
use regex::Regex;

use crate::Error;

/// Halmos refuses options that it does not know, so ours have a tag of their own.
const TAGS: [&str; 2] = ["custom:halmos", "custom:proviso"];

/// Options with a value that only tune Halmos's solver, output or storage model.
const TUNING_WITH_VALUE: [&str; 16] = [
    "solver-timeout-branching",
    "solver-timeout-assertion",
    "solver-max-memory",
    "solver-command",
    "solver-threads",
    "smt-exp-by-const",
    "storage-layout",
    "forge-build-out",
    "width",
    "log",
    "depth",
    "dump-smt-directory",
    "coverage-output",
    "trace-events",
    "uninterpreted-unknown-calls",
    "return-size-of-unknown-calls",
];

const TUNING_SWITCHES: [&str; 23] = [
    "statistics",
    "no-status",
    "cache-solver",
    "symbolic-jump",
    "test-parallel",
    "solver-parallel",
    "print-full-model",
    "print-failed-states",
    "print-success-states",
    "dump-smt-queries",
    "disable-gc",
    "trace-memory",
    "ffi",
    "debug",
    "debug-config",
    "profile-instructions",
    "minimal-json-output",
    "print-steps",
    "print-mem",
    "print-states",
    "print-blocked-states",
    "print-setup-states",
    "flamegraph",
];

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// Run only the test contract with this name
    #[arg(long, value_name = "NAME")]
    pub contract: Option<String>,
    /// Run only the test contracts that match
    #[arg(long, visible_alias = "mc", value_name = "REGEX")]
    pub match_contract: Option<Regex>,
    /// The prefix of the tests' names, as a regular expression [default: (check|prove|invariant)_]
    #[arg(long, value_name = "PREFIX")]
    pub function: Option<Regex>,
    /// Run only the tests that match after the prefix, or from the start if REGEX begins with ^
    #[arg(long, visible_alias = "mt", value_name = "REGEX")]
    pub match_test: Option<Regex>,
    /// Assume that loops of unknown length end within N iterations
    #[arg(long = "loop", value_name = "N")]
    pub loop_bound: Option<u16>,
    /// Check invariants only after up to N calls
    #[arg(long, value_name = "N")]
    pub invariant_depth: Option<u8>,
    /// Assume these lengths for the named parameters, as in a=2,b={0,65}
    #[arg(long, value_name = "LIST", value_parser = named_lengths)]
    pub array_lengths: Option<BTreeMap<String, Lengths>>,
    /// Assume one of these lengths for every other array
    #[arg(long, value_name = "N,...", value_parser = lengths)]
    pub default_array_lengths: Option<Lengths>,
    /// Assume one of these lengths for every other bytes or string
    #[arg(long, value_name = "N,...", value_parser = lengths)]
    pub default_bytes_lengths: Option<Lengths>,
    /// The panics that fail a test, or * for all [default: 0x01]
    #[arg(long, value_name = "CODE,...", value_parser = panic_codes)]
    pub panic_error_codes: Option<PanicCodes>,
    /// Pass only with a counterexample, and fail on a proof that there is none
    #[arg(long)]
    pub expect_failure: bool,
    /// A variable for vm.env*, which sees no others
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Halmos's tuning options are accepted, and change nothing.
    #[arg(long, hide = true, aliases = TUNING_WITH_VALUE)]
    solver: Vec<String>,
    #[arg(long, hide = true, aliases = TUNING_SWITCHES, action = clap::ArgAction::Count)]
    early_exit: u8,
}

#[derive(Clone, Debug)]
pub struct Lengths(pub(crate) Vec<usize>);

/// Empty for all codes.
#[derive(Clone, Debug)]
pub struct PanicCodes(pub(crate) Vec<U256>);

#[derive(Parser)]
#[command(
    no_binary_name = true,
    args_override_self = true,
    disable_help_flag = true
)]
struct Written {
    #[command(flatten)]
    flags: Flags,
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
}

impl Flags {
    /// These flags, with `weaker` filling in what they leave open.
    pub(crate) fn over(&self, weaker: &Flags) -> Flags {
        let (own, weaker) = (self.clone(), weaker.clone());
        Flags {
            contract: own.contract.or(weaker.contract),
            match_contract: own.match_contract.or(weaker.match_contract),
            function: own.function.or(weaker.function),
            match_test: own.match_test.or(weaker.match_test),
            loop_bound: own.loop_bound.or(weaker.loop_bound),
            invariant_depth: own.invariant_depth.or(weaker.invariant_depth),
            array_lengths: own.array_lengths.or(weaker.array_lengths),
            default_array_lengths: own.default_array_lengths.or(weaker.default_array_lengths),
            default_bytes_lengths: own.default_bytes_lengths.or(weaker.default_bytes_lengths),
            panic_error_codes: own.panic_error_codes.or(weaker.panic_error_codes),
            expect_failure: own.expect_failure || weaker.expect_failure,
            env: [weaker.env, own.env].concat(),
            ..own
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.env.iter().rfind(|(known, _)| known == name)?;
        Some(value)
    }

    pub(crate) fn selects_contract(&self, name: &str) -> bool {
        self.contract.as_ref().is_none_or(|wanted| wanted == name)
            && self
                .match_contract
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(name))
    }

    /// The pattern that a test's signature must match.
    pub(crate) fn test_pattern(&self) -> Result<Regex, Error> {
        let prefix = self
            .function
            .as_ref()
            .map_or("(check|prove|invariant)_", Regex::as_str);
        let pattern = match self.match_test.as_ref().map_or("", Regex::as_str) {
            whole if whole.starts_with('^') => whole.to_owned(),
            part => format!("^(?:{prefix}).*(?:{part})"),
        };
        Regex::new(&pattern).map_err(|error| bad("--match-test", error))
    }

    pub(crate) fn from_documentation(text: &str, place: &str) -> Result<Flags, Error> {
        let lines: Vec<&str> = text
            .split('@')
            .skip(1)
            .filter_map(|part| TAGS.iter().find_map(|tag| part.strip_prefix(tag)))
            .collect();
        if lines.is_empty() {
            return Ok(Flags::default());
        }
        parse(
            shlex::split(&lines.join(" ")).ok_or_else(|| bad(place, "a quote is not closed"))?,
            place,
        )
    }

    pub(crate) fn from_file(path: &Path) -> Result<Flags, Error> {
        let place = path.display().to_string();
        let text = std::fs::read_to_string(path).map_err(|error| bad(&place, error))?;
        let file: toml::Table = text.parse().map_err(|error| bad(&place, error))?;
        let global = match file.get("global").and_then(toml::Value::as_table) {
            Some(global) if file.len() == 1 => global,
            _ if file.is_empty() => return Ok(Flags::default()),
            _ => return Err(bad(&place, "the options must all be in a [global] section")),
        };
        let word = |(key, value): (&String, &toml::Value)| {
            let flag = format!("--{}", key.replace('_', "-"));
            match value {
                _ if key == "verbose" => None,
                toml::Value::Boolean(on) => on.then_some(flag),
                toml::Value::String(text) => (!text.is_empty()).then(|| format!("{flag}={text}")),
                other => Some(format!("{flag}={other}")),
            }
        };
        parse(global.iter().filter_map(word).collect(), &place)
    }
}

fn bad(place: &str, problem: impl ToString) -> Error {
    Error::Flags {
        place: place.to_owned(),
        problem: problem.to_string(),
    }
}

fn parse(words: Vec<String>, place: &str) -> Result<Flags, Error> {
    Written::try_parse_from(words)
        .map(|written| written.flags)
        .map_err(|error| {
            let message = error.to_string();
            bad(
                place,
                message
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: "),
            )
        })
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(|item| item.trim_matches([' ', '{', '}', '[', ']']))
        .filter(|item| !item.is_empty())
}

fn lengths(text: &str) -> Result<Lengths, String> {
    let lengths: Option<Vec<usize>> = items(text).map(|item| item.parse().ok()).collect();
    lengths
        .filter(|all| !all.is_empty())
        .map(Lengths)
        .ok_or("expected lengths such as 0,1,2".into())
}

fn named_lengths(text: &str) -> Result<BTreeMap<String, Lengths>, String> {
    let (mut named, mut rest) = (BTreeMap::new(), text.trim());
    while !rest.is_empty() {
        let (name, tail) = rest
            .split_once('=')
            .ok_or("expected name=length or name={length,...}")?;
        let end = tail.find(if tail.trim_start().starts_with('{') {
            '}'
        } else {
            ','
        });
        let (list, tail) = tail.split_at(end.unwrap_or(tail.len()));
        named.insert(name.trim().to_owned(), lengths(list)?);
        rest = tail.trim_start_matches(['}', ',', ' ']);
    }
    Ok(named)
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn panic_codes(text: &str) -> Result<PanicCodes, String> {
    if text.trim() == "*" {
        return Ok(PanicCodes(Vec::new()));
    }
    let codes: Option<Vec<U256>> = items(text).map(|item| item.parse().ok()).collect();
    codes
        .filter(|all| !all.is_empty())
        .map(PanicCodes)
        .ok_or("expected codes such as 0x01,0x11, or *".into())
}
