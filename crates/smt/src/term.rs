//! Hash-consed terms and the arena that holds them.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;

use alloy_primitives::U256;
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::number::{from_word, to_word};
use crate::range::range_of;
use crate::{Interval, Linear};

/// An integer or a Boolean. Equal structure means an equal handle, and children sort first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32, PhantomData<*const ()>);

/// An unknown function from integers to an interval. Its name and range are its identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function(Rc<(String, Interval)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BitOp {
    And,
    Or,
    Xor,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Int(BigInt),
    /// With no arguments, a variable.
    Apply(Function, Vec<Term>),
    Sum(Linear),
    Mul(Term, Term),
    /// Euclidean, as in SMT-LIB, but zero for a zero divisor.
    Div(Term, Term),
    /// Never negative, and zero for a zero divisor.
    Mod(Term, Term),
    /// Rounds towards zero, and is zero for a zero divisor.
    Quot(Term, Term),
    /// `floor(of / 2^offset) mod 2^width`.
    Bits {
        of: Term,
        offset: u32,
        width: u32,
    },
    /// The low `width` bits, read as two's complement.
    Signed {
        of: Term,
        width: u32,
    },
    /// Values side by side, lowest first, each taken modulo two to the power of its width.
    Fields(Vec<(Term, u32)>),
    /// On operands taken modulo 2^256.
    Bitwise(BitOp, Term, Term),
    /// Modulo 2^256, as are its operands.
    Pow(Term, Term),
    /// Keccak-256 of the first `length` bytes of big-endian words. Later bytes are zero.
    Hash {
        length: Term,
        words: Vec<Term>,
    },
    /// Of either sort.
    Ite(Term, Term, Term),
    Bool(bool),
    /// `term <= bound`. The term has no constant part and coprime coefficients, the first positive.
    Le(Term, BigInt),
    /// `term == value`, in the same form.
    Eq(Term, BigInt),
    Not(Term),
    And(Vec<Term>),
    /// A variable that is used nowhere else, and a body that holds over that variable's range.
    ForAll(Term, Term),
}

pub(crate) struct Entry {
    pub(crate) node: Node,
    pub(crate) range: Rc<Interval>,
    is_bool: bool,
    /// Whether arithmetic alone leads to a truncation that later facts could remove.
    pub(crate) wraps: bool,
    /// The number of leaves, if this is a constant or a choice among constants; otherwise zero.
    pub(crate) constants: u32,
    /// Whether this is a list of fields, or a choice with such an arm.
    pub(crate) packed: bool,
}

#[derive(Clone)]
struct Shared(Rc<Entry>);

#[derive(Default)]
pub(crate) struct Arena {
    entries: Vec<Shared>,
    terms: FxHashMap<Shared, Term>,
    words: FxHashMap<U256, Term>,
    pub(crate) preimages: BTreeMap<U256, Rc<[u8]>>,
}

/// A scope with more terms than this unwinds, before it can use up the machine's memory.
const MOST_TERMS: usize = 1_500_000;

/// What [`scope`] unwinds with when its work makes too many terms.
pub const TOO_MANY_TERMS: &str = "the formula grew too large";

thread_local! {
    pub(crate) static ARENA: RefCell<Arena> = RefCell::default();
}

/// Runs `work` with an arena of its own, which is freed afterwards.
///
/// Terms are not `Send`, so the bounds keep them from entering or leaving.
pub fn scope<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    struct Restore(Arena);
    impl Drop for Restore {
        fn drop(&mut self) {
            ARENA.set(std::mem::take(&mut self.0));
        }
    }
    let _outer = Restore(ARENA.take());
    work()
}

/// How many terms the current scope holds, for work that should stop before there are too many.
pub fn terms_in_scope() -> usize {
    ARENA.with_borrow(|arena| arena.entries.len())
}

impl Term {
    /// Interns a node as it is. The named constructors simplify first.
    pub(crate) fn intern(node: Node) -> Self {
        crate::interrupt::step();
        if let Some(known) = ARENA.with_borrow(|arena| arena.terms.get(&node).copied()) {
            return known;
        }
        let entry = Shared(Rc::new(Entry::new(node)));
        ARENA.with_borrow_mut(|arena| {
            if arena.entries.len() >= MOST_TERMS {
                std::panic::resume_unwind(Box::new(TOO_MANY_TERMS));
            }
            let term = Term(arena.entries.len() as u32, PhantomData);
            arena.entries.push(entry.clone());
            arena.terms.insert(entry, term);
            term
        })
    }

