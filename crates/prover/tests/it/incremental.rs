//! Whatever was asked before, the cache changes no answer.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use proviso_cvl::{Conf, Program};
use proviso_project::{Request, compile_each};
use proviso_prover::{Options, Scene, Selection, Suite};
use proviso_smt::{BitOp, Function, Interval, Solver, Term, scope};
use proviso_verdict::{PropertyResult, Verdict};
use proviso_work::{Cache, Deadline, KeyBuilder};

/// Each row holds the choices for one place. An edit picks another from one row.
const CODE: [&[&str]; 9] = [
    &[
        "contract Pool { mapping(address => uint256) public held; uint256 public total; uint256 public cap;",
    ],
    &[
        "enum Mode { Open, Shut } Mode public mode;",
        "enum Mode { Shut, Open } Mode public mode;",
    ],
    &[
        "",
        "constructor() { cap = 10; }",
        "constructor() { total = 1; }",
    ],
    &["function fee(uint256 n) internal pure returns (uint256) {"],
    &["return 0; }", "return n / 100; }", "return n % 2; }"],
    &[
        "function add(uint256 n) external { require(total + n <= cap);",
        "function add(uint256 n) external { require(total + n < cap);",
        "function add(uint256 n) external {",
    ],
    &[
        "held[msg.sender] += n; total += n - fee(n); }",
        "held[msg.sender] += n; total += n; }",
        "held[tx.origin] += n; total += n; }",
    ],
    &[
        "function take(uint256 n) external { held[msg.sender] -= n; total -= n; }",
        "function take(uint256 n) external { unchecked { total -= n; } }",
        "function take(uint256 n) external { require(n < n); total = n; }",
    ],
    &[
        "function shut() external { mode = Mode(1); } }",
        "function shut() external { mode = Mode(1); cap = total; } }",
        "function shut() external { cap = 0; } }",
    ],
];

const SPEC: [&[&str]; 7] = [
    &[
        "methods { function total() external returns (uint256) envfree; function cap() external returns (uint256) envfree; function held(address) external returns (uint256) envfree; }",
    ],
    &[
        "invariant capped() total() <= cap();",
        "invariant capped() total() <= cap() + 1;",
        "invariant capped() total() >= 0;",
    ],
    &["rule adds(env e, uint256 n) { mathint before = total(); add(e, n);"],
    &[
        "assert total() == before + n; }",
        "assert total() <= before + n; }",
        "satisfy total() > cap(); }",
    ],
    &[
        "rule others(env e, method f, calldataarg args, address who) filtered { f -> !f.isView } { require who != e.msg.sender; uint256 before = held(who); f(e, args); assert held(who) == before; }",
    ],
    &[
        "rule leans() { requireInvariant capped(); assert total() <= cap(); }",
        "rule leans() { assert total() <= cap(); }",
    ],
    &["rule shuts(env e) { shut(e); assert mode(e) == Pool.Mode.Shut; }"],
];

/// The text before any edit and after each of `edits`.
fn history(places: &[&[&str]], random: &mut Rng, edits: usize) -> Vec<String> {
    let mut chosen = Vec::from_iter(places.iter().map(|choices| choices[0]));
    let next = |_| {
        let text = chosen.join("\n");
        while chosen.join("\n") == text {
            let place = random.usize(..places.len());
            chosen[place] = random.choice(places[place]).unwrap();
        }
        text
    };
    (0..=edits).map(next).collect()
}

fn gist(results: &[PropertyResult]) -> Vec<String> {
    let gist = |it: &PropertyResult| {
        let said = (
            it.verdict(),
            it.outcome.reason(),
            &it.assumptions,
            &it.depends_on,
        );
        format!("{} {:?}: {said:?}", it.property, it.method)
    };
    results.iter().map(gist).collect()
}

