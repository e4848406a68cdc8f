//! Top-level declarations.

use super::{Parsed, Parser};
use crate::Span;
use crate::ast::*;
use crate::lex::Kind;

const KEYWORDS: [&str; 15] = [
    "definition",
    "function",
    "ghost",
    "hook",
    "import",
    "invariant",
    "methods",
    "override",
    "persistent",
    "rule",
    "sort",
    "strong",
    "use",
    "using",
    "weak",
];

impl Parser<'_> {
    pub(super) fn item(&mut self) -> Parsed<Item> {
        let start = self.span();
        let doc = self.peek(0).doc.join("\n").trim().to_owned();
        let mut span = self.span();
        let keyword = self.peek(0).text;
        if !KEYWORDS.contains(&keyword) {
            let expected = self.expected("a declaration such as `rule`, `invariant` or `methods`");
            return Err(expected.suggest(keyword, KEYWORDS));
        }
        self.bump();
        let at = &mut span;
        let kind = match keyword {
            "import" => ItemKind::Import(self.string()?),
            "using" => {
                let contract = self.declared_name(at)?;
                self.expect("as")?;
                ItemKind::Using {
                    contract,
                    alias: self.name()?,
                }
            }
            "methods" => {
                self.expect("{")?;
                ItemKind::Methods(self.until("}", Self::method_entry)?)
            }
            "rule" => ItemKind::Rule(self.rule(at)?),
            "invariant" | "weak" | "strong" => {
                if keyword != "invariant" {
                    self.expect("invariant")?;
                }
                ItemKind::Invariant(self.invariant(keyword == "strong", at)?)
            }
            "function" => ItemKind::Function(self.function(false, at)?),
            "definition" => ItemKind::Definition(self.definition(false, at)?),
            "override" if self.eat("definition") => {
                ItemKind::Definition(self.definition(true, at)?)
            }
            "override" => {
                self.expect("function")?;
                ItemKind::Function(self.function(true, at)?)
            }
            "ghost" => ItemKind::Ghost(self.ghost(false, at)?),
            "persistent" => {
                self.expect("ghost")?;
                ItemKind::Ghost(self.ghost(true, at)?)
            }
            "hook" => ItemKind::Hook(Hook {
                pattern: self.hook_pattern(at)?,
                body: self.block()?,
            }),
            "sort" => ItemKind::Sort(self.declared_name(at)?),
            _ => ItemKind::Use(self.use_item(at)?),
        };
        self.eat(";");
        Ok(Item {
            doc,
            kind,
            span,
            extent: self.since(start),
        })
    }

    fn declared_name(&mut self, at: &mut Span) -> Parsed<String> {
        *at = self.span();
        self.name()
    }

    fn rule(&mut self, at: &mut Span) -> Parsed<Rule> {
        Ok(Rule {
            name: self.declared_name(at)?,
            params: self.optional_params()?,
            filters: self.filters()?,
            description: self.eat("description").then(|| self.string()).transpose()?,
            good_description: self
                .eat("good_description")
                .then(|| self.string())
                .transpose()?,
            body: self.block()?,
        })
    }

    fn filters(&mut self) -> Parsed<Vec<Filter>> {
        if !self.eat("filtered") {
            return Ok(Vec::new());
        }
        self.list("{", "}", |parser| {
            let method = parser.name()?;
            parser.expect("->")?;
            Ok(Filter {
                method,
                condition: parser.expr()?,
            })
        })
    }

    fn invariant(&mut self, strong: bool, at: &mut Span) -> Parsed<Invariant> {
        Ok(Invariant {
            name: self.declared_name(at)?,
            strong,
            params: self.params()?,
            condition: self.expr()?,
            filters: self.filters()?,
            preserved: self.preserved_blocks()?,
        })
    }

    fn preserved_blocks(&mut self) -> Parsed<Vec<Preserved>> {
        if self.eat("{") {
            self.until("}", Self::preserved)
        } else {
            Ok(Vec::new())
        }
    }

    fn preserved(&mut self) -> Parsed<Preserved> {
        let start = self.span();
        self.expect("preserved")?;
        let target = if self.at("{") || self.at("with") {
            PreservedTarget::Generic
        } else if self.eat("onTransactionBoundary") {
            PreservedTarget::TransactionBoundary
        } else {
            let (method, params) = (self.method_name()?, self.params()?);
            match method.name.as_str() {
                "fallback" if params.is_empty() => PreservedTarget::Fallback,
                "constructor" if params.is_empty() => PreservedTarget::Constructor,
                _ => PreservedTarget::Method { method, params },
            }
        };
        Ok(Preserved {
            target,
            span: self.since(start),
            env: self.with_env()?,
            body: self.block()?,
        })
    }

    fn function(&mut self, overrides: bool, at: &mut Span) -> Parsed<Function> {
        let (name, params) = (self.declared_name(at)?, self.optional_params()?);
        let returns = match self.eat("returns") {
            true if self.at("(") => self.list("(", ")", Self::ty)?,
            true => vec![self.ty()?],
            false => Vec::new(),
        };
        Ok(Function {
            name,
            overrides,
            params,
            returns,
            body: self.block()?,
        })
    }

    fn definition(&mut self, overrides: bool, at: &mut Span) -> Parsed<Definition> {
        let (name, params) = (self.declared_name(at)?, self.optional_params()?);
        self.expect("returns")?;
        let returns = self.ty()?;
        self.expect("=")?;
        let body = self.expr()?;
        self.expect(";")?;
        Ok(Definition {
            name,
            overrides,
            params,
            returns,
            body,
        })
    }

    fn ghost(&mut self, persistent: bool, at: &mut Span) -> Parsed<Ghost> {
        let (name, params, ty) = if self.peek(1).text == "(" && !self.at("mapping") {
            let (name, params) = (self.declared_name(at)?, self.list("(", ")", Self::ty)?);
            self.expect("returns")?;
            (name, Some(params), self.ty()?)
        } else {
            let ty = self.ty()?;
            (self.declared_name(at)?, None, ty)
        };
        let axioms = if self.eat("{") {
            self.until("}", Self::axiom)?
        } else {
            self.expect(";").map(|()| Vec::new())?
        };
        Ok(Ghost {
            name,
            persistent,
            params,
            ty,
            axioms,
        })
    }

    fn axiom(&mut self) -> Parsed<Axiom> {
        let initial = self.eat("init_state");
        self.expect("axiom")?;
        let condition = self.expr()?;
        self.expect(";")?;
        Ok(Axiom { initial, condition })
    }

    fn hook_pattern(&mut self, at: &mut Span) -> Parsed<HookPattern> {
        let name = self.declared_name(at)?;
        let transient = name.starts_with('T');
        let pattern = match name.as_str() {
            "Sload" | "Tload" => HookPattern::Load {
                transient,
                value: self.param()?,
                path: self.path()?,
            },
            "Sstore" | "Tstore" => HookPattern::Store {
                transient,
                path: self.path()?,
                value: self.param()?,
                old: self
                    .at("(")
                    .then(|| self.parenthesised(Self::param))
                    .transpose()?,
            },
            _ => HookPattern::Opcode {
                name,
                params: self.optional_params()?,
                result: (!self.at("{")).then(|| self.param()).transpose()?,
            },
        };
        self.eat("STORAGE");
        Ok(pattern)
    }

    fn path(&mut self) -> Parsed<Vec<PathStep>> {
        let mut steps = Vec::new();
        loop {
            if self.peek(0).kind == Kind::Word {
                steps.push(PathStep::Name(self.word()?));
            } else {
                self.parenthesised(|parser| parser.separated(Self::raw_step))
                    .map(|raw| steps.extend(raw))?;
            }
            while self.eat("[") {
                let step = self.eat_one_of(&[
                    ("KEY", PathStep::Key as fn(Param) -> PathStep),
                    ("INDEX", PathStep::Index),
                ]);
                steps.push(step.ok_or_else(|| self.expected("`KEY` or `INDEX`"))?(
                    self.param()?,
                ));
                self.expect("]")?;
            }
            if !self.eat(".") {
                return Ok(steps);
            }
        }
    }

    fn raw_step(&mut self) -> Parsed<PathStep> {
        let step = self.eat_one_of(&[
            ("slot", PathStep::Slot as fn(_) -> PathStep),
            ("offset", PathStep::Offset),
        ]);
        Ok(step.ok_or_else(|| self.expected("`slot` or `offset`"))?(
            self.number()?.0,
        ))
    }

    fn use_item(&mut self, at: &mut Span) -> Parsed<Use> {
        let kinds = [
            ("rule", UseKind::Rule),
            ("invariant", UseKind::Invariant),
            ("builtin", UseKind::Builtin),
        ];
        let kind = self
            .eat_one_of(&kinds)
            .ok_or_else(|| self.expected("`rule`, `invariant` or `builtin rule`"))?;
        if kind == UseKind::Builtin {
            self.expect("rule")?;
        }
        Ok(Use {
            kind,
            name: self.declared_name(at)?,
            filters: self.filters()?,
            preserved: self.preserved_blocks()?,
        })
    }
}
