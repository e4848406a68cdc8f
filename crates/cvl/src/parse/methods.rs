//! Entries of the `methods` block.

use super::{Parsed, Parser};
use crate::Diagnostic;
use crate::ast::{MethodEntry, MethodPattern, SolParam, Summary};
use crate::lex;

impl Parser<'_> {
    pub(super) fn method_entry(&mut self) -> Parsed<MethodEntry> {
        let start = self.span();
        let mut entry = MethodEntry::default();
        if self.eat("unresolved") {
            self.expect("external")?;
            self.expect("in")?;
            entry.unresolved = true;
            entry.pattern = self.method_pattern()?;
        } else {
            self.expect("function")?;
            entry.pattern = self.method_pattern()?;
            entry.internal = self
                .eat_one_of(&[("internal", true), ("external", false)])
                .ok_or_else(|| {
                    self.expected("`external` or `internal`")
                        .help("a public function is `external` when the spec calls it")
                })?;
            if self.eat("returns") {
                entry.returns = self.sol_types()?;
            }
            while self.at("envfree") || self.at("optional") {
                *(if self.bump() == "envfree" {
                    &mut entry.envfree
                } else {
                    &mut entry.optional
                }) = true;
            }
            entry.env = self.with_env()?;
        }
        if self.eat("=>") {
            entry.summary = Some(self.summary()?);
            entry.policy = self.eat_one_of(&lex::POLICIES);
        }
        entry.span = self.since(start);
        if matches!(self.peek(0).text, "view" | "pure" | "payable") {
            return Err(self
                .expected("`;`")
                .help("a methods entry does not state mutability"));
        }
        self.expect(";").map_err(|error| {
            error.suggest(self.peek(0).text, ["envfree", "optional", "returns"])
        })?;
        Ok(entry)
    }

    fn method_pattern(&mut self) -> Parsed<MethodPattern> {
        let method = self.method_name()?;
        let params = (method.name != "_" || self.at("("))
            .then(|| self.sol_params())
            .transpose()?;
        Ok(MethodPattern { method, params })
    }

    fn sol_types(&mut self) -> Parsed<Vec<SolParam>> {
        if self.at("(") {
            self.sol_params()
        } else {
            self.separated(Self::unnamed_sol_param)
        }
    }

    fn summary(&mut self) -> Parsed<Summary> {
        if let Some(summary) = self.eat_one_of(&lex::PLAIN_SUMMARIES) {
            return Ok(summary);
        }
        if self.eat("ALWAYS") {
            return self.parenthesised(Self::expr).map(Summary::Always);
        }
        if self.eat("DISPATCHER") {
            let (optimistic, use_fallback) = self.dispatch_flags()?;
            return Ok(Summary::Dispatcher {
                optimistic,
                use_fallback,
            });
        }
        if self.eat("DISPATCH") {
            let (optimistic, use_fallback) = self.dispatch_flags()?;
            let targets = self.list("[", "]", Self::method_pattern)?;
            let default = self.eat("default").then(|| {
                let default = self.eat_one_of(&lex::PLAIN_SUMMARIES).map(Box::new);
                default.ok_or_else(|| {
                    self.expected("`NONDET`, `HAVOC_ECF`, `HAVOC_ALL` or `ASSERT_FALSE`")
                })
            });
            return Ok(Summary::Dispatch {
                optimistic,
                use_fallback,
                targets,
                default: default.transpose()?,
            });
        }
        let value = self.expr()?;
        let expect = self.eat("expect").then(|| {
            if self.eat("void") {
                Ok(Vec::new())
            } else {
                self.sol_types()
            }
        });
        Ok(Summary::Expr {
            value,
            expect: expect.transpose()?,
        })
    }

    /// `(true)` or `(optimistic=true, use_fallback=false)`, or nothing.
    fn dispatch_flags(&mut self) -> Parsed<(bool, bool)> {
        let (mut optimistic, mut use_fallback) = (false, false);
        if self.at("(") {
            self.list("(", ")", |parser| {
                let mut flag = &mut optimistic;
                if parser.peek(1).text == "=" {
                    if parser.at("use_fallback") {
                        flag = &mut use_fallback;
                    } else if !parser.at("optimistic") {
                        return Err(Diagnostic::new(
                            parser.span(),
                            "the flags are `optimistic` and `use_fallback`",
                        ));
                    }
                    parser.next += 2;
                }
                let value = parser.eat_one_of(&[("true", true), ("false", false)]);
                *flag = value.ok_or_else(|| parser.expected("`true` or `false`"))?;
                Ok(())
            })?;
        }
        Ok((optimistic, use_fallback))
    }
}
