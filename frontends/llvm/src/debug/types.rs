//! Types, and what stands in them.

use farrier_ir::{DebugEntry, DebugKey, DebugTag, DebugValue};

use super::{Converter, flags};
use crate::bitcode::signed;
use crate::model::metadata::{NodeId, Record};
use crate::model::node_kinds::{Field, kind};

/// The encodings `signed` and `signed_char`.
const SIGNED: [u64; 2] = [5, 6];

/// DWARF's numbers for how a class is passed.
const BY_REFERENCE: u64 = 4;
const BY_VALUE: u64 = 5;

/// The languages whose function types may lack a prototype: C89, C, C99, C11 and C17.
const C: [u64; 5] = [0x01, 0x02, 0x0c, 0x1d, 0x2c];

/// How many qualifiers and typedefs are looked through.
const MAX_ALIASES: usize = 64;

impl Converter<'_> {
    pub(super) fn fill_type(&mut self, record: Record<'_>, entry: DebugEntry) {
        for field in [Field::BaseType, Field::Type] {
            self.refer(entry, DebugKey::Type, record.node(field));
        }
        match record.kind {
            kind::BASIC_TYPE if self.info[entry].tag() == DebugTag::BaseType => {
                let bytes = self.bits(record, Field::Size).div_ceil(8);
                self.info[entry]
                    .set(DebugKey::Encoding, record.number(Field::Encoding))
                    .set(DebugKey::ByteSize, bytes);
            }
            kind::DERIVED_TYPE => self.derived(record, entry),
            kind::COMPOSITE_TYPE => self.composite(record, entry),
            kind::SUBROUTINE_TYPE => self.function_type(record, entry),
            kind::SUBRANGE => self.subrange(record, entry),
            kind::ENUMERATOR => enumerator(record)
                .into_iter()
                .for_each(|it| _ = self.info[entry].set(DebugKey::ConstValue, it)),
            kind::TEMPLATE_VALUE => self.integer(
                entry,
                DebugKey::ConstValue,
                record.node(Field::Value),
                record.node(Field::Type),
            ),
            _ => {}
        }
    }

    /// A size or an offset. Since LLVM 21, bitcode may have a node for it.
    fn bits(&self, record: Record<'_>, field: Field) -> u64 {
        match record.has_bit(if record.kind == kind::COMPOSITE_TYPE { 2 } else { 1 }) {
            true => self.model.integer(record.node(field)).map_or(0, |it| it.0),
            false => record.number(field),
        }
    }

    fn integer(&mut self, entry: DebugEntry, key: DebugKey, value: NodeId, ty: NodeId) {
        self.model.integer(value).into_iter().for_each(|it| self.constant(entry, key, it, ty));
    }

    /// Sets a property to so many bits, as a number of this type.
    pub(super) fn constant(
        &mut self,
        entry: DebugEntry,
        key: DebugKey,
        (bits, width): (u64, u32),
        ty: NodeId,
    ) {
        let is_alias =
            |it: &Record<'_>| it.number(Field::Tag) != DebugTag::PointerType.code().into();
        let inner =
            |it: &Record<'_>| is_alias(it).then(|| self.metadata.record(it.node(Field::BaseType)));
        let mut types =
            std::iter::successors(Some(self.metadata.record(ty)), inner).take(MAX_ALIASES);
        match types.any(|it| SIGNED.contains(&it.number(Field::Encoding))) {
            true => self.info[entry].set(key, (bits as i64) << (64 - width) >> (64 - width)),
            false => self.info[entry].set(key, bits),
        };
    }

    fn derived(&mut self, record: Record<'_>, entry: DebugEntry) {
        let (own, offset) = (record.number(Field::Flags), self.bits(record, Field::Offset));
        match self.info[entry].tag() {
            DebugTag::Member | DebugTag::Variable if own & flags::STATIC_MEMBER != 0 => {
                self.flag(entry, DebugKey::External, true);
                self.flag(entry, DebugKey::Declaration, true);
                self.integer(
                    entry,
                    DebugKey::ConstValue,
                    record.node(Field::ExtraData),
                    record.node(Field::BaseType),
                );
            }
            DebugTag::Member if own & flags::BIT_FIELD != 0 => {
                let bits = self.bits(record, Field::Size);
                self.info[entry].set(DebugKey::BitSize, bits).set(DebugKey::DataBitOffset, offset);
            }
            // Here the offset is in bytes.
            DebugTag::Inheritance if own & flags::VIRTUAL != 0 => {
                self.info[entry]
                    .set(DebugKey::Virtuality, 1u64)
                    .set(DebugKey::VirtualBaseOffset, offset);
            }
            DebugTag::Member | DebugTag::Inheritance => {
                _ = self.info[entry].set(DebugKey::DataMemberLocation, offset / 8)
            }
            DebugTag::PtrToMemberType => {
                return self.refer(entry, DebugKey::ContainingType, record.node(Field::ExtraData));
            }
            _ => return,
        }
        self.common_flags(record, entry);
    }

    fn composite(&mut self, record: Record<'_>, entry: DebugEntry) {
        let (own, tag) = (record.number(Field::Flags), self.info[entry].tag());
        if tag == DebugTag::VariantPart {
            return self.variants(record, entry);
        }
        self.common_flags(record, entry);
        if own & flags::FORWARD == 0 && (tag != DebugTag::ArrayType || own & flags::VECTOR != 0) {
            let bytes = self.bits(record, Field::Size) / 8;
            self.info[entry].set(DebugKey::ByteSize, bytes);
        }
        self.unless_zero(entry, DebugKey::Alignment, record.number(Field::Align) / 8);
        for (flag, convention) in
            [(flags::PASS_BY_VALUE, BY_VALUE), (flags::PASS_BY_REFERENCE, BY_REFERENCE)]
        {
            self.unless_zero(
                entry,
                DebugKey::CallingConvention,
                if own & flag == 0 { 0 } else { convention },
            );
        }
        self.refer(entry, DebugKey::ContainingType, record.node(Field::VtableHolder));
        for id in self.list(record, Field::Elements) {
            let element = self.metadata.record(id);
            // Other nodes name methods and static members. The rest may stand in several lists.
            match element.kind {
                kind::DERIVED_TYPE if element.number(Field::Flags) & flags::STATIC_MEMBER != 0 => {
                    self.entry(id)
                }
                kind::DERIVED_TYPE | kind::ENUMERATOR | kind::SUBRANGE => self.add(id, Some(entry)),
                _ => self.entry(id),
            };
        }
        self.template_parameters(record, entry);
    }

    pub(super) fn template_parameters(&mut self, record: Record<'_>, entry: DebugEntry) {
        for id in self.list(record, Field::TemplateParams) {
            if matches!(self.metadata.record(id).kind, kind::TEMPLATE_TYPE | kind::TEMPLATE_VALUE) {
                self.add(id, Some(entry));
            }
        }
    }

    /// Each member is one variant, and holds the discriminant's value unless it is the default.
    fn variants(&mut self, record: Record<'_>, entry: DebugEntry) {
        let (metadata, discriminant) = (self.metadata, record.node(Field::Discriminator));
        let is_member = |&id: &NodeId| metadata.record(id).kind == kind::DERIVED_TYPE;
        if let Some(member) =
            Some(discriminant).filter(is_member).and_then(|id| self.add(id, Some(entry)))
        {
            self.info[entry].set(DebugKey::Discr, member);
        }
        for id in self.list(record, Field::Elements).into_iter().filter(is_member) {
            let value = metadata.record(id).node(Field::ExtraData);
            // A value that we cannot state must not become the default.
            if value == NodeId::NONE || self.model.integer(value).is_some() {
                let variant = self.info.add(DebugTag::Variant, Some(entry), []);
                self.integer(
                    variant,
                    DebugKey::DiscrValue,
                    value,
                    metadata.record(discriminant).node(Field::BaseType),
                );
                self.add(id, Some(variant));
            }
        }
    }

    fn function_type(&mut self, record: Record<'_>, entry: DebugEntry) {
        let types = self.metadata.members(record.node(Field::Types));
        let lacks_prototype = types.len() == 2 && types.last() == Some(NodeId::NONE);
        let is_c =
            C.contains(&self.metadata.record(self.metadata.units[0]).number(Field::Language));
        self.flag(entry, DebugKey::Prototyped, is_c && !lacks_prototype);
        self.signature(record, entry, true);
    }

    /// A count of -1 is unknown.
    fn subrange(&mut self, record: Record<'_>, entry: DebugEntry) {
        let count = record.node(Field::Count);
        match self.model.integer(count) {
            Some((u64::MAX, _)) => {}
            Some((count, _)) => _ = self.info[entry].set(DebugKey::Count, count),
            None => self.refer(entry, DebugKey::Count, count),
        }
        if let Some((lower @ 1.., _)) = self.model.integer(record.node(Field::LowerBound)) {
            self.info[entry].set(DebugKey::LowerBound, lower as i64);
        }
    }
}

/// Its value has a width, and as many words as are not zero. None if it does not fit 64 bits.
fn enumerator(record: Record<'_>) -> Option<DebugValue> {
    let &[_, width @ 1..=128, _, ref words @ ..] = record.fields else { return None };
    let bits =
        words.iter().take(2).rev().fold(0, |high, &word| high << 64 | u128::from(signed(word)));
    match record.has_bit(1) {
        true => u64::try_from(bits).ok().map(DebugValue::Number),
        false => i64::try_from((bits as i128) << (128 - width) >> (128 - width))
            .ok()
            .map(DebugValue::Signed),
    }
}
