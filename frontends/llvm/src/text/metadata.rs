//! Of metadata we need the module's flags, and the places that `!dbg` names.

use farrier_ir::SourceLocation;
use rustc_hash::FxHashMap;

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::model::{Flag, source_path};

#[derive(Debug)]
enum Node {
    Flag(String, Flag),
    File(String),
    Scope { file: u32 },
    Location { line: u32, column: u32, scope: u32 },
}

#[derive(Default)]
pub(super) struct Metadata {
    nodes: FxHashMap<u32, Node>,
    flags: Vec<u32>,
    has_units: bool,
}

impl<'a> Parser<'a> {
    /// `!kind !12`, as the kind and the number. A definition has `=` after its name.
    pub(super) fn attachment(&mut self) -> Result<Option<(&'a str, Option<u32>)>> {
        let mut ahead = self.lexer;
        let Token::Metadata(kind) = ahead.advance()? else { return Ok(None) };
        if ahead.token == Token::Mark('=') {
            return Ok(None);
        }
        self.lexer = ahead;
        Ok(Some((kind, self.metadata_operand()?)))
    }

    /// Passes over any metadata, and gives its number if it is one.
    pub(super) fn metadata_operand(&mut self) -> Result<Option<u32>> {
        match self.lexer.token {
            Token::Metadata(name) => {
                self.lexer.advance()?;
                self.skip_parentheses().map(|()| name.parse().ok())
            }
            Token::Word("null") => self.lexer.advance().map(|_| None),
            Token::Mark('!') => {
                self.lexer.advance()?;
                self.skip_token_or_brackets().map(|()| None)
            }
            _ => self.typed_value().map(|_| None),
        }
    }

    pub(super) fn metadata_definition(&mut self, name: &str) -> Result<()> {
        self.expect('=')?;
        self.skip_words(&["distinct"])?;
        let Ok(number) = name.parse() else {
            self.expect('!')?;
            self.expect('{')?;
            let members = self.list('}', Self::metadata_operand)?.into_iter().flatten();
            match name {
                "llvm.module.flags" => self.seen.metadata.flags.extend(members),
                "llvm.dbg.cu" => self.seen.metadata.has_units = members.count() > 0,
                _ => {}
            }
            return Ok(());
        };
        let mut contents = self.lexer;
        self.metadata_operand()?;
        let end = self.lexer.position;
        let tokens =
            std::iter::from_fn(|| (contents.position != end).then(|| contents.advance().ok())?);
        self.seen.metadata.nodes.extend(node(&Vec::from_iter(tokens)).map(|node| (number, node)));
        Ok(())
    }

    /// Until now, an instruction's line has been 1 more than the number of its `!dbg`.
    pub(super) fn resolve_metadata(&mut self) {
        let Metadata { nodes, flags, has_units } = &self.seen.metadata;
        self.model.flags =
            Vec::from_iter(flags.iter().filter_map(|number| match nodes.get(number)? {
                Node::Flag(key, value) => Some((key.clone(), value.clone())),
                _ => None,
            }));
        let path =
            |node: &'_ Node| if let Node::File(path) = node { Some(path.clone()) } else { None };
        let files = &mut self.model.files;
        files.extend(nodes.values().filter(|_| *has_units).filter_map(path));
        files.sort_unstable();
        files.dedup();
        let location = |number: u32| {
            let &Node::Location { line, column, scope } = nodes.get(&number.checked_sub(1)?)?
            else {
                return None;
            };
            let Node::Scope { file } = nodes.get(&scope)? else { return None };
            let Node::File(path) = nodes.get(file)? else { return None };
            Some(SourceLocation::new(files.binary_search(path).ok()? as u32, line, column))
        };
        for instruction in self.seen.bodies.iter_mut().flat_map(|body| &mut body.instructions) {
            instruction.location = location(instruction.location.line).unwrap_or_default();
        }
    }
}

fn node(tokens: &[Token<'_>]) -> Option<Node> {
    use Token::{Label, Mark, Metadata, String as Text, Word};
    let field = |name| Some(tokens.windows(2).find(|pair| pair[0] == Label(name))?[1]);
    let number = |name| match field(name)? {
        Word(digits) | Metadata(digits) => digits.parse().ok(),
        _ => None,
    };
    let bytes =
        |name| if let Some(Text(it)) = field(name) { super::unescape(it) } else { Vec::new() };
    let text = |text| String::from_utf8_lossy(&super::unescape(text)).into_owned();
    Some(match *tokens {
        [Metadata("DIFile"), ..] => {
            Node::File(source_path(&bytes("directory"), &bytes("filename")))
        }
        [Metadata("DILocation"), ..] => {
            let [line, column] = ["line", "column"].map(|name| number(name).unwrap_or(0));
            Node::Location { line, column, scope: number("scope")? }
        }
        [Metadata("DISubprogram" | "DILexicalBlock" | "DILexicalBlockFile"), ..] => {
            Node::Scope { file: number("file")? }
        }
        [
            Mark('!'),
            Mark('{'),
            Word(_),
            Word(_),
            Mark(','),
            Mark('!'),
            Text(key),
            Mark(','),
            ref value @ ..,
            _,
        ] => Node::Flag(
            text(key),
            match *value {
                [Word(_), Word(digits)] => {
                    digits.parse::<i64>().map_or(Flag::Other, |it| Flag::Number(it as u64))
                }
                [Mark('!'), Text(value)] => Flag::Text(text(value)),
                _ => Flag::Other,
            },
        ),
        _ => return None,
    })
}
