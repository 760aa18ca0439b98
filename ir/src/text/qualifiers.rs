//! Reads and writes what stands before `function` or `data`: linkage, attributes, section and so
//! on.

use std::fmt::{self, Display};

use super::print::quoted;
use super::tokens::{Parsed, Tokens};
use crate::attribute::Attribute;
use crate::declarations::{Declarations, Linkage, ModuleError, SymbolKind};
use crate::entity::Symbol;
use crate::function::Function;

#[derive(Default)]
pub(super) struct Qualifiers {
    linkage: Option<Linkage>,
    attributes: Vec<Attribute>,
    section: Option<String>,
    comdat: Option<String>,
    align: Option<u32>,
}

impl Qualifiers {
    pub(super) fn read(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        let mut all = Self { linkage: tokens.eat_named(Linkage::from_name), ..Self::default() };
        loop {
            if let Some(attribute) = tokens.eat_named(Attribute::from_name) {
                all.attributes.push(attribute);
            } else if all.section.is_none() && tokens.eat("section") {
                all.section = Some(tokens.text("a name in quotes")?);
            } else if all.comdat.is_none() && tokens.eat("comdat") {
                all.comdat = Some(tokens.text("a name in quotes")?);
            } else if all.align.is_none() && tokens.eat("align") {
                all.align = Some(tokens.number("an alignment")?);
            } else {
                return Ok(all);
            }
        }
    }

    pub(super) fn has(&self, attribute: Attribute) -> bool {
        self.attributes.contains(&attribute)
    }

    /// Declares a symbol with them. `linkage` is for one that states none.
    pub(super) fn declare(
        self,
        declarations: &mut Declarations,
        name: &str,
        linkage: Linkage,
        kind: SymbolKind,
    ) -> Result<Symbol, ModuleError> {
        let symbol = declarations.declare(name, self.linkage.unwrap_or(linkage), kind)?;
        self.attributes.into_iter().try_for_each(|it| declarations.add_attribute(symbol, it))?;
        self.section.map_or(Ok(()), |name| declarations.set_section(symbol, &name))?;
        self.comdat.map_or(Ok(()), |name| declarations.set_comdat(symbol, &name))?;
        self.align.map_or(Ok(()), |align| declarations.set_alignment(symbol, align))?;
        Ok(symbol)
    }
}

/// A symbol's qualifiers, with what its body needs. Each has a space after it.
pub(super) fn qualifiers(
    declarations: &Declarations,
    symbol: Symbol,
    body: Option<&Function>,
) -> impl Display {
    fmt::from_fn(move |f| {
        let declaration = declarations.declaration(symbol);
        write!(f, "{} ", declaration.linkage)?;
        let holds =
            |&&it: &&Attribute| declaration.has(it) || body.is_some_and(|body| body.needs(it));
        Attribute::ALL.iter().filter(holds).try_for_each(|attribute| write!(f, "{attribute} "))?;
        let names =
            [("section", declarations.section(symbol)), ("comdat", declarations.comdat(symbol))];
        for (word, name) in names {
            name.map_or(Ok(()), |name| write!(f, "{word} {} ", quoted(name.as_bytes())))?;
        }
        declarations.alignment(symbol).map_or(Ok(()), |align| write!(f, "align {align} "))
    })
}

/// Reads `function_sections` or `data_sections`, and says whether one came next.
pub(super) fn section_option(tokens: &mut Tokens<'_>, declarations: &mut Declarations) -> bool {
    if tokens.eat("function_sections") {
        declarations.set_function_sections(true);
    } else if tokens.eat("data_sections") {
        declarations.set_data_sections(true);
    } else {
        return false;
    }
    true
}

/// A line for each of those options that is on.
pub(super) fn section_options(declarations: &Declarations) -> &'static str {
    match (declarations.function_sections(), declarations.data_sections()) {
        (false, false) => "",
        (true, false) => "function_sections\n",
        (false, true) => "data_sections\n",
        (true, true) => "function_sections\ndata_sections\n",
    }
}
