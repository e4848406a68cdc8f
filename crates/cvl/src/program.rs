//! A spec with its imports read and its `use` and `override` declarations applied.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::ast::*;
use crate::parse::parse_file;
use crate::source::read_text;
use crate::{Diagnostic, Error, Sources, Span};

const MAX_FILES: usize = 256;

/// A rule, an invariant or a built-in rule.
#[derive(Clone, Debug)]
pub struct Property<T> {
    pub def: T,
    pub doc: String,
    pub span: Span,
    pub extent: Span,
    /// The main file declares it or names it in a `use`. Other invariants can still be assumed.
    pub checked: bool,
}

#[derive(Clone, Debug)]
pub struct Builtin {
    pub name: String,
    pub filters: Vec<Filter>,
}

/// Each list is in order of declaration, with imported files first.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub sources: Sources,
    /// Alias to contract.
    pub aliases: BTreeMap<String, (String, Span)>,
    pub methods: Vec<MethodEntry>,
    pub rules: Vec<Property<Rule>>,
    pub invariants: Vec<Property<Invariant>>,
    pub builtins: Vec<Property<Builtin>>,
    /// Functions may share a name if their parameters differ.
    pub functions: Vec<(Function, Span)>,
    pub definitions: Vec<(Definition, Span)>,
    pub ghosts: Vec<(Ghost, Span)>,
    pub hooks: Vec<(Hook, Span)>,
    pub sorts: Vec<String>,
}

impl Program {
    pub fn load(path: &Path) -> Result<Program, Error> {
        Program::from_text(path, read_text(path)?)
    }

    /// The program that `text` would be if it were saved at `path`.
    pub fn from_text(path: &Path, text: String) -> Result<Program, Error> {
        let mut program = Program::default();
        let mut items = Vec::new();
        let mut seen = HashSet::from_iter(path.canonicalize());
        (program.read(path, text, &mut seen, &mut items))
            .and_then(|()| program.declare_all(items))
            .map_err(|diagnostic| program.sources.render(&diagnostic))?;
        Ok(program)
    }

    /// Goes through the printed text, so that what is proved is what would be written to `path`.
    pub fn from_spec(path: &Path, spec: &Spec) -> Result<Program, Error> {
        Program::from_text(path, spec.to_string())
    }

    /// Adds invariants and definitions as if they were imported, and so are not checked.
    pub fn import_text(&mut self, path: &Path, text: String) -> Result<(), Error> {
        let mut items = Vec::new();
        (self.read(path, text, &mut HashSet::new(), &mut items))
            .and_then(|()| self.declare_new(items))
            .map_err(|diagnostic| self.sources.render(&diagnostic))
    }

    fn declare_new(&mut self, items: Vec<Item>) -> Result<(), Diagnostic> {
        let taken: HashSet<String> = self.names().map(Into::into).collect();
        for item in &items {
            if let ItemKind::Invariant(Invariant { name, .. })
            | ItemKind::Definition(Definition { name, .. }) = &item.kind
                && taken.contains(name)
            {
                let problem = format!("`{name}` is declared twice");
                return Err(Diagnostic::new(item.span, problem));
            }
        }
        self.declare_all(items)
    }

