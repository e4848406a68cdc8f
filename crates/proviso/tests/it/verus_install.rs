//! `proviso verus install`, against a loopback server.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::{Run, Scratch, files_under};

const VERUS: &str = "#!/bin/sh\necho 'Verus\n  Version: 0.1.abc'; echo 'verification results:: 1 verified, 0 errors'";
const BINARY: &str = ".verus/0.1.abc/verus/verus";

/// Entries are (name, contents), or (name, "-> target") for a link.
fn archive(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().unix_permissions(0o755);
    for (name, contents) in entries {
        match contents.strip_prefix("-> ") {
            Some(target) => zip.add_symlink(*name, target, options).unwrap(),
            None => {
                zip.start_file(*name, options).unwrap();
                zip.write_all(contents.as_bytes()).unwrap();
            }
        }
    }
    zip.finish().unwrap().into_inner()
}

fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

struct Mirror {
    scratch: Scratch,
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mirror {
    /// Pins `zip` and serves it, less its last `withheld` bytes.
    fn new(zip: Vec<u8>, withheld: usize) -> Self {
        let scratch = Scratch::new();
        scratch.write("tools/verus/VERSION", "0.1.abc\r\n");
        let hash = hash(&zip);
        let sums = format!(
            "{}  other.zip\r\n{hash}  verus-0.1.abc-x86-linux.zip\r\n{} *verus-0.1.abc-x86-win.zip\r\n",
            "0".repeat(64),
            hash.to_uppercase()
        );
        scratch.write("tools/verus/SHA256SUMS", sums);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/release/", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                seen.lock().unwrap().extend(head.first().cloned());
                let _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    zip.len()
                );
                let _ = stream.write_all(&zip[..zip.len() - withheld]);
            }
        });
        Self {
            scratch,
            url,
            requests,
        }
    }

    fn good() -> Self {
        Self::new(
            archive(&[
                ("verus-x86-linux/verus", VERUS),
                ("verus-x86-linux/alias", "-> verus"),
            ]),
            0,
        )
    }

    fn verus(&self, args: &[&str]) -> Command {
        let mut command = self.scratch.isolated(&["verus"]);
        command
            .args(args)
            .env("INPUT_VERUS_BASE_URL", &self.url)
            .env("INPUT_VERUS_TARGET", "x86-linux");
        command
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    fn installs_nothing(&self, cause: &str) -> Run {
        let run = Run::of(&mut self.verus(&["install"]));
        run.exits(1).warns(cause);
        let mut left = files_under(&self.scratch.folder);
        left.retain(|path| {
            !path.starts_with(self.scratch.path("tools")) && !path.ends_with(".verus.lock")
        });
        assert!(left.is_empty(), "{left:?}");
        run
    }
}

#[test]
fn installs_once_and_then_checks_the_version() {
    let mirror = Mirror::good();
    mirror.scratch.write(
        ".verus/0.1.abc/.verus.partial/unpacked/verus-x86-linux/verus",
        "from a killed run",
    );
    let export = format!(
        "export VERUS_BIN='{}'",
        mirror.scratch.path(BINARY).display()
    );
    Run::of(&mut mirror.verus(&["install"]))
        .exits(0)
        .prints(&export);
    assert_eq!(mirror.scratch.read(".verus/0.1.abc/verus/alias"), VERUS);
    Run::of(&mut mirror.verus(&["install", "--offline"]))
        .exits(0)
        .prints("already installed")
        .prints(&export);
    assert_eq!(
        mirror.requests(),
        ["GET /release/0.1.abc/verus-0.1.abc-x86-linux.zip HTTP/1.1"]
    );

    mirror.scratch.script(BINARY, "echo '  Version: 0.2.def'");
    Run::of(&mut mirror.verus(&["install"]))
        .exits(1)
        .warns("is Verus 0.2.def, but 0.1.abc is pinned");
}

#[test]
fn every_option_binds_to_its_variables() {
    let mirror = Mirror::good();
    std::fs::create_dir(mirror.scratch.path("root")).unwrap();
    std::fs::rename(
        mirror.scratch.path("tools/verus"),
        mirror.scratch.path("root/pins"),
    )
    .unwrap();
    let spellings = [
        [
            "INPUT_VERSION_FILE",
            "INPUT_CHECKSUM_FILE",
            "VERUS_INSTALL_DIR",
        ],
        [
            "INPUT_VERUS_VERSION_FILE",
            "INPUT_VERUS_CHECKSUM_FILE",
            "INPUT_VERUS_INSTALL_DIR",
        ],
    ];
    for [version, checksum, folder] in spellings {
        let mut command = mirror.verus(&["install"]);
        command.envs([
            ("INPUT_REPO_ROOT", "root"),
            (version, "pins/VERSION"),
            (checksum, "pins/SHA256SUMS"),
        ]);
        Run::of(command.env(folder, folder).env("VERUS_TARGET", "x86-win")).exits(0);
        assert_eq!(mirror.scratch.read(&format!("{folder}/verus/verus")), VERUS);
    }
    assert_eq!(
        mirror.requests(),
        ["GET /release/0.1.abc/verus-0.1.abc-x86-win.zip HTTP/1.1"; 2]
    );
}

