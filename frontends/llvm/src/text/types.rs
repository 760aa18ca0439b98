//! Types, and the names of structs.

use super::Parser;
use super::lexer::{Lexer, Name, Token};
use crate::error::{Error, Result};
use crate::model::types::{Float, FunctionType, Ty, TypeId};

#[derive(Clone, Copy)]
pub(super) enum NamedType<'a> {
    /// Where its definition starts.
    Unread(Lexer<'a>),
    Reading,
    Read(TypeId),
}

impl<'a> Parser<'a> {
    /// A type may be used before its definition, which is then read out of turn.
    pub(super) fn find_named_types(&mut self) -> Result<()> {
        let (mut lexer, mut last) = (self.lexer, [Token::End; 2]);
        while lexer.token != Token::End {
            let token = lexer.advance()?;
            if let ([Token::Local(name), Token::Mark('=')], Token::Word("type")) = (last, token)
                && self.seen.types.insert(Name::new(name), NamedType::Unread(lexer)).is_some()
            {
                let cause = format_args!("the type `%{name}` is defined twice");
                return Err(Error::malformed(cause).at(lexer.position));
            }
            last = [last[1], token];
        }
        Ok(())
    }

    pub(super) fn type_definition(&mut self, name: &str) -> Result<()> {
        self.expect('=')?;
        self.expect_word("type")?;
        let ty = self.ty()?;
        self.seen.types.insert(Name::new(name), NamedType::Read(ty));
        Ok(())
    }

    fn named_type(&mut self, spelling: &str) -> Result<TypeId> {
        let name = Name::new(spelling);
        let refuse = |cause| Err(Error::malformed(format_args!("the type `%{spelling}` {cause}")));
        let definition = match self.seen.types.get_mut(&name) {
            Some(&mut NamedType::Read(ty)) => return Ok(ty),
            Some(NamedType::Reading) => return refuse("contains itself"),
            Some(entry @ &mut NamedType::Unread(lexer)) => {
                *entry = NamedType::Reading;
                lexer
            }
            None => return refuse("is not defined"),
        };
        let resume = std::mem::replace(&mut self.lexer, definition);
        let ty = self.ty()?;
        self.lexer = resume;
        self.seen.types.insert(name, NamedType::Read(ty));
        Ok(ty)
    }

    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let result = self.nested(Self::plain_type)?;
        if self.lexer.token == Token::Mark('*') {
            return Err(Error::unsupported("a typed pointer, as before LLVM 15,"));
        }
        if !self.eat('(')? {
            return Ok(result);
        }
        let params = self.list(')', |it| match it.eat_word("...")? {
            true => Ok(None),
            false => it.nested(Self::ty).map(Some),
        })?;
        self.function_type(result, &params)
    }

    /// `None` stands for `...`.
    pub(super) fn function_type(
        &mut self,
        result: TypeId,
        params: &[Option<TypeId>],
    ) -> Result<TypeId> {
        let named = params.strip_suffix(&[None]).unwrap_or(params);
        let is_variadic = named.len() < params.len();
        let params = named.iter().copied().collect::<Option<_>>();
        let params = params.ok_or_else(|| Error::malformed("`...` must come last"))?;
        self.model.types.add(Ty::Function(FunctionType { result, params, is_variadic }))
    }

    fn plain_type(&mut self) -> Result<TypeId> {
        let start = self.lexer;
        if let Token::Local(name) = start.token {
            let ty = self.named_type(name)?;
            return self.lexer.advance().map(|_| ty);
        }
        let ty = match self.lexer.advance()? {
            Token::Word("ptr") => Ty::pointer(self.address_space()?),
            Token::Word("void") => Ty::Void,
            Token::Word("half") => Ty::Float(Float::Half),
            Token::Word("bfloat") => Ty::Float(Float::Brain),
            Token::Word("float") => Ty::Float(Float::Single),
            Token::Word("double") => Ty::Float(Float::Double),
            Token::Word("x86_fp80") => Ty::Float(Float::X87),
            Token::Word("fp128") => Ty::Float(Float::Quad),
            Token::Word("metadata") => Ty::Metadata,
            Token::Word("opaque") => Ty::OPAQUE,
            Token::Word("label") => Ty::LABEL,
            Token::Word("token") => Ty::TOKEN,
            Token::Word("ppc_fp128" | "x86_mmx" | "x86_amx") => Ty::FOREIGN,
            Token::Word("target") => self.skip_parentheses().map(|()| Ty::FOREIGN)?,
            Token::Word(word) if let Some(Ok(bits)) = word.strip_prefix('i').map(str::parse) => {
                Ty::Int(bits)
            }
            Token::Mark('{') => self.fields(false)?,
            Token::Mark('[') => self.sequence(']').map(|(count, ty)| Ty::Array(ty, count))?,
            Token::Mark('<') if self.eat('{')? => {
                let ty = self.fields(true)?;
                self.expect('>').map(|()| ty)?
            }
            Token::Mark('<') if self.eat_word("vscale")? => {
                self.expect_word("x")?;
                self.sequence::<u32>('>').map(|_| Ty::SCALABLE)?
            }
            Token::Mark('<') => self.sequence('>').map(|(count, ty)| Ty::Vector(ty, count))?,
            _ => {
                self.lexer = start;
                return Err(self.expected("a type"));
            }
        };
        self.model.types.add(ty).map_err(|error| error.at(start.position))
    }

    pub(super) fn address_space(&mut self) -> Result<u64> {
        if self.eat_word("addrspace")? { self.parenthesised(Self::number) } else { Ok(0) }
    }

    fn fields(&mut self, is_packed: bool) -> Result<Ty> {
        Ok(Ty::Struct { fields: self.list('}', Self::ty)?.into(), is_packed })
    }

    fn sequence<Count: std::str::FromStr>(&mut self, close: char) -> Result<(Count, TypeId)> {
        let count = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close).map(|()| (count, element))
    }
}
