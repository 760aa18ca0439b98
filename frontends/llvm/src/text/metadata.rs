//! Metadata, and the `#dbg_` records that refer to it.

use rustc_hash::FxHashMap;

use super::Parser;
use super::dwarf_words::number_of;
use super::lexer::Token;
use crate::error::Result;
use crate::model::body_debug::{DebugRecord, Location, Role};
use crate::model::metadata::{Node, NodeId};
use crate::model::node_kinds::{Field, kind, kind_named, layout};
use crate::model::values::Span;

/// The node of each number. Most are mentioned before they are defined.
pub(super) type Numbers = FxHashMap<u32, NodeId>;

/// The bit of a record's first field that says `isUnsigned` or `exportSymbols`.
const OWN_FLAG: u64 = 1 << 1;

impl<'a> Parser<'a> {
    /// `!kind !12`, as the kind and the node. A definition has `=` after its name.
    pub(super) fn attachment(&mut self) -> Result<Option<(&'a str, NodeId)>> {
        let mut ahead = self.lexer;
        let Token::Metadata(kind) = ahead.advance()? else { return Ok(None) };
        if ahead.token == Token::Mark('=') {
            return Ok(None);
        }
        self.lexer = ahead;
        Ok(Some((kind, self.metadata_operand()?)))
    }

    /// Reads an attachment of the global that is being defined, if there is one.
    pub(super) fn global_attachment(&mut self) -> Result<bool> {
        let attachment = self.attachment()?;
        if let Some(("dbg", node)) = attachment {
            self.model.metadata.attachments.push((self.model.globals.len() as u32, node));
        }
        Ok(attachment.is_some())
    }

    /// Reads the attachments of the next instruction, and gives its location.
    pub(super) fn instruction_attachments(&mut self) -> Result<u32> {
        let mut location = 0;
        while self.eat(',')? {
            let attachment = self.attachment()?.ok_or_else(|| self.expected("`!kind`"))?;
            let body = &mut self.seen.locals.body;
            match attachment {
                ("dbg", scope) => {
                    location = body.debug.add_location(Location { scope, ..Location::default() })
                }
                ("DIAssignID", id) => {
                    body.debug.assignments.push((id, body.instructions.len() as u32))
                }
                _ => {}
            }
        }
        Ok(location)
    }

    fn numbered(&mut self, number: u32) -> NodeId {
        *self.seen.metadata.entry(number).or_insert_with(|| self.model.metadata.add(Node::Other))
    }

    pub(super) fn metadata_operand(&mut self) -> Result<NodeId> {
        let number =
            |token| if let Token::Metadata(name) = token { str::parse(name).ok() } else { None };
        if let Some(number) = self.take_if(number)? {
            return Ok(self.numbered(number));
        }
        if self.eat_word("null")? {
            return Ok(NodeId::NONE);
        }
        self.nested(Self::node).map(|node| self.model.metadata.add(node))
    }

    fn node(&mut self) -> Result<Node> {
        self.eat_word("distinct")?;
        let name = |token| if let Token::Metadata(name) = token { Some(name) } else { None };
        let (kind, fields) = match self.take_if(name)?.map(kind_named) {
            Some(None) => return self.skip_parentheses().map(|()| Node::Other),
            Some(Some(kind)) => (kind, self.expect('(').and_then(|()| self.node_fields(kind))?),
            None if !self.eat('!')? => return self.typed_value().map(|it| Node::Value(it.1)),
            None if !self.eat('{')? => return self.metadata_text(),
            None => {
                (kind::TUPLE, self.list('}', |it| it.metadata_operand().map(|id| id.0.into()))?)
            }
        };
        Ok(Node::Record {
            kind,
            fields: Span::push(&mut self.model.metadata.fields, fields),
            shift: 0,
        })
    }

    fn metadata_text(&mut self) -> Result<Node> {
        let bytes = self.bytes()?;
        Ok(Node::Text(Span::push(&mut self.model.metadata.bytes, bytes)))
    }

