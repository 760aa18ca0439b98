//! Variables, aliases, the heads of functions, and comdats.

use super::Parser;
use super::attributes::Slots;
use super::lexer::{Name, Token};
use crate::error::{Error, Position, Result};
use crate::model::globals::{Global, GlobalKind, Linkage, ThreadLocal, Visibility, name_of};
use crate::model::types::TypeId;
use crate::model::values::ValueKind;

const UNNAMED_ADDRESS: &[&str] = &["unnamed_addr", "local_unnamed_addr"];

impl Parser<'_> {
    /// The row of a global's address. It counts as computed until the global is defined.
    pub(super) fn global_row(&mut self, name: Name, position: Position) -> usize {
        let values = &mut self.model.values;
        let add = || (values.push(TypeId::POINTER, ValueKind::Computed), position);
        self.seen.globals.entry(name).or_insert_with(add).0
    }

    fn define_global(&mut self, name: &Name, global: Global) -> Result<()> {
        let (row, position) = (self.global_row(name.clone(), global.position), global.position);
        let kind = ValueKind::Global(self.model.globals.len() as u32);
        self.model.globals.push(global);
        match std::mem::replace(&mut self.model.values.rows[row].kind, kind) {
            ValueKind::Computed => Ok(()),
            _ => Err(Error::malformed(format_args!("`@{name}` is defined twice")).at(position)),
        }
    }

    pub(super) fn resolve_globals(&mut self) -> Result<()> {
        for (name, &(row, position)) in &self.seen.globals {
            if let ValueKind::Computed = self.model.values.rows[row].kind {
                return Err(Error::malformed(format_args!("`@{name}` is not defined")).at(position));
            }
        }
        for global in &mut self.model.globals {
            global.comdat.take_if(|name| self.seen.mere_groups.contains(&**name));
        }
        Ok(())
    }

    pub(super) fn comdat_definition(&mut self, name: &str) -> Result<()> {
        self.expect('=')?;
        self.expect_word("comdat")?;
        if self.word("a kind of comdat", Some)? == "nodeduplicate" {
            self.seen.mere_groups.insert(symbol_name(&Name::new(name))?);
        }
        Ok(())
    }

    /// Reads what comes first, and says whether that states a linkage.
    fn binding(&mut self, global: &mut Global) -> Result<bool> {
        let linkage = self.word_if(Linkage::from_word)?;
        global.linkage = linkage.unwrap_or(Linkage::External);
        global.is_dso_local = self.eat_word("dso_local")?;
        self.skip_words(&["dso_preemptable"])?;
        global.visibility = self.word_if(Visibility::from_word)?.unwrap_or(Visibility::Default);
        global.crosses_dlls = self.eat_word("dllimport")? || self.eat_word("dllexport")?;
        Ok(linkage.is_some())
    }

    pub(super) fn refuse_address_space(&mut self) -> Result<()> {
        if self.address_space()? == 0 { Ok(()) } else { Err(Error::unsupported("`addrspace`")) }
    }

    pub(super) fn variable_or_alias(&mut self, name: Name, position: Position) -> Result<()> {
        let mut global = Global::new(symbol_name(&name)?, position);
        self.variable_parts(&mut global).map_err(|error| error.within(&global.name))?;
        self.define_global(&name, global)
    }

    fn variable_parts(&mut self, global: &mut Global) -> Result<()> {
        self.expect('=')?;
        let is_declaration = self.binding(global)?
            && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        if self.eat_word("thread_local")? {
            global.thread_local = Some(match self.lexer.token {
                Token::Mark('(') => {
                    self.parenthesised(|it| it.word("a model", ThreadLocal::from_word))?
                }
                _ => ThreadLocal::GeneralDynamic,
            });
        }
        self.skip_words(UNNAMED_ADDRESS)?;
        self.refuse_address_space()?;
        let is_set_outside = self.eat_word("externally_initialized")?;
        if self.eat_word("ifunc")? {
            return Err(Error::unsupported("`ifunc`"));
        }
        let known = |word| matches!(word, "global" | "constant" | "alias").then_some(word);
        let word = self.word("`global`, `constant` or `alias`", known)?;
        global.ty = self.ty()?;
        global.kind = if word == "alias" {
            self.expect(',')?;
            // An expression goes without its type.
            self.eat_word("ptr")?;
            GlobalKind::Alias(self.constant(TypeId::POINTER)?)
        } else {
            let initialiser = (!is_declaration).then(|| self.constant(global.ty)).transpose()?;
            GlobalKind::Variable {
                is_constant: word == "constant" && !is_set_outside,
                initialiser,
                attributes: Default::default(),
            }
        };
        while self.eat(',')? {
            if !self.property(global)? {
                return Err(self.expected("a property of a variable"));
            }
        }
        if let (Token::Hash(_), GlobalKind::Variable { attributes, .. }) =
            (self.lexer.token, &mut global.kind)
        {
            *attributes = self.function_attributes(Slots::default())?;
        }
        Ok(())
    }

    /// Reads one of the properties that come last, if there is one.
    fn property(&mut self, global: &mut Global) -> Result<bool> {
        if self.eat_word("section")? {
            global.section = Some(name_of(&self.bytes()?)?.into());
        } else if self.eat_word("align")? {
            global.align = self.alignment()?;
        } else if self.eat_word("comdat")? {
            let name = |it| if let Token::Comdat(it) = it { Some(Name::new(it)) } else { None };
            global.comdat = Some(match self.lexer.token {
                Token::Mark('(') => {
                    symbol_name(&self.parenthesised(|it| it.take("`$name`", name))?)?.into()
                }
                _ => global.name.as_str().into(),
            });
        } else if self.eat_word("partition")? || self.eat_word("code_model")? {
            self.bytes()?;
        } else if self.eat_word("personality")? {
            global.personality = Some(self.typed_constant()?);
        } else if let Token::Word("gc" | "prologue" | "prefix") = self.lexer.token {
            return Err(Error::unsupported("`gc`, `prologue` or `prefix`"));
        } else if self.word_if(|word| word.contains("sanitize_").then_some(()))?.is_none() {
            return self.global_attachment();
        }
        Ok(true)
    }

    pub(super) fn function(&mut self, has_body: bool) -> Result<()> {
        let (mut global, mut slots) =
            (Global::new(String::new(), self.lexer.position), Slots::default());
        while self.attachment()?.is_some() {}
        self.binding(&mut global)?;
        global.convention = self.calling_convention()?;
        self.value_attributes(0, &mut slots)?;
        let (result, name) = (self.ty()?, self.global_name()?);
        global.name = symbol_name(&name)?;
        let mut rest = || {
            self.expect('(')?;
            let mut names = Vec::new();
            let params = self.list(')', |it| {
                if it.eat_word("...")? {
                    return Ok(None);
                }
                let ty = it.ty()?;
                it.value_attributes(names.len() as u32 + 1, &mut slots)?;
                names.push((it.local_name_if()?, ty));
                Ok(Some(ty))
            })?;
            global.ty = self.function_type(result, &params)?;
            self.model.is_optimised |= self.eat_word("local_unnamed_addr")?;
            self.skip_words(UNNAMED_ADDRESS)?;
            self.refuse_address_space()?;
            let attributes = self.function_attributes(std::mem::take(&mut slots))?;
            global.align = self.model.attributes.of_function(attributes).align;
            while self.property(&mut global)? {}
            let body = has_body.then(|| self.body(&name, names)).transpose()?;
            global.kind = GlobalKind::Function { attributes, body };
            Ok(())
        };
        rest().map_err(|error: Error| error.within(&global.name))?;
        self.define_global(&name, global)
    }
}

fn symbol_name(name: &Name) -> Result<String> {
    match name {
        Name::Number(_) => Ok(String::new()),
        Name::Text(bytes) => name_of(bytes).map(str::to_owned),
    }
}