    pub fn int(value: impl Into<BigInt>) -> Self {
        Self::intern(Node::Int(value.into()))
    }

    pub fn word(value: U256) -> Self {
        ARENA
            .with_borrow(|arena| arena.words.get(&value).copied())
            .unwrap_or_else(|| {
                let term = Self::int(from_word(value));
                ARENA.with_borrow_mut(|arena| arena.words.insert(value, term));
                term
            })
    }

    pub fn bool(value: bool) -> Self {
        Self::intern(Node::Bool(value))
    }

    /// The same name and range give the same variable.
    pub fn variable(name: impl Into<String>, range: Interval) -> Self {
        Function::new(name, range).apply(Vec::new())
    }

    pub(crate) fn entry(self) -> Rc<Entry> {
        ARENA.with_borrow(|arena| arena.entries[self.0 as usize].0.clone())
    }

    pub fn node(self) -> impl Deref<Target = Node> {
        Shared(self.entry())
    }

    /// Whether it is made of at least this many terms. No more than that are visited.
    pub fn has_size(self, size: usize) -> bool {
        let (mut pending, mut seen) = (vec![self], FxHashSet::default());
        while let Some(term) = pending.pop().filter(|_| seen.len() < size) {
            if seen.insert(term) {
                pending.extend(term.node().children());
            }
        }
        seen.len() >= size
    }

    /// A small number that is unique within the scope.
    pub fn id(self) -> u32 {
        self.0
    }

    /// Bounds that hold everywhere. See [`crate::Facts::range`] for those that hold on a path.
    pub fn range(self) -> Rc<Interval> {
        self.entry().range.clone()
    }

    pub fn is_bool(self) -> bool {
        self.entry().is_bool
    }

    pub fn is_int_constant(self) -> bool {
        matches!(*self.node(), Node::Int(_))
    }

    pub fn as_int(self) -> Option<BigInt> {
        self.read_int(|value| Some(value.clone()))
    }

    /// The constant, modulo 2^256.
    pub fn as_word(self) -> Option<U256> {
        self.read_int(|value| Some(to_word(value)))
    }

    pub fn as_usize(self) -> Option<usize> {
        self.read_int(BigInt::to_usize)
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Node::Bool(value) = *self.node() {
            Some(value)
        } else {
            None
        }
    }

    pub fn is_true(self) -> bool {
        self.as_bool() == Some(true)
    }

    pub fn is_false(self) -> bool {
        self.as_bool() == Some(false)
    }

    pub fn is_zero(self) -> bool {
        self.as_usize() == Some(0)
    }

    fn read_int<R>(self, read: impl FnOnce(&BigInt) -> Option<R>) -> Option<R> {
        if let Node::Int(value) = &*self.node() {
            read(value)
        } else {
            None
        }
    }

    /// The given terms and all below them, children first.
    pub fn cone(roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut pending: Vec<Term> = roots.into_iter().collect();
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(term.node().children());
            }
        }
        let mut cone: Vec<Term> = seen.into_iter().collect();
        cone.sort_unstable();
        cone
    }

    /// The same operation on other children, simplified.
    pub fn map_children(self, mut map: impl FnMut(Term) -> Term) -> Term {
        let mut each = |terms: &[Term]| terms.iter().map(|&term| map(term)).collect::<Vec<_>>();
        match &*self.node() {
            Node::Int(_) | Node::Bool(_) => self,
            Node::Apply(function, arguments) => function.apply(each(arguments)),
            Node::And(terms) => Term::all(each(terms)),
            Node::Hash { length, words } => Term::hash(each(&[*length])[0], each(words)),
            Node::Sum(sum) => sum.map(map).into(),
            Node::Mul(a, b) => map(*a) * map(*b),
            Node::Div(a, b) => map(*a).div_euclid(map(*b)),
            Node::Mod(a, b) => map(*a).rem_euclid(map(*b)),
            Node::Quot(a, b) => map(*a).div_toward_zero(map(*b)),
            Node::Bits { of, offset, width } => map(*of).bits(*offset, *width),
            Node::Signed { of, width } => map(*of).signed(*width),
            Node::Fields(fields) => Term::fields(fields.iter().map(|&(t, width)| (map(t), width))),
            Node::Bitwise(op, a, b) => map(*a).bitwise(*op, map(*b)),
            Node::Pow(a, b) => map(*a).wrapping_pow(map(*b)),
            Node::Ite(condition, a, b) => map(*condition).ite(map(*a), map(*b)),
            Node::Le(term, bound) => map(*term).le(Term::int(bound.clone())),
            Node::Eq(term, value) => map(*term).equals(Term::int(value.clone())),
            Node::Not(term) => !map(*term),
            Node::ForAll(variable, body) => Term::for_all(*variable, map(*body)),
        }
    }

    /// Replaces every occurrence of the map's keys, and simplifies.
    pub fn substitute(self, replacements: &FxHashMap<Term, Term>) -> Term {
        let mut done = replacements.clone();
        for term in Term::cone([self]) {
            if !done.contains_key(&term)
                && term.node().children().iter().any(|c| done.contains_key(c))
            {
                let rebuilt = term.map_children(|child| done.get(&child).copied().unwrap_or(child));
                done.insert(term, rebuilt);
            }
        }
        done.get(&self).copied().unwrap_or(self)
    }
}