    /// Those of its properties, functions, definitions and ghosts.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (self.rules.iter().map(|it| &*it.def.name))
            .chain(self.invariants.iter().map(|it| &*it.def.name))
            .chain(self.functions.iter().map(|(it, _)| &*it.name))
            .chain(self.definitions.iter().map(|(it, _)| &*it.name))
            .chain(self.ghosts.iter().map(|(it, _)| &*it.name))
    }

    pub fn invariant(&self, name: &str) -> Option<&Property<Invariant>> {
        self.invariants
            .iter()
            .find(|invariant| invariant.def.name == name)
    }

    fn read(
        &mut self,
        path: &Path,
        text: String,
        seen: &mut HashSet<PathBuf>,
        items: &mut Vec<Item>,
    ) -> Result<(), Diagnostic> {
        let file = self.sources.add(path, text);
        let spec = parse_file(file, self.sources.text(file))?;
        for item in &spec.items {
            let ItemKind::Import(relative) = &item.kind else {
                continue;
            };
            let imported = path.parent().unwrap_or(Path::new("")).join(relative);
            // Importing a file twice, or in a cycle, adds nothing.
            if imported.canonicalize().is_ok_and(|real| !seen.insert(real)) {
                continue;
            }
            if seen.len() > MAX_FILES {
                return Err(Diagnostic::new(
                    item.span,
                    format!("a spec may import at most {MAX_FILES} files"),
                ));
            }
            let text = read_text(&imported).map_err(|error| Diagnostic::new(item.span, error.0))?;
            self.read(&imported, text, seen, items)?;
        }
        items.extend(spec.items);
        Ok(())
    }

    fn declare_all(&mut self, items: Vec<Item>) -> Result<(), Diagnostic> {
        let (uses, declarations): (Vec<_>, Vec<_>) = items
            .into_iter()
            .partition(|item| matches!(item.kind, ItemKind::Use(_)));
        let mut names = HashSet::new();
        // The main file may reuse the name of an imported rule that it does not `use`.
        let own = |item: &&Item| item.span.file == 0;
        let own_names: HashSet<_> = declarations
            .iter()
            .filter(own)
            .map(|item| unique_name(&item.kind))
            .collect();
        for item in declarations {
            if matches!(item.kind, ItemKind::Rule(_))
                && !own(&&item)
                && own_names.contains(&unique_name(&item.kind))
            {
                continue;
            }
            if let Some(name) = unique_name(&item.kind)
                && !names.insert(name.clone())
            {
                return Err(Diagnostic::new(
                    item.span,
                    format!("{name} is declared twice"),
                ));
            }
            self.declare(item)?;
        }
        uses.into_iter().try_for_each(|item| self.declare(item))
    }

    fn declare(
        &mut self,
        Item {
            doc,
            kind,
            span,
            extent,
        }: Item,
    ) -> Result<(), Diagnostic> {
        let checked = span.file == 0;
        match kind {
            ItemKind::Import(_) => {}
            ItemKind::Using { contract, alias } => {
                if let Some((other, _)) = self
                    .aliases
                    .get(&alias)
                    .filter(|(other, _)| *other != contract)
                {
                    return Err(Diagnostic::new(
                        span,
                        format!("`{alias}` already stands for {other}"),
                    ));
                }
                self.aliases.insert(alias, (contract, span));
            }
            ItemKind::Methods(entries) => self.methods.extend(entries),
            ItemKind::Rule(def) => self.rules.push(Property {
                def,
                doc,
                span,
                extent,
                checked,
            }),
            ItemKind::Invariant(def) => self.invariants.push(Property {
                def,
                doc,
                span,
                extent,
                checked,
            }),
            ItemKind::Function(def) if def.overrides => {
                let same = |old: &Function| {
                    old.name == def.name && param_types(&old.params) == param_types(&def.params)
                };
                let old = self.functions.iter().position(|(old, _)| same(old));
                let old = old.ok_or_else(|| nothing_to_override(span, &def.name))?;
                self.functions[old] = (def, span);
            }
            ItemKind::Definition(def) if def.overrides => {
                let old = self
                    .definitions
                    .iter()
                    .position(|(old, _)| old.name == def.name);
                let old = old.ok_or_else(|| nothing_to_override(span, &def.name))?;
                self.definitions[old] = (def, span);
            }
            ItemKind::Function(def) => self.functions.push((def, span)),
            ItemKind::Definition(def) => self.definitions.push((def, span)),
            ItemKind::Ghost(def) => self.ghosts.push((def, span)),
            ItemKind::Hook(def) => self.hooks.push((def, span)),
            ItemKind::Sort(name) => self.sorts.push(name),
            ItemKind::Use(used) if checked => self.apply_use(used, doc, span)?,
            ItemKind::Use(_) => {}
        }
        Ok(())
    }

    fn apply_use(&mut self, used: Use, doc: String, span: Span) -> Result<(), Diagnostic> {
        match used.kind {
            UseKind::Builtin => {
                let def = Builtin {
                    name: used.name,
                    filters: used.filters,
                };
                self.builtins.push(Property {
                    def,
                    doc,
                    span,
                    extent: span,
                    checked: true,
                });
            }
            UseKind::Rule => {
                let rule = select(&mut self.rules, |rule| &rule.name, &used.name, &doc, span)?;
                rule.filters
                    .retain(|old| used.filters.iter().all(|new| new.method != old.method));
                rule.filters.extend(used.filters);
            }
            UseKind::Invariant => {
                let invariant = select(
                    &mut self.invariants,
                    |invariant| &invariant.name,
                    &used.name,
                    &doc,
                    span,
                )?;
                if !used.filters.is_empty() {
                    invariant.filters = used.filters;
                }
                invariant.preserved.retain(|old| {
                    used.preserved
                        .iter()
                        .all(|new| !same_target(&old.target, &new.target))
                });
                invariant.preserved.extend(used.preserved);
            }
        }
        Ok(())
    }
}

/// Marks the property that a `use` names as checked.
fn select<'a, T>(
    properties: &'a mut [Property<T>],
    name_of: impl Fn(&T) -> &String,
    name: &str,
    doc: &str,
    span: Span,
) -> Result<&'a mut T, Diagnostic> {
    let Some(index) = properties
        .iter()
        .position(|property| name_of(&property.def) == name)
    else {
        let known = properties
            .iter()
            .map(|property| name_of(&property.def).as_str());
        return Err(
            Diagnostic::new(span, format!("no imported spec declares `{name}`"))
                .suggest(name, known),
        );
    };
    let property = &mut properties[index];
    property.checked = true;
    property.doc = format!("{}\n{doc}", property.doc).trim().to_owned();
    Ok(&mut property.def)
}

/// What a declaration is called, where a second of that name is an error.
fn unique_name(kind: &ItemKind) -> Option<String> {
    Some(match kind {
        ItemKind::Rule(Rule { name, .. }) | ItemKind::Invariant(Invariant { name, .. }) => {
            format!("the property `{name}`")
        }
        ItemKind::Function(def) if !def.overrides => {
            format!(
                "the function `{}({})`",
                def.name,
                param_types(&def.params).join(", ")
            )
        }
        ItemKind::Definition(def) if !def.overrides => format!("the definition `{}`", def.name),
        ItemKind::Ghost(def) => format!("the ghost `{}`", def.name),
        _ => return None,
    })
}

fn param_types(params: &[Param]) -> Vec<String> {
    let canonical = |param: &Param| match param.ty.to_string() {
        short if short == "uint" || short == "int" => short + "256",
        other => other,
    };
    params.iter().map(canonical).collect()
}

fn same_target(left: &PreservedTarget, right: &PreservedTarget) -> bool {
    match (left, right) {
        (
            PreservedTarget::Method { method, params },
            PreservedTarget::Method {
                method: other,
                params: others,
            },
        ) => method == other && param_types(params) == param_types(others),
        _ => left == right,
    }
}

fn nothing_to_override(span: Span, name: &str) -> Diagnostic {
    Diagnostic::new(
        span,
        format!("no imported spec declares `{name}` with these parameters"),
    )
    .help("remove `override`")
}
