//! Cancellation cannot be undone within a process, so the command line's tests cover it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::Duration;

use proviso_work::{Cache, Deadline, Key, KeyBuilder, Stop, UnitError, run_units, write_atomic};
use tempfile::tempdir;

fn key(text: &str) -> Key {
    KeyBuilder::new("test").part(text).finish()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn a_panic_ends_one_unit_only() {
    let answers = run_units(&[1, 0, 4], 2, |&n| {
        if n == 0 { panic!("unit {n}") } else { 8 / n }
    });
    assert_eq!(
        answers,
        [Ok(8), Err(UnitError::Panicked("unit 0".into())), Ok(2)]
    );
}

#[test]
fn units_run_side_by_side() {
    let all_started = Barrier::new(3);
    let leaders = run_units(&[(); 3], 3, |()| all_started.wait().is_leader());
    assert_eq!(
        leaders.iter().filter(|leader| **leader == Ok(true)).count(),
        1
    );
}

#[test]
fn a_unit_may_recurse_deeply() {
    fn depth(levels: usize) -> usize {
        let frame = std::hint::black_box([1u8; 1024]);
        if levels == 0 {
            0
        } else {
            depth(levels - 1) + usize::from(std::hint::black_box(&frame)[0])
        }
    }
    assert_eq!(
        run_units(&[30_000], 0, |&levels| depth(levels)),
        [Ok(30_000)]
    );
}

#[test]
fn deadlines_only_shorten() {
    assert_eq!(Deadline::after(Duration::MAX).check(), Ok(()));
    let passed = Deadline::never().within(Duration::ZERO);
    assert_eq!(passed.within(Duration::MAX).check(), Err(Stop::Timeout));
    assert_eq!(passed.remaining(), Duration::ZERO);
}

#[test]
fn a_reader_sees_whole_files_and_no_draft_stays() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("new földer/file");
    run_units(b"abcd", 4, |&letter| {
        write_atomic(&path, vec![letter; 100_000]).unwrap();
        let seen = fs::read(&path).unwrap();
        assert_eq!(seen, vec![seen[0]; 100_000]);
    })
    .into_iter()
    .for_each(Result::unwrap);
    assert!(write_atomic(path.parent().unwrap(), "over a folder").is_err());
    assert_eq!(files(folder.path()), [path]);
}

#[test]
fn a_written_file_has_ordinary_permissions() {
    let folder = tempdir().unwrap();
    let [plain, atomic] = ["plain", "atomic"].map(|name| folder.path().join(name));
    fs::write(&plain, "").unwrap();
    write_atomic(&atomic, "").unwrap();
    assert_eq!(
        atomic.metadata().unwrap().permissions(),
        plain.metadata().unwrap().permissions()
    );
}

#[test]
fn keys_tell_apart_where_parts_end() {
    let of = |a, b| KeyBuilder::new("test").part(a).part(b).finish();
    assert_ne!(of("ab", "c"), of("a", "bc"));
}

#[test]
fn a_damaged_or_misplaced_entry_is_a_miss() {
    let (folder, project) = (tempdir().unwrap(), tempdir().unwrap());
    let cache = Cache::at(folder.path(), project.path());
    cache.put(key("a"), &1234);
    assert_eq!(
        (cache.get(key("a")), cache.get::<u32>(key("b"))),
        (Some(1234), None)
    );

    let path = files(folder.path()).remove(0);
    let entry = fs::read(&path).unwrap();
    for index in 0..entry.len() {
        let mut flipped = entry.clone();
        flipped[index] ^= 1;
        for damaged in [&flipped[..], &entry[..index]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get::<u32>(key("a")), None);
        }
    }

    cache.put(key("b"), &5);
    for path in files(folder.path()) {
        fs::write(path, &entry).unwrap();
    }
    assert_eq!(
        (cache.get(key("a")), cache.get::<u32>(key("b"))),
        (Some(1234), None)
    );
}

#[test]
fn a_cache_inside_the_project_is_not_used() {
    let (outer, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let folder = outer.path().join("cache");
    Cache::at(&folder, elsewhere.path()).put(key("a"), &1);
    assert_eq!(Cache::at(&folder, elsewhere.path()).get(key("a")), Some(1));
    assert_eq!(Cache::at(&folder, outer.path()).get::<u32>(key("a")), None);
}
