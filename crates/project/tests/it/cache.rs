//! What hits the compile cache and what must not. Each test reruns itself with an empty one.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use proviso_project::{Request, compile};

use crate::{compile_all, folder, request, write};

/// In the test's own process, gives its cache folder. Otherwise runs that process and gives `None`.
fn own_cache() -> Option<PathBuf> {
    if let Some(folder) = env::var_os("OWN_CACHE") {
        return Some(folder.into());
    }
    let cache = tempfile::tempdir().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs([
            ("OWN_CACHE", cache.path()),
            ("PROVISO_CACHE_DIR", cache.path()),
        ])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
    None
}

fn is_cached(request: &Request) -> bool {
    compile(request).unwrap().cached
}

const FILES: [(&str, &str); 3] = [
    (
        "src/A.sol",
        "import 'dep/D.sol'; contract A is D {} contract Extra {}",
    ),
    ("src/B.sol", "contract B {}"),
    ("lib/dep/src/D.sol", "contract D { uint x; }"),
];

#[test]
fn a_conf_hits_what_the_whole_project_filled_and_sees_only_its_part() {
    let Some(_) = own_cache() else { return };
    let whole = compile_all(&folder(&FILES));
    assert!(!whole.builds[0].cached);

    let moved = folder(&FILES);
    let conf = Request {
        contracts: Some(vec!["A".into()]),
        remappings: Some(vec!["dep=lib/dep/src".into()]),
        settings: whole.builds[0].settings.clone(),
        ..request(&moved, &["src/A.sol"])
    };
    let build = compile(&conf).unwrap();
    assert!(build.cached);
    assert_eq!(build.contracts.len(), 1);
    assert_eq!(
        build.contracts[0].runtime.bytes,
        whole.builds[0].contracts[0].runtime.bytes
    );
    assert_eq!(
        build
            .ast()
            .contracts()
            .map(|node| node.name())
            .collect::<Vec<_>>(),
        ["D", "A", "Extra"]
    );
}

#[test]
fn an_edit_a_new_target_or_a_setting_misses() {
    let Some(_) = own_cache() else { return };
    let root = folder(&FILES);
    let cached = || {
        compile_all(&root)
            .builds
            .iter()
            .map(|build| build.cached)
            .collect::<Vec<_>>()
    };
    assert_eq!(cached(), [false, false]);
    write(
        root.path(),
        &[("lib/dep/src/D.sol", "contract D { uint y; }")],
    );
    assert_eq!(cached(), [false, true]);
    write(
        root.path(),
        &[
            ("remappings.txt", "dep/=other/"),
            ("other/D.sol", "contract D { uint y; }"),
        ],
    );
    assert_eq!(cached(), [false, true]);
    assert_eq!(cached(), [true, true]);

    let mut optimised = request(&root, &["src/B.sol"]);
    optimised.settings.optimizer = Some(1);
    assert!(!is_cached(&optimised));
}

#[test]
fn a_damaged_entry_is_a_miss_and_a_cache_in_the_project_is_ignored() {
    let Some(cache) = own_cache() else { return };
    let root = folder(&FILES);
    let outside = request(&root, &["src/B.sol"]);
    assert_eq!([is_cached(&outside), is_cached(&outside)], [false, true]);

    write(&cache, &FILES);
    assert!(!is_cached(&request(&cache, &["src/B.sol"])));

    for entry in fs::read_dir(Path::new(&cache).join("compiles/batches")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[10] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    assert_eq!([is_cached(&outside), is_cached(&outside)], [false, true]);
}
