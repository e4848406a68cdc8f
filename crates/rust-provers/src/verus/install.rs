//! Installs that check the hash, take a lock, and appear whole or not at all.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use proviso_work::progress;

use super::{archive, word_after};
use proviso_tools::system::is_executable;

use crate::child::{self};
use crate::{Error, Result, pin, refuse};

/// Which Verus is pinned, and where it comes from and goes.
pub struct Release {
    pub root: PathBuf,
    pub version_file: PathBuf,
    pub checksum_file: PathBuf,
    pub target: String,
    pub install_dir: Option<PathBuf>,
    pub base_url: String,
    pub offline: bool,
}

pub struct Installed {
    pub binary: PathBuf,
    /// It was there before this call.
    pub already: bool,
}

impl Release {
    fn version(&self) -> Result<String> {
        let version = pin::read(&self.root.join(&self.version_file))?;
        check_name("version", &version)?;
        Ok(version)
    }

    fn folder(&self) -> Result<PathBuf> {
        let folder = match &self.install_dir {
            Some(folder) => folder.clone(),
            None => self.root.join(".verus").join(self.version()?),
        };
        path::absolute(&folder).map_err(Error::at(&folder))
    }

    /// Where the binary is or would be.
    pub(super) fn binary(&self) -> Result<PathBuf> {
        Ok(self.folder()?.join("verus/verus"))
    }

    pub fn install(&self) -> Result<Installed> {
        let (version, folder, binary) = (self.version()?, self.folder()?, self.binary()?);
        let existing = || {
            check_version(&binary, &version).map(|()| Installed {
                binary: binary.clone(),
                already: true,
            })
        };
        if is_executable(&binary) {
            return existing();
        }
        check_name("target", &self.target)?;
        let name = format!("verus-{version}-{}.zip", self.target);
        let hash = archive::pinned_hash(&self.root.join(&self.checksum_file), &name)?;
        if self.offline {
            refuse!("Verus {version} is not installed, and --offline forbids installing it");
        }

        let lock_path = folder.join(".verus.lock");
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| File::create(&lock_path))
            .map_err(Error::at(&folder))?;
        lock.lock().map_err(Error::at(&lock_path))?;
        let destination = folder.join("verus");
        if is_executable(&binary) {
            return existing();
        } else if destination.symlink_metadata().is_ok() {
            refuse!(
                "{} is in the way and holds no executable verus: move it",
                destination.display()
            );
        }
        progress::note(&format!(
            "Installing Verus {version} into {}",
            destination.display()
        ));
        // Under the lock, a staging folder can only be what a killed run left.
        let staging = folder.join(".verus.partial");
        let _ = fs::remove_dir_all(&staging);
        let url = format!("{}/{version}/{name}", self.base_url.trim_end_matches('/'));
        let staged = self.stage(&staging, &url, &hash);
        let placed =
            staged.and_then(|tree| fs::rename(tree, &destination).map_err(Error::at(&destination)));
        let _ = fs::remove_dir_all(&staging);
        placed.map(|()| Installed {
            binary,
            already: false,
        })
    }

    /// Downloads and unpacks into `staging`, and returns the folder that holds the binary.
    fn stage(&self, staging: &Path, url: &str, expected: &str) -> Result<PathBuf> {
        let (zip, unpacked) = (staging.join("verus.zip"), staging.join("unpacked"));
        fs::create_dir_all(&unpacked).map_err(Error::at(&unpacked))?;
        let mut curl = Command::new("curl");
        curl.args([
            "-sSfL",
            "--connect-timeout",
            "15",
            "--max-time",
            "300",
            "--globoff",
            "--url",
            url,
            "-o",
        ])
        .arg(&zip);
        child::run_step(curl)?;
        let actual = archive::hash(&zip)?;
        if actual != expected {
            refuse!("{url} has the wrong SHA-256 hash\nexpected {expected}\nactual   {actual}");
        }
        if let Err(error) = archive::unpack(&zip, &unpacked) {
            refuse!("cannot unpack {url}: {error}");
        }

        let entries = fs::read_dir(&unpacked)
            .map_err(Error::at(&unpacked))?
            .flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut names: Vec<_> = folders
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        let usual = format!("verus-{}", self.target);
        let has_usual = names.contains(&usual);
        names.retain(|name| {
            if has_usual {
                *name == usual
            } else {
                name.starts_with("verus-")
            }
        });
        match &names[..] {
            [name] if is_executable(&unpacked.join(name).join("verus")) => Ok(unpacked.join(name)),
            [name] => refuse!("{url} holds no executable {name}/verus"),
            _ => refuse!("{url} holds neither {usual} nor exactly one other verus-* folder"),
        }
    }
}

/// The name becomes part of a path and of a URL.
fn check_name(what: &str, name: &str) -> Result<()> {
    if name.starts_with('.') || name.contains(|c: char| c.is_whitespace() || "/\\?#".contains(c)) {
        refuse!("the Verus {what} {name:?} is not a plain name");
    }
    Ok(())
}

fn check_version(binary: &Path, pinned: &str) -> Result<()> {
    let answer = child::ask(Command::new(binary).arg("--version"))?;
    // Until its toolchain is installed, Verus cannot tell its version.
    match word_after(&answer.stdout, "Version:") {
        Some(found) if found != pinned => {
            refuse!(
                "{} is Verus {found}, but {pinned} is pinned: move it or choose another --install-dir",
                binary.display()
            )
        }
        _ => Ok(()),
    }
}
