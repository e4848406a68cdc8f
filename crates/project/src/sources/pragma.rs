//! Version pragmas, read as solc reads them. They differ from Cargo's: `0.8.0` is exact.

use std::cmp::Ordering;

use semver::Version;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Requirement {
    pub text: String,
    /// Any one alternative must hold, with all its bounds.
    alternatives: Vec<Vec<Bound>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Bound {
    operator: &'static str,
    /// One to three numbers. `None` is a wildcard.
    parts: Vec<Option<u64>>,
}

impl Requirement {
    /// Takes the pragma's tokens, with any spaces between them.
    pub fn parse(tokens: &str) -> Option<Requirement> {
        let mut text = tokens.replace(['"', '\''], "");
        for (spaced, joined) in [
            (" .", "."),
            (". ", "."),
            ("| |", "||"),
            (" =", "="),
            ("= ", "="),
        ] {
            text = text.replace(spaced, joined);
        }
        for operator in ["^", "~", "<", ">"] {
            text = text.replace(&format!("{operator} "), operator);
        }
        let alternatives = text.split("||").map(alternative).collect::<Option<_>>()?;
        Some(Requirement { text, alternatives })
    }

    pub fn allows(&self, version: &Version) -> bool {
        let holds = |bounds: &Vec<Bound>| bounds.iter().all(|bound| bound.allows(version));
        self.alternatives.iter().any(holds)
    }

    /// The whole versions that it mentions, which may be newer than any release known here.
    pub fn mentioned(&self) -> impl Iterator<Item = Version> {
        self.alternatives
            .iter()
            .flatten()
            .filter_map(|bound| match bound.parts[..] {
                [Some(major), Some(minor), Some(patch)] => Some(Version::new(major, minor, patch)),
                _ => None,
            })
    }
}

fn alternative(text: &str) -> Option<Vec<Bound>> {
    if let Some((low, high)) = text.split_once('-') {
        let end = |text, operator| {
            Some(Bound {
                operator,
                ..bound(text)?.0
            })
        };
        return Some(vec![end(low, ">=")?, end(high, "<=")?]);
    }
    let (mut bounds, mut rest) = (Vec::new(), text);
    while bounds.is_empty() || !rest.trim().is_empty() {
        let (next, after) = bound(rest)?;
        bounds.push(next);
        rest = after;
    }
    Some(bounds)
}

fn bound(text: &str) -> Option<(Bound, &str)> {
    let text = text.trim_start();
    let (operator, text) = [">=", "<=", ">", "<", "=", "^", "~", ""]
        .into_iter()
        .find_map(|operator| Some((operator, text.strip_prefix(operator)?)))?;
    let end = text.find(|c: char| !c.is_ascii_digit() && !".xX*".contains(c));
    let (version, rest) = text.split_at(end.unwrap_or(text.len()));
    let part = |part| match part {
        "x" | "X" | "*" => Some(None),
        number => number.parse().ok().map(Some),
    };
    let parts: Vec<_> = version.split('.').map(part).collect::<Option<_>>()?;
    (parts.len() <= 3).then_some((Bound { operator, parts }, rest))
}

impl Bound {
    fn allows(&self, version: &Version) -> bool {
        // Compares the first `levels` numbers that the bound gives.
        let compare = |levels: usize| {
            let actual = [version.major, version.minor, version.patch];
            let given = actual.iter().zip(&self.parts).take(levels);
            let mut orders = given.filter_map(|(actual, part)| Some(actual.cmp(part.as_ref()?)));
            orders
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        let order = compare(3);
        match self.operator {
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            "^" if self.parts[0] != Some(0) => order.is_ge() && compare(1).is_le(),
            "^" | "~" => order.is_ge() && compare(2).is_le(),
            _ => order.is_eq(),
        }
    }
}
