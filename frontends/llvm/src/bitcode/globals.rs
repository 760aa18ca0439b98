//! The module's own records: its target, and its variables, functions and aliases.

use std::sync::Arc;

use super::fields::{Fields, alignment, bytes_of, text_of};
use super::types::TypeNumbers;
use crate::error::{Error, OrMalformed, Position, Result, require};
use crate::model::Model;
use crate::model::attributes::ListId;
use crate::model::globals::{Global, GlobalKind, Linkage, ThreadLocal, Visibility, name_of};
use crate::model::operations::CallingConvention;
use crate::model::types::TypeId;
use crate::model::values::{ValueId, ValueKind};

const VERSION: u32 = 1;
const TRIPLE: u32 = 2;
const DATA_LAYOUT: u32 = 3;
const ASSEMBLY: u32 = 4;
const SECTION_NAME: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const COMDAT: u32 = 12;
const ALIAS: u32 = 14;
const IFUNC: u32 = 18;

/// What the records of globals refer to.
pub(super) struct Tables<'a> {
    names: &'a [u8],
    /// Names may overlap in the table, but must not add up to much more than it.
    name_budget: usize,
    sections: Vec<Arc<str>>,
    comdats: Vec<Option<Arc<str>>>,
    pub(super) body_count: u32,
}

impl<'a> Tables<'a> {
    pub(super) fn new(names: &'a [u8]) -> Self {
        let (sections, comdats) = Default::default();
        Self { names, name_budget: 16 * names.len(), sections, comdats, body_count: 0 }
    }

    pub(super) fn read(
        &mut self,
        code: u32,
        mut fields: Fields<'_>,
        position: Position,
        types: &TypeNumbers,
        model: &mut Model,
    ) -> Result<()> {
        match code {
            VERSION => require(fields.next()? == 2, "the module has an unknown version")?,
            TRIPLE => model.triple = text_of(fields.0),
            DATA_LAYOUT => model.data_layout = text_of(fields.0),
            ASSEMBLY => model.assembly.extend(bytes_of(fields.0)),
            SECTION_NAME => {
                self.sections.push(name_of(&Vec::from_iter(bytes_of(fields.0)))?.into())
            }
            COMDAT => {
                const NO_DEDUPLICATE: u64 = 4;
                let name = self.name(&mut fields)?;
                self.comdats.push((fields.next()? != NO_DEDUPLICATE).then(|| name.into()));
            }
            VARIABLE | FUNCTION | ALIAS | IFUNC => {
                let mut global = Global::new(self.name(&mut fields)?.into(), position);
                global.ty = types.next(&mut fields)?;
                match code {
                    VARIABLE => self.variable(&mut global, fields),
                    FUNCTION => self.function(&mut global, fields, model),
                    ALIAS => alias(&mut global, fields),
                    _ => Err(Error::unsupported("`ifunc`")),
                }
                .map_err(|error| error.within(&global.name))?;
                model.values.push(TypeId::POINTER, ValueKind::Global(model.globals.len() as u32));
                model.globals.push(global);
            }
            _ => {}
        }
        Ok(())
    }

    fn name(&mut self, fields: &mut Fields<'_>) -> Result<&'a str> {
        let (start, length) = (fields.number()? as usize, fields.number()? as usize);
        let name = self.names.get(start..).and_then(|rest| rest.get(..length));
        let left = self.name_budget.checked_sub(length);
        self.name_budget = left.or_malformed("names overlap too much")?;
        name_of(name.or_malformed("a name is outside its table")?)
    }

    fn variable(&self, global: &mut Global, mut fields: Fields<'_>) -> Result<()> {
        let [flags, initialiser, linkage, align, section, visibility, thread_local] =
            fields.padded();
        let [_, set_outside, dll, comdat, attributes, dso_local] = fields.padded();
        global.crosses_dlls = dll != 0;
        let attributes = ListId(attributes.try_into().unwrap_or(u32::MAX));
        let initialiser = initialiser.checked_sub(1).map(|row| ValueId::in_module(row as usize));
        let is_constant = flags & 1 != 0 && set_outside == 0;
        global.kind = GlobalKind::Variable { is_constant, initialiser, attributes };
        global.thread_local = ThreadLocal::from_code(thread_local);
        self.placement(global, align, section, comdat)?;
        binding(global, linkage, visibility, dso_local, flags >> 2)
    }

    fn function(
        &mut self,
        global: &mut Global,
        mut fields: Fields<'_>,
        model: &mut Model,
    ) -> Result<()> {
        const LOCAL_UNNAMED_ADDRESS: u64 = 2;
        let [convention, is_declaration, linkage, attributes, align, section, visibility] =
            fields.padded();
        let [collector, unnamed, prologue, dll, comdat, prefix, personality, dso_local, space] =
            fields.padded();
        global.crosses_dlls = dll != 0;
        global.convention = convention_of(convention)?;
        model.is_optimised |= unnamed == LOCAL_UNNAMED_ADDRESS;
        global.personality = personality.checked_sub(1).map(|row| ValueId::in_module(row as usize));
        if collector | prologue | prefix != 0 {
            return Err(Error::unsupported("`gc`, `prologue` or `prefix`"));
        }
        let body = (is_declaration == 0).then_some(self.body_count);
        self.body_count += u32::from(body.is_some());
        let attributes = ListId(attributes.try_into().unwrap_or(u32::MAX));
        global.kind = GlobalKind::Function { attributes, body };
        self.placement(global, align, section, comdat)?;
        binding(global, linkage, visibility, dso_local, space)
    }

    fn placement(&self, global: &mut Global, align: u64, section: u64, comdat: u64) -> Result<()> {
        global.align = alignment(align)?;
        if let Some(index) = section.checked_sub(1) {
            let name = self.sections.get(index as usize).or_malformed("no such section")?;
            global.section = Some(name.clone());
        }
        if let Some(index) = comdat.checked_sub(1) {
            global
                .comdat
                .clone_from(self.comdats.get(index as usize).or_malformed("no such comdat")?);
        }
        Ok(())
    }
}

fn alias(global: &mut Global, mut fields: Fields<'_>) -> Result<()> {
    let [space, target, linkage, visibility, dll, thread_local, _, dso_local] = fields.padded();
    global.crosses_dlls = dll != 0;
    global.kind = GlobalKind::Alias(ValueId::in_module(target as usize));
    global.thread_local = ThreadLocal::from_code(thread_local);
    binding(global, linkage, visibility, dso_local, space)
}

fn binding(global: &mut Global, linkage: u64, visibility: u64, dso: u64, space: u64) -> Result<()> {
    global.linkage = Linkage::from_code(linkage).or_malformed("no such linkage")?;
    global.visibility = Visibility::from_code(visibility).or_malformed("no such visibility")?;
    global.is_dso_local = dso != 0;
    if space == 0 { Ok(()) } else { Err(Error::unsupported("`addrspace`")) }
}

#[inline]
pub(super) fn convention_of(code: u64) -> Result<CallingConvention> {
    let refuse = || Error::unsupported(format_args!("calling convention `cc {code}`"));
    CallingConvention::from_code(code).ok_or_else(refuse)
}
