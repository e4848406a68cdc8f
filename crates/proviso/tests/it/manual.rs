//! The commands in the README and under `docs/` work as written.
//!
//! A page's `console` blocks run in order in a copy of `examples/vault`. A command must succeed,
//! unless it ends in `# exits N`, and print the lines below it. A block with a `title` is a file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, Scratch, files_under, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files_under(&repository().join("docs")).into_iter();
    let paths = paths.chain(["README.md", "CONTRIBUTING.md"].map(|name| repository().join(name)));
    let pages = paths.filter(|path| path.extension() == Some("md".as_ref()));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each fenced block's first line and body.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

fn run_in_shell(scratch: &Scratch, line: &str) -> Run {
    let folder = Path::new(env!("CARGO_BIN_EXE_proviso")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let (mut shell, usual) = (Command::new("sh"), scratch.command(&["run"]));
    shell.envs(
        usual
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    shell.args(["-c", line]).current_dir(scratch.path("vault"));
    Run::of(shell.env("PATH", path))
}

#[test]
fn the_worked_examples_print_what_they_show() {
    let (scratch, mut commands) = (Scratch::new(), 0);
    for (_, page) in pages()
        .iter()
        .filter(|(_, page)| page.contains("```console"))
    {
        let _ = fs::remove_dir_all(scratch.path("vault"));
        for name in ["foundry.toml", "src/Vault.sol"] {
            let original = repository().join("examples/vault").join(name);
            scratch.write(&format!("vault/{name}"), fs::read(original).unwrap());
        }
        for (kind, body) in blocks(page) {
            if let Some((_, title)) = kind.split_once(" title=") {
                scratch.write(&format!("vault/{}", title.trim_matches('"')), body);
            }
            for example in format!("\n{body}")
                .split("\n$ ")
                .skip(1)
                .filter(|_| kind == "console")
            {
                let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
                let status = line
                    .split_once("# exits ")
                    .map_or(0, |(_, it)| it.parse().unwrap());
                let run = run_in_shell(&scratch, line);
                run.exits(status);
                for part in shown
                    .lines()
                    .flat_map(|line| line.split("..."))
                    .map(str::trim)
                {
                    assert!(
                        run.stdout.contains(part) || run.stderr.contains(part),
                        "no {part:?} from `{line}`: {run:#?}"
                    );
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn every_other_command_has_only_options_that_exist() {
    let scratch = Scratch::new();
    for (path, page) in pages() {
        let lines = blocks(&page)
            .filter(|(kind, _)| *kind == "sh")
            .flat_map(|(_, body)| body.lines());
        for line in lines.filter_map(|line| line.strip_prefix("proviso ")) {
            let words = shlex::split(line.trim_end_matches('\\'))
                .unwrap()
                .into_iter();
            let args = words.take_while(|word| !["|", ">", "<", "&&", "--"].contains(&&**word));
            let run = Run::of(scratch.command(&Vec::from_iter(args)).arg("--help"));
            assert_eq!(
                run.status,
                Some(0),
                "{line} in {}: {}",
                path.display(),
                run.stderr
            );
        }
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (path, page) in pages() {
        let links = page
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| link.contains(".md") && !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = fs::read_to_string(path.with_file_name(file))
                .unwrap_or_else(|_| panic!("{link} in {}", path.display()));
            let anchor = |title: &str| {
                let words = title
                    .trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-");
                words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
            };
            let mut titles = target.lines().filter(|line| line.starts_with('#'));
            assert!(
                heading.is_empty() || titles.any(|it| anchor(it) == heading),
                "{link} in {}",
                path.display()
            );
        }
    }
}
