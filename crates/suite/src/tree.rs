//! The `certora/` folder. A file of the user's is never replaced: ours goes beside it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use proviso_cvl::Conf;
use proviso_project::ContractKind;

use crate::stamp::{self, BLANK};

pub struct Tree {
    /// The project, from which every path here starts unless it is absolute.
    root: PathBuf,
    output: PathBuf,
    folder: PathBuf,
    /// The group and stem of each suite so far, in lower case.
    given: HashSet<String>,
    pub written: Vec<PathBuf>,
    pub notes: Vec<String>,
}

/// The files of one contract's suite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    pub spec: PathBuf,
    pub conf: PathBuf,
    pub harness: PathBuf,
}

fn notice() -> String {
    format!("Written by Proviso ({BLANK}), which never replaces this file once it is edited.")
}

impl Tree {
    /// Both folders are absolute.
    pub fn new(root: &Path, output: &Path) -> Self {
        let folder = output.strip_prefix(root).unwrap_or(output).join("certora");
        Self {
            root: root.into(),
            output: output.into(),
            folder,
            given: HashSet::new(),
            written: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// `stem`, or a variant of it, such that all the files named after it are free.
    fn free<const N: usize>(
        &mut self,
        stem: &str,
        files: impl Fn(&str) -> [PathBuf; N],
    ) -> io::Result<[PathBuf; N]> {
        let mut blocked = None;
        for variant in [stem.into(), format!("{stem}_new")]
            .into_iter()
            .chain((2..).map(|n| format!("{stem}_new{n}")))
        {
            let paths = files(&variant).map(|path| self.folder.join(path));
            let mut taken = None;
            for path in &paths {
                let is_free =
                    stamp::is_free(&self.root.join(path)).map_err(|error| about(path, error))?;
                taken = taken.or((!is_free).then(|| path.clone()));
            }
            match (taken, &blocked) {
                (Some(path), None) => blocked = Some(path),
                (Some(_), _) => {}
                (None, _) => {
                    let kept = |path: PathBuf| {
                        format!(
                            "{} is yours or was edited, so it was kept. See {} instead.",
                            path.display(),
                            paths[0].display()
                        )
                    };
                    self.notes.extend(blocked.map(kept));
                    return Ok(paths);
                }
            }
        }
        unreachable!("there is no end to the variants")
    }

    /// No two calls give the same files.
    pub fn paths(&mut self, kind: ContractKind, stem: &str) -> io::Result<Paths> {
        let group = match kind {
            ContractKind::Library => "libraries",
            ContractKind::Abstract => "abstract",
            _ => "contracts",
        };
        let files = |stem: &str| {
            [
                format!("specs/{group}/{stem}.spec"),
                format!("confs/{group}/{stem}.conf"),
                format!("harness/{group}/{stem}Harness.sol"),
            ]
        };
        // A contract may be called `Vault_model`, and must not get the files of `Vault`'s second suite.
        let mut stem = stem.to_owned();
        while !self.given.insert(format!("{group}/{stem}").to_lowercase()) {
            stem.push('_');
        }
        let [spec, conf, harness] = self.free(&stem, |stem| files(stem).map(PathBuf::from))?;
        Ok(Paths {
            spec,
            conf,
            harness,
        })
    }

    /// A harness as it will be on disk, which is what has to be compiled.
    pub fn solidity_text(source: &str) -> String {
        let (licence, rest) = source.split_once('\n').unwrap_or((source, ""));
        stamp::stamped(&format!("{licence}\n// {}\n{rest}", notice()))
    }

    pub fn write_harness(&mut self, paths: &Paths, source: &str) -> io::Result<()> {
        self.write(&paths.harness, &Self::solidity_text(source))
    }

    /// The spec goes first, so that no conf ever names a spec that is not there.
    pub fn write_suite(&mut self, paths: &Paths, spec: &str, conf: &Conf) -> io::Result<()> {
        self.write(&paths.spec, &Self::spec_text(spec))?;
        // A conf is plain JSON, with no room for a comment.
        let conf = Conf {
            msg: Some(format!("Written by Proviso ({BLANK})")),
            ..conf.clone()
        };
        self.write(&paths.conf, &stamp::stamped(&conf.to_string()))
    }

    pub fn write_finding(&mut self, stem: &str, test: &str) -> io::Result<PathBuf> {
        let [path] = self.free(stem, |stem| [format!("findings/{stem}.t.sol").into()])?;
        self.write(&path, &Self::solidity_text(test))?;
        Ok(path)
    }

    /// A methods block for other specs to import.
    pub fn write_methods(&mut self, stem: &str, spec: &str) -> io::Result<PathBuf> {
        let [path] = self.free(stem, |stem| [format!("specs/methods/{stem}.spec").into()])?;
        self.write(&path, &Self::spec_text(spec))?;
        Ok(path)
    }

    /// Puts CVL that is not proved beside the spec of `paths`, under a name that no conf uses.
    pub fn write_unverified(&mut self, paths: &Paths, spec: &str) -> io::Result<PathBuf> {
        let inside = paths.spec.strip_prefix(&self.folder).unwrap_or(&paths.spec);
        let stem = inside.with_extension("").to_string_lossy().into_owned();
        let [path] = self.free(&stem, |stem| [format!("{stem}.spec.unverified").into()])?;
        self.write(&path, &Self::spec_text(spec))?;
        Ok(path)
    }

    /// Removes a file that an earlier run wrote and that is now out of date, unless it was edited.
    pub fn withdraw(&mut self, path: &Path) -> io::Result<()> {
        let place = self.root.join(path);
        if place.exists() && refuse_links(&self.output, &place).is_ok() && stamp::is_free(&place)? {
            std::fs::remove_file(place).map_err(|error| about(path, error))?;
        }
        self.written.retain(|written| written != path);
        Ok(())
    }

    fn spec_text(spec: &str) -> String {
        stamp::stamped(&format!("// {}\n\n{spec}", notice()))
    }

    pub fn write_readme(&mut self, text: &str) -> io::Result<()> {
        let [path] = self.free("README", |stem| [format!("{stem}.md").into()])?;
        self.write(
            &path,
            &stamp::stamped(&format!("<!-- {} -->\n{text}", notice())),
        )
    }

    /// The user may have edited the file while the proofs ran, so look once more.
    fn write(&mut self, path: &Path, text: &str) -> io::Result<()> {
        let place = self.root.join(path);
        refuse_links(&self.output, &place).map_err(|error| about(path, error))?;
        let write = || match stamp::is_free(&place)? {
            true if std::fs::read(&place).is_ok_and(|present| present == text.as_bytes()) => Ok(()),
            true => proviso_work::write_atomic(&place, text),
            false => Err(io::Error::other(
                "it was edited during the run, so it was kept; run again",
            )),
        };
        write().map_err(|error| about(path, error))?;
        if !self.written.iter().any(|written| written == path) {
            self.written.push(path.into());
        }
        Ok(())
    }
}

/// Fails if a folder between `output` and `file` is a link, which the project could aim anywhere.
pub(crate) fn refuse_links(output: &Path, file: &Path) -> io::Result<()> {
    let mut folders = file.ancestors().skip(1).take_while(|it| *it != output);
    match folders.find(|folder| folder.is_symlink()) {
        Some(link) => Err(io::Error::other(format!(
            "{} is a link, which may lead out of the suite; name the real folder with --output",
            link.display()
        ))),
        None => Ok(()),
    }
}

fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write {}: {error}", path.display()),
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn write(root: &Path, spec: &str) -> (Paths, Tree) {
        let mut tree = Tree::new(root, root);
        let paths = tree.paths(ContractKind::Concrete, "Vault").unwrap();
        tree.write_suite(&paths, spec, &Conf::default()).unwrap();
        (paths, tree)
    }

    #[test]
    fn replaces_its_own_files_and_keeps_an_edited_one() {
        let root = tempfile::tempdir().unwrap();
        let read = |path: &Path| fs::read_to_string(root.path().join(path)).unwrap();
        let (first, _) = write(root.path(), "rule one {}");
        let (second, tree) = write(root.path(), "rule two {}");
        assert_eq!((&second, tree.notes.len()), (&first, 0));
        assert!(read(&first.spec).ends_with("rule two {}"));

        let edited = read(&first.spec) + "rule mine {}";
        fs::write(root.path().join(&first.spec), &edited).unwrap();
        let (third, tree) = write(root.path(), "rule three {}");
        assert_eq!(read(&first.spec), edited);
        assert_eq!(
            third.conf,
            Path::new("certora/confs/contracts/Vault_new.conf")
        );
        assert!(read(&third.spec).ends_with("rule three {}"));
        assert!(tree.notes[0].starts_with("certora/specs/contracts/Vault.spec is yours"));
    }

    #[test]
    fn two_suites_never_share_their_files() {
        let root = tempfile::tempdir().unwrap();
        let mut tree = Tree::new(root.path(), root.path());
        let specs = ["Vault_model", "vault_model"]
            .map(|stem| tree.paths(ContractKind::Concrete, stem).unwrap().spec);
        assert!(specs[0].ends_with("Vault_model.spec") && specs[1].ends_with("vault_model_.spec"));
    }

    #[test]
    fn a_linked_folder_is_not_written_through() {
        let [root, elsewhere] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::create_dir(root.path().join("certora")).unwrap();
        std::os::unix::fs::symlink(&elsewhere, root.path().join("certora/specs")).unwrap();
        let mut tree = Tree::new(root.path(), root.path());
        let error = tree.write_methods("Token", "methods {}").unwrap_err();
        assert!(error.to_string().contains("specs is a link"), "{error}");
        assert_eq!(fs::read_dir(&elsewhere).unwrap().count(), 0);
    }

    #[test]
    fn keeps_a_file_that_it_never_wrote_and_follows_no_link() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("certora");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("README.md"), [0xff, 0xfe]).unwrap();
        std::os::unix::fs::symlink(root.path().join("elsewhere"), folder.join("README_new.md"))
            .unwrap();
        let mut tree = Tree::new(root.path(), root.path());
        tree.write_readme("# Suite").unwrap();
        assert_eq!(tree.written, [Path::new("certora/README_new2.md")]);
        assert_eq!(fs::read(folder.join("README.md")).unwrap(), [0xff, 0xfe]);
        assert!(!root.path().join("elsewhere").exists());
    }
}