#[test]
fn cached_and_fresh_verdicts_agree_through_random_edits() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (mut random, edits) = (
        Rng::with_seed(setting("SEED", 1) as u64),
        setting("EDITS", 14),
    );
    let (code, specs) = (
        history(&CODE, &mut random, edits),
        history(&SPEC, &mut random, edits),
    );
    let (project, store) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let folder = project.path();
    // One compile holds every version.
    let files = Vec::from_iter((0..=edits).map(|version| format!("{version}.sol")));
    let overlay = files.iter().cloned().zip(code).collect();
    let request = Request {
        root: folder.into(),
        files,
        overlay,
        ..Request::default()
    };
    let builds = compile_each(&request).unwrap().or_error().unwrap();

    let cached = Options {
        cache: Cache::at(store.path(), folder),
        ..Options::default()
    };
    let (mut reused, mut verdicts) = (0, Vec::new());
    for step in 0..2 * edits {
        let (version, spec) = (step.div_ceil(2), &specs[step / 2]);
        let conf = format!(r#"{{"files": ["{version}.sol:Pool"], "verify": "Pool:Pool.spec"}}"#);
        fs::write(folder.join("Pool.conf"), conf).unwrap();
        fs::write(folder.join("Pool.spec"), spec).unwrap();
        let prove = |options: &Options| {
            let conf = Conf::load(&folder.join("Pool.conf"), folder).unwrap();
            let scene = Scene::new(conf, folder, vec![builds[version].clone()]).unwrap();
            let suite =
                Suite::new(scene, Program::load(&folder.join("Pool.spec")).unwrap()).unwrap();
            crate::prove(&suite, &Selection::default(), options)
        };
        let (warm, fresh) = (prove(&cached), prove(&Options::default()));
        assert_eq!(gist(&warm), gist(&fresh), "at step {step}");
        reused += warm.iter().filter(|it| it.cached).count();
        verdicts.extend(warm.iter().map(PropertyResult::verdict));
    }
    assert!(
        2 * reused > verdicts.len(),
        "only {reused} of {} were reused",
        verdicts.len()
    );
    for verdict in [Verdict::Verified, Verdict::Refuted, Verdict::Abstain] {
        assert!(verdicts.contains(&verdict), "no result is {verdict}");
    }
}

#[test]
fn queries_that_differ_in_one_detail_share_no_answer() {
    type Shape = fn(Term, Term) -> Term;
    let shapes: [Shape; 27] = [
        |x, y| x + y,
        |x, y| x - y,
        |x, y| x + y + y,
        |x, y| x + x + y,
        |x, y| x * y,
        |x, y| x.div_euclid(y),
        |x, y| y.div_euclid(x),
        |x, y| x.rem_euclid(y),
        |x, y| x.div_toward_zero(y),
        |x, y| x.bits(0, 2) + y,
        |x, y| x.bits(1, 2) + y,
        |x, y| x.bits(1, 3) + y,
        |x, y| x.signed(2) + y,
        |x, y| x.signed(3) + y,
        |x, y| x.bitwise(BitOp::And, y),
        |x, y| x.bitwise(BitOp::Xor, y),
        |x, y| Term::fields([(x, 2), (y, 2)]),
        |x, y| Term::fields([(y, 2), (x, 2)]),
        |x, y| x.le(y).ite(x, y),
        |x, y| x.le(y).ite(y, x),
        |x, y| x.le(y).ite(Term::from(3), x * y),
        |x, y| x.le(y).ite(Term::from(4), x * y),
        |x, y| x.le(y).ite(x * y, Term::from(4)),
        |x, y| x.equals(y).ite(x + x, y),
        |x, y| Function::new("f", Interval::new(0, 2)).apply(vec![x]) + y,
        |x, y| Function::new("f", Interval::new(0, 3)).apply(vec![x]) + y,
        |x, y| Function::new("g", Interval::new(0, 3)).apply(vec![x]) + y,
    ];
    let (store, solver) = (tempfile::tempdir().unwrap(), Solver::new().unwrap());
    let cache = Cache::at(store.path(), Path::new("."));
    let ask = |shape: Shape, is_second: bool| {
        let solver = solver.remembering(&cache, KeyBuilder::new("test"));
        let is_unsat = scope(|| {
            // Terms that were made earlier shift every id, but not the formula.
            (0..usize::from(is_second) * 9).for_each(|n| _ = Term::from(1000 + n));
            let [x, y] = ["x", "y"].map(|name| Term::variable(name, Interval::new(-20, 20)));
            let goal = shape(x, y).equals(Term::from(3));
            solver.check(&[goal], Deadline::never()).is_unsat()
        });
        assert_eq!(solver.only_recalled(), is_second);
        is_unsat
    };
    assert_eq!(
        shapes.map(|shape| ask(shape, false)),
        shapes.map(|shape| ask(shape, true))
    );
}
