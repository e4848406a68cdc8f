//! Binary decision diagrams. They are canonical, so equal functions have equal handles.

use rustc_hash::FxHashMap;

/// A Boolean function of numbered variables. Lower numbers are tested first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Diagram(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Test {
    pub variable: u32,
    pub yes: Diagram,
    pub no: Diagram,
}

/// Its operations give `None` once the work allowed is used up.
pub struct Diagrams {
    tests: Vec<Test>,
    by_test: FxHashMap<Test, Diagram>,
    choices: FxHashMap<[Diagram; 3], Diagram>,
    most_choices: usize,
}

impl Diagram {
    pub const NEVER: Self = Self(u32::MAX);
    pub const ALWAYS: Self = Self(u32::MAX - 1);

    pub fn constant(value: bool) -> Self {
        if value { Self::ALWAYS } else { Self::NEVER }
    }
}

impl Diagrams {
    pub fn new(most_choices: usize) -> Self {
        Self {
            tests: Vec::new(),
            by_test: FxHashMap::default(),
            choices: FxHashMap::default(),
            most_choices,
        }
    }

    /// `None` for a constant.
    pub fn first_test(&self, diagram: Diagram) -> Option<Test> {
        self.tests.get(diagram.0 as usize).copied()
    }

    /// The function for each value of a variable that comes no later than its first.
    pub fn cases(&self, diagram: Diagram, variable: u32) -> [Diagram; 2] {
        match self.first_test(diagram) {
            Some(test) if test.variable == variable => [test.yes, test.no],
            _ => [diagram; 2],
        }
    }

    /// The variable must come before all those of the two arms.
    pub fn test(&mut self, variable: u32, yes: Diagram, no: Diagram) -> Diagram {
        if yes == no {
            return yes;
        }
        let test = Test { variable, yes, no };
        *self.by_test.entry(test).or_insert_with(|| {
            self.tests.push(test);
            Diagram(self.tests.len() as u32 - 1)
        })
    }

    /// `a` where the selector holds, else `b`.
    pub fn choose(&mut self, selector: Diagram, a: Diagram, b: Diagram) -> Option<Diagram> {
        let a = if a == selector { Diagram::ALWAYS } else { a };
        let b = if b == selector { Diagram::NEVER } else { b };
        let Some(first) = self.first_test(selector).filter(|_| a != b) else {
            return Some(if selector == Diagram::NEVER { b } else { a });
        };
        if (a, b) == (Diagram::ALWAYS, Diagram::NEVER) {
            return Some(selector);
        }
        if let Some(&known) = self.choices.get(&[selector, a, b]) {
            return Some(known);
        }
        if self.choices.len() > self.most_choices {
            return None;
        }
        let mut variable = first.variable;
        for arm in [a, b] {
            variable = self
                .first_test(arm)
                .map_or(variable, |test| variable.min(test.variable));
        }
        let (s, x, y) = (
            self.cases(selector, variable),
            self.cases(a, variable),
            self.cases(b, variable),
        );
        let yes = self.choose(s[0], x[0], y[0])?;
        let no = self.choose(s[1], x[1], y[1])?;
        let result = self.test(variable, yes, no);
        self.choices.insert([selector, a, b], result);
        Some(result)
    }

    pub fn and(&mut self, a: Diagram, b: Diagram) -> Option<Diagram> {
        self.choose(a, b, Diagram::NEVER)
    }

    pub fn or(&mut self, a: Diagram, b: Diagram) -> Option<Diagram> {
        self.choose(a, Diagram::ALWAYS, b)
    }

    pub(crate) fn not(&mut self, a: Diagram) -> Option<Diagram> {
        self.choose(a, Diagram::NEVER, Diagram::ALWAYS)
    }

    pub(crate) fn xor(&mut self, a: Diagram, b: Diagram) -> Option<Diagram> {
        match (a, b) {
            _ if a == b => Some(Diagram::NEVER),
            (Diagram::NEVER, other) | (other, Diagram::NEVER) => Some(other),
            _ => {
                let opposite = self.not(b)?;
                self.choose(a, opposite, b)
            }
        }
    }

    /// The variables to set, and no others, for the least input on which the function holds.
    pub(crate) fn least_solution(&self, mut diagram: Diagram) -> Option<Vec<u32>> {
        let mut set = Vec::new();
        while let Some(Test { variable, yes, no }) = self.first_test(diagram) {
            diagram = no;
            if no == Diagram::NEVER {
                set.push(variable);
                diagram = yes;
            }
        }
        (diagram == Diagram::ALWAYS).then_some(set)
    }
}
