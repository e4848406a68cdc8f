//! The Kani releases that `exec` knows, and the check that an installation is one of them.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use proviso_tools::system::is_executable;

use crate::{Error, Result, pin, refuse};

pub struct Release {
    pub version: &'static str,
    /// What `rustc --version` prints.
    pub rustc: &'static str,
    pub toolchain: &'static str,
    llvm_library: &'static str,
    /// Operating system and processor.
    host: (&'static str, &'static str),
}

const RELEASES: &[Release] = &[Release {
    version: "0.67.0",
    rustc: "rustc 1.93.0-nightly (53732d5e0 2025-11-20)",
    toolchain: "nightly-2025-11-21-x86_64-unknown-linux-gnu",
    llvm_library: "libLLVM.so.21.1-rust-1.93.0-nightly",
    host: ("linux", "x86_64"),
}];

/// A complete installation of a known release. All its paths are absolute.
pub struct Installation {
    pub release: &'static Release,
    pub root: PathBuf,
    pub driver: PathBuf,
    pub compiler: PathBuf,
    pub rustc: PathBuf,
}

impl Installation {
    pub fn open(folder: &Path) -> Result<Self> {
        let root = real(folder)?;
        let release = identify(&root)?;
        let [driver, compiler, rustc, cargo] = [
            "bin/kani-driver",
            "bin/kani-compiler",
            "toolchain/bin/rustc",
            "toolchain/bin/cargo",
        ]
        .map(|p| root.join(p));
        if let Some(path) = [&driver, &compiler, &rustc, &cargo]
            .into_iter()
            .find(|path| !is_executable(path))
        {
            refuse!("{} is missing or not executable", path.display());
        }
        // The driver finds the rest of Kani from its own real path.
        if real(&driver)? != driver {
            refuse!("{} is a link out of the installation", driver.display());
        }
        let toolchain_bin = real(&root.join("toolchain"))?.join("bin");
        for path in [&rustc, &cargo] {
            if !real(path)?.starts_with(&toolchain_bin) {
                refuse!(
                    "{} is a link out of {}",
                    path.display(),
                    toolchain_bin.display()
                );
            }
        }
        let llvm = root.join("toolchain/lib").join(release.llvm_library);
        if !llvm.is_file() {
            refuse!("{} is missing", llvm.display());
        }
        Ok(Self {
            release,
            root,
            driver,
            compiler,
            rustc,
        })
    }
}

fn identify(root: &Path) -> Result<&'static Release> {
    let rustc = pin::read(&root.join("rustc-version"))?;
    let toolchain = pin::read(&root.join("rust-toolchain-version"))?;
    match RELEASES
        .iter()
        .find(|release| release.rustc == rustc && release.toolchain == toolchain)
    {
        Some(release) if release.host == (OS, ARCH) => Ok(release),
        Some(Release {
            version,
            host: (os, arch),
            ..
        }) => refuse!("this Kani {version} runs only on {os} {arch}"),
        None => {
            let known = RELEASES
                .iter()
                .map(|r| format!("Kani {} has {:?} and {:?}", r.version, r.rustc, r.toolchain));
            refuse!(
                "{} is not a known Kani release: its rustc-version is {rustc:?} and its rust-toolchain-version is {toolchain:?}\n{}",
                root.display(),
                Vec::from_iter(known).join("\n")
            )
        }
    }
}

fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(Error::at(path))
}
