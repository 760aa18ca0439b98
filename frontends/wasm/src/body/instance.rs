//! The fields of the instance: globals, tables and references to functions.

use farrier_ir::{Access, AccessKind, InstBuilder, IntCond, Operations, Type, Value};

use super::Translator;
use crate::layout::{ELEMENTS, FIELDS, GLOBALS, word};
use crate::sections::{Constant, Global};
use crate::trap::Trap;

impl Translator<'_> {
    /// An access to the word at this position in one of the runtime's structures.
    pub(super) fn word(&self, position: i32) -> Access {
        Access::of(self.pointer).at(self.module.layout.words(position)).in_class(FIELDS)
    }

    /// A word of the instance that does not change after instantiation.
    pub(super) fn fixed_word(&mut self, offset: i32) -> Value {
        let access = self.word(0).at(offset).of_kind(AccessKind::ReadOnly);
        self.builder.load(self.pointer, self.context, access)
    }

    pub(super) fn get_global(&mut self, index: u32) {
        let Global { ty, initial } = self.module.sections.globals[index as usize];
        let value_type = self.module.layout.value_type(ty.content_type);
        match initial {
            Some(Constant::Bits(bits)) if !ty.mutable => self.push_constant(value_type, bits),
            Some(Constant::Function(function)) if !ty.mutable => self.push_reference(function),
            _ => {
                let (address, access) = self.global(index, value_type);
                let value = self.builder.load(value_type, address, access);
                self.push(value);
            }
        }
    }

    pub(super) fn set_global(&mut self, index: u32) {
        let value = self.pop();
        let ty = self.ty(value);
        let (address, access) = self.global(index, ty);
        self.builder.store(address, value, access);
    }

    fn global(&mut self, index: u32, ty: Type) -> (Value, Access) {
        let global = self.module.sections.globals[index as usize];
        let place = self.module.layout.globals[index as usize];
        let access = Access::of(ty).in_class(GLOBALS);
        match (global.ty.mutable, global.initial) {
            (true, None) => (self.fixed_word(place), access),
            (true, Some(_)) => (self.context, access.at(place)),
            (false, _) => (self.context, access.at(place).of_kind(AccessKind::ReadOnly)),
        }
    }

    pub(super) fn push_reference(&mut self, function: u32) {
        let place = self.module.layout.functions[function as usize];
        let place = self.builder.iconst(self.pointer, place.into());
        let reference = self.builder.iadd(self.context, place);
        self.push(reference);
    }

    /// The length of a table that cannot grow.
    fn fixed_length(&self, table: u32) -> Option<u64> {
        let ty = &self.module.sections.tables[table as usize];
        ty.maximum.filter(|&maximum| maximum == ty.initial)
    }

    fn table_field(&mut self, table: u32, position: i32, ty: Type) -> Value {
        let place = self.module.layout.tables[table as usize];
        let is_imported = table < self.module.sections.imported_tables;
        let (address, start) =
            if is_imported { (self.fixed_word(place), 0) } else { (self.context, place) };
        let is_fixed = self.fixed_length(table).is_some();
        let access = Access::of(ty).at(start + self.module.layout.words(position)).in_class(FIELDS);
        let kind = if is_fixed { AccessKind::ReadOnly } else { AccessKind::Plain };
        self.builder.load(ty, address, access.of_kind(kind))
    }

    fn table_length(&mut self, table: u32) -> Value {
        match self.fixed_length(table) {
            Some(length) => self.builder.constant(Type::I32, length.into()),
            None => self.table_field(table, word::TABLE_LENGTH, Type::I32),
        }
    }

    /// The address of an entry, after a check that there is one.
    pub(super) fn table_entry(&mut self, table: u32, index: Value, trap: Trap) -> Value {
        let minimum = self.module.sections.tables[table as usize].initial;
        if self.as_u32(index).is_none_or(|index| u64::from(index) >= minimum) {
            let length = self.table_length(table);
            let is_outside = self.builder.icmp(IntCond::Uge, index, length);
            self.builder.trap_if(is_outside, trap.into());
        }
        let entries = self.table_field(table, word::TABLE_ENTRIES, self.pointer);
        let index = self.widen(index);
        let shift = self.builder.constant(Type::I32, self.pointer.bytes().ilog2().into());
        let offset = self.builder.shl(index, shift);
        self.builder.iadd(entries, offset)
    }

    pub(super) fn table_get(&mut self, table: u32) {
        let index = self.pop();
        let entry = self.table_entry(table, index, Trap::TableOutOfBounds);
        let reference = self.builder.load(self.pointer, entry, self.word(0).in_class(ELEMENTS));
        self.push(reference);
    }

    pub(super) fn table_set(&mut self, table: u32) {
        let [index, reference] = self.pop_many();
        let entry = self.table_entry(table, index, Trap::TableOutOfBounds);
        self.builder.store(entry, reference, self.word(0).in_class(ELEMENTS));
    }

    pub(super) fn table_size(&mut self, table: u32) {
        let length = self.table_length(table);
        self.push(length);
    }
}