impl Node {
    pub fn children(&self) -> Vec<Term> {
        match self {
            Node::Int(_) | Node::Bool(_) => Vec::new(),
            Node::Apply(_, terms) | Node::And(terms) => terms.clone(),
            Node::Sum(sum) => sum.terms.iter().map(|(term, _)| *term).collect(),
            Node::Fields(fields) => fields.iter().map(|(term, _)| *term).collect(),
            Node::Hash { length, words } => [*length].iter().chain(words).copied().collect(),
            Node::Ite(condition, a, b) => vec![*condition, *a, *b],
            Node::Mul(a, b)
            | Node::Div(a, b)
            | Node::Mod(a, b)
            | Node::Quot(a, b)
            | Node::Bitwise(_, a, b)
            | Node::Pow(a, b)
            | Node::ForAll(a, b) => vec![*a, *b],
            Node::Bits { of, .. }
            | Node::Signed { of, .. }
            | Node::Le(of, _)
            | Node::Eq(of, _)
            | Node::Not(of) => vec![*of],
        }
    }
}

impl Entry {
    fn new(node: Node) -> Self {
        let (mut constants, mut packed, mut wraps, mut is_bool) = (0, false, false, false);
        match &node {
            Node::Int(_) => constants = 1,
            Node::Bits { .. } | Node::Signed { .. } => wraps = true,
            Node::Fields(_) => (packed, wraps) = (true, true),
            Node::Sum(_)
            | Node::Mul(..)
            | Node::Div(..)
            | Node::Mod(..)
            | Node::Quot(..)
            | Node::Hash { .. } => wraps = node.children().iter().any(|child| child.entry().wraps),
            Node::Ite(_, a, b) => {
                let (a, b) = (a.entry(), b.entry());
                (is_bool, packed) = (a.is_bool, a.packed || b.packed);
                if a.constants > 0 && b.constants > 0 {
                    constants = a.constants.saturating_add(b.constants);
                }
            }
            Node::Apply(..) | Node::Bitwise(..) | Node::Pow(..) => {}
            _ => is_bool = true,
        }
        let range = Rc::new(if is_bool {
            Interval::ALL
        } else {
            range_of(&node, Term::range)
        });
        Self {
            node,
            range,
            is_bool,
            wraps,
            constants,
            packed,
        }
    }
}

impl Function {
    pub fn new(name: impl Into<String>, range: Interval) -> Self {
        Self(Rc::new((name.into(), range)))
    }

    pub fn name(&self) -> &str {
        &self.0.0
    }

    pub fn range(&self) -> &Interval {
        &self.0.1
    }

    pub fn apply(&self, arguments: Vec<Term>) -> Term {
        match self.range().as_point() {
            Some(value) => Term::int(value.clone()),
            None => Term::intern(Node::Apply(self.clone(), arguments)),
        }
    }
}

impl From<usize> for Term {
    fn from(value: usize) -> Self {
        Self::word(U256::from(value))
    }
}

impl Deref for Shared {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0.node
    }
}

impl Borrow<Node> for Shared {
    fn borrow(&self) -> &Node {
        self
    }
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}