    /// Up to the closing bracket.
    fn node_fields(&mut self, kind: u32) -> Result<Vec<u64>> {
        let mut fields = vec![0; 1 + layout(kind).len()];
        if kind == kind::EXPRESSION {
            fields.extend(self.list(')', Self::words)?);
            return Ok(fields);
        }
        self.list(')', |it| {
            let name = it.take("the name of a field", |it| {
                if let Token::Label(it) = it { Some(it) } else { None }
            })?;
            match name {
                "isUnsigned" | "exportSymbols" => fields[0] |= (it.words()? & 1) * OWN_FLAG,
                "value" if kind == kind::ENUMERATOR => {
                    let signed = |word: &str| {
                        word.parse().or_else(|_| word.parse().map(u128::cast_signed)).ok()
                    };
                    let value: i128 = it.word("a number of 128 bits", signed)?;
                    fields[1] = 128;
                    fields.extend([value as i64, (value >> 64) as i64].map(with_sign_last));
                }
                _ => {
                    let field = Field::named(name).unwrap_or(Field::Unread);
                    let value = it.field(field)?;
                    layout(kind)
                        .iter()
                        .position(|&it| it == field && it != Field::Unread)
                        .into_iter()
                        .for_each(|at| fields[at + 1] = value);
                }
            }
            Ok(())
        })?;
        Ok(fields)
    }

    fn field(&mut self, field: Field) -> Result<u64> {
        let node = match (self.lexer.token, field) {
            (Token::String(_), _) => self.metadata_text()?,
            (Token::Word(word), Field::Count | Field::LowerBound) if word != "null" => {
                Node::Number(self.number()?)
            }
            (Token::Word(word), _)
                if word != "null" && !matches!(field, Field::ExtraData | Field::Value) =>
            {
                // A field that we do not know may hold a typed value, too.
                let mut ahead = self.lexer;
                ahead.advance()?;
                if matches!(ahead.token, Token::Mark(',' | ')' | '|')) {
                    return self.words();
                }
                return self.metadata_operand().map(|id| id.0.into());
            }
            _ => return self.metadata_operand().map(|id| id.0.into()),
        };
        Ok(self.model.metadata.add(node).0.into())
    }

    /// Numbers and names, with `|` between them.
    fn words(&mut self) -> Result<u64> {
        let mut bits = self.word("a number or a name", |word| Some(number_of(word)))?;
        while self.eat('|')? {
            bits |= self.word("a flag", |word| Some(number_of(word)))?;
        }
        Ok(bits)
    }

    pub(super) fn metadata_definition(&mut self, name: &str) -> Result<()> {
        self.expect('=')?;
        if let Ok(number) = name.parse() {
            let (id, node) = (self.numbered(number), self.node()?);
            self.model.metadata.nodes[id.0 as usize - 1] = node;
            return Ok(());
        }
        self.expect('!')?;
        self.expect('{')?;
        let members = self.list('}', Self::metadata_operand)?;
        match name {
            "llvm.module.flags" => self.model.metadata.flags.extend(members),
            "llvm.dbg.cu" => self.model.metadata.units.extend(members),
            _ => {}
        }
        Ok(())
    }

    /// What follows `#name`, before the next instruction.
    pub(super) fn debug_record(&mut self, name: &str) -> Result<()> {
        self.expect('(')?;
        let operands = self.list(')', Self::metadata_operand)?;
        let (metadata, body) = (&self.model.metadata, &mut self.seen.locals.body);
        let role = match (name, &operands[..]) {
            ("dbg_value", [_, _, _, _]) => Role::Value,
            ("dbg_declare", [_, _, _, _]) => Role::Declare,
            ("dbg_assign", &[_, _, _, id, address, address_expression, _]) => {
                Role::Assign { id, address: metadata.value(address), address_expression }
            }
            _ => return Ok(()),
        };
        let (value, variable, expression) = (metadata.value(operands[0]), operands[1], operands[2]);
        let (before, location) = (body.instructions.len() as u32, operands[operands.len() - 1]);
        body.debug.records.push(DebugRecord {
            before,
            role,
            location,
            variable,
            expression,
            value,
        });
        Ok(())
    }

    /// Until now, a body's locations have held their own nodes in place of their scopes.
    pub(super) fn resolve_metadata(&mut self) {
        self.model.find_flags();
        for location in self.seen.bodies.iter_mut().flat_map(|body| &mut body.debug.locations) {
            *location = self.model.metadata.record(location.scope).into();
        }
    }
}

/// As bitcode stores a signed number.
fn with_sign_last(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}
