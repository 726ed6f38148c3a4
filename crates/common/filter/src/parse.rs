//! The grammar: blocks hold rules, and rules hold patterns.

use crate::error::{ParseError, Problem};
use crate::keyword::{Block, Keyword};
use crate::patterns::Verdict;
use crate::{Filter, Glob, words};

pub(crate) fn parse(text: &str) -> Result<Filter, ParseError> {
    let mut parser = Parser::default();
    for (line, text) in (1..).zip(words::lines(text)) {
        parser.line(line, text).map_err(|problem| problem.at(line))?;
    }
    match parser.block {
        Some(OpenBlock { kind, line, .. }) => {
            Err(Problem::Unclosed { begin: Keyword::Begin(kind), end: Keyword::End(kind) }.at(line))
        }
        None => Ok(parser.filter),
    }
}

#[derive(Default)]
struct Parser {
    filter: Filter,
    block: Option<OpenBlock>,
    patterns_read: usize,
}

#[derive(Clone, Copy)]
struct OpenBlock {
    kind: Block,
    line: usize,
    rule: Option<Rule>,
}

#[derive(Clone, Copy)]
struct Rule {
    excludes: bool,
    mangled: bool,
}

impl Parser {
    fn line(&mut self, line: usize, text: &str) -> Result<(), Problem> {
        for (index, word) in words::split(text)?.into_iter().enumerate() {
            match Keyword::parse(&word) {
                Some(keyword) => self.keyword(keyword, line)?,
                None => self.pattern(word, index == 0)?,
            }
        }
        Ok(())
    }

    fn keyword(&mut self, found: Keyword, line: usize) -> Result<(), Problem> {
        let Some(block) = &mut self.block else {
            self.block = match found {
                Keyword::Begin(kind) => Some(OpenBlock { kind, line, rule: None }),
                Keyword::End(_) => return Err(Problem::StrayEnd(found)),
                _ => return Err(Problem::OutsideBlock(found.to_string())),
            };
            return Ok(());
        };
        let (opened, end) = (block.line, Keyword::End(block.kind));
        match found {
            Keyword::Begin(_) => return Err(Problem::InsideBlock { found, opened, end }),
            Keyword::End(_) if found != end => {
                return Err(Problem::WrongEnd { found, opened, end });
            }
            Keyword::End(_) => self.block = None,
            Keyword::Exclude | Keyword::Include => {
                block.rule = Some(Rule { excludes: found == Keyword::Exclude, mangled: false });
            }
            Keyword::Mangled | Keyword::Demangled => match (block.kind, &mut block.rule) {
                (Block::Files, _) => return Err(Problem::ManglingOfFiles(found)),
                (Block::Regions, None) => return Err(Problem::OutsideRule(found.to_string())),
                (Block::Regions, Some(rule)) => rule.mangled = found == Keyword::Mangled,
            },
        }
        Ok(())
    }

    fn pattern(&mut self, word: String, starts_line: bool) -> Result<(), Problem> {
        let Some(OpenBlock { kind, rule: Some(rule), .. }) = self.block else {
            return Err(match (Keyword::resembling(&word), self.block) {
                (Some(meant), _) => Problem::Misspelt { word, meant },
                (None, Some(_)) => Problem::OutsideRule(word),
                (None, None) => Problem::OutsideBlock(word),
            });
        };
        if let Some(meant) = Keyword::mistaken_for_pattern(&word, starts_line) {
            return Err(Problem::MisspeltOrName { word, meant });
        }
        self.patterns_read += 1;
        let verdict = Verdict { position: self.patterns_read, excludes: rule.excludes };
        match kind {
            Block::Files => self.filter.files.add(&word, verdict),
            Block::Regions if rule.mangled => self.filter.regions.add_mangled(&word, verdict),
            Block::Regions => self.filter.regions.add_demangled(&word, verdict),
        }
        if !rule.mangled {
            let (is_for_files, excludes) = (kind == Block::Files, rule.excludes);
            let end = crate::files::relative(&word).filter(|_| is_for_files);
            let pattern = end.map_or_else(|| word.clone(), |end| format!("*/{end}"));
            self.filter.globs.push(Glob { pattern, is_for_files, excludes });
        }
        Ok(())
    }
}