#[test]
fn two_installs_at_once_download_once() {
    let mirror = Mirror::good();
    let racers = [(); 3].map(|()| mirror.verus(&["install"]).spawn().unwrap());
    for racer in racers {
        Run::from(racer.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(
        (mirror.requests().len(), mirror.scratch.read(BINARY)),
        (1, VERUS.into())
    );
}

#[test]
fn a_wrong_hash_prints_both_and_installs_nothing() {
    let zip = archive(&[("verus-x86-linux/verus", VERUS)]);
    let (mirror, wrong) = (Mirror::new(zip.clone(), 0), "a".repeat(64));
    mirror.scratch.write(
        "tools/verus/SHA256SUMS",
        format!("{wrong} verus-0.1.abc-x86-linux.zip"),
    );
    mirror.installs_nothing(&wrong).warns(&hash(&zip));
}

#[test]
fn a_cut_download_installs_nothing() {
    Mirror::new(archive(&[("verus-x86-linux/verus", VERUS)]), 10)
        .installs_nothing("curl -sSfL --connect-timeout 15 --max-time 300");
}

#[test]
fn a_bad_archive_installs_nothing() {
    let verus = ("verus-x86-linux/verus", VERUS);
    let cases: [(&[(&str, &str)], &str); 5] = [
        (&[verus, ("../../../escaped", "x")], "could lead out"),
        (
            &[
                verus,
                ("verus-x86-linux/up", "-> ../../.."),
                ("verus-x86-linux/up/escaped", "x"),
            ],
            "could lead out",
        ),
        (&[verus, ("verus-x86-linux/root", "-> /")], "could lead out"),
        (
            &[("verus-a/verus", VERUS), ("verus-b/verus", VERUS)],
            "exactly one",
        ),
        (&[("verus-x86-linux/readme", "x")], "no executable"),
    ];
    for (entries, cause) in cases {
        Mirror::new(archive(entries), 0).installs_nothing(cause);
    }
    Mirror::new(b"not a zip".to_vec(), 0).installs_nothing("cannot unpack");
}

#[test]
fn nothing_is_fetched_without_a_sound_pin_or_when_offline() {
    let mirror = Mirror::good();
    Run::of(&mut mirror.verus(&["install", "--offline"]))
        .exits(1)
        .warns("--offline");
    Run::of(&mut mirror.verus(&["install", "--target", "arm64-macos"]))
        .exits(1)
        .warns("no checksum for");
    mirror
        .scratch
        .write("tools/verus/SHA256SUMS", "123 verus-0.1.abc-x86-linux.zip");
    mirror.installs_nothing("does not give one SHA-256 hash");
    mirror.scratch.write("tools/verus/VERSION", "../up");
    mirror.installs_nothing("not a plain name");
    assert!(mirror.requests().is_empty());
}

#[test]
fn a_folder_in_the_way_is_kept() {
    let mirror = Mirror::good();
    mirror.scratch.write(".verus/0.1.abc/verus/notes", "mine");
    Run::of(&mut mirror.verus(&["install"]))
        .exits(1)
        .warns("is in the way");
    assert_eq!(mirror.scratch.read(".verus/0.1.abc/verus/notes"), "mine");
}

#[test]
fn run_installs_a_missing_verus_unless_forbidden() {
    let mirror = Mirror::good();
    mirror.scratch.write("verus/edge_harvest_proofs.rs", "");
    let run = || mirror.verus(&["run", "--no-ensure-toolchain"]);
    Run::of(run().arg("--no-install-missing"))
        .exits(1)
        .warns("proviso verus install");
    Run::of(run().env("INPUT_INSTALL_MISSING", "false")).exits(1);
    Run::of(
        run()
            .env("INPUT_INSTALL_MISSING", "false")
            .arg("--install-missing"),
    )
    .exits(0)
    .prints("1 verified");
    assert_eq!(mirror.requests().len(), 1);
}
