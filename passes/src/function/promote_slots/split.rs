//! Cuts the copies and the partly overlapping accesses of small slots into fields.
//!
//! A slot is cut wherever an access begins or ends, and so is each slot that it is copied to or from.
//! A copy becomes loads and stores. An access that spans a cut is halved until none does.

use farrier_ir::{
    Access, Cursor, Declarations, Function, InstBuilder, Opcode, Operations, Shape, Slot, Table,
    Type, Value,
};

use super::SlotAccess;
use crate::bits::low_bits;
use crate::function::reinterpret::reinterpret;

/// The largest slot that is cut. A set of its offsets is a `u128`.
pub(super) const MAX_BYTES: u32 = 128;

/// How far cuts travel along a chain of copies, in passes over all of them.
const MAX_ROUNDS: usize = 6;

/// A `mem_copy` or `mem_fill` of a constant size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bulk {
    pub(super) value: Value,
    pub(super) bytes: u32,
    /// The slots and offsets that it writes and reads, where those are slots.
    pub(super) sides: [Option<(Slot, u32)>; 2],
}

/// Sets of offsets in one slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cuts {
    all: u128,
    /// Where the program's own accesses begin; and of those, the ones to floats or vectors.
    fields: u128,
    non_integers: u128,
}

fn has(set: u128, offset: u32) -> bool {
    set.unbounded_shr(offset) & 1 != 0
}

/// Whether the set has an offset after `start` and before `start + bytes`.
fn has_within(set: u128, start: u32, bytes: u32) -> bool {
    set.unbounded_shr(start + 1) & low_bits(bytes - 1) != 0
}

impl Cuts {
    fn cut(&mut self, offsets: [u32; 2]) {
        offsets.into_iter().for_each(|offset| self.all |= 1u128.unbounded_shl(offset));
    }

    /// Takes the cuts of a range that is copied to or from this one's `start`.
    fn adopt(&mut self, start: u32, (other, from): (Self, u32), bytes: u32) -> bool {
        let (old, moved) = (*self, |set: u128| (set >> from & low_bits(bytes)) << start);
        self.all |= moved(other.all);
        self.fields |= moved(other.fields);
        self.non_integers |= moved(other.non_integers);
        *self != old
    }

    /// Cuts a range in halves, as long as it spans a cut.
    fn halve(&mut self, start: u32, bytes: u32) {
        if has_within(self.all, start, bytes) {
            self.cut([start + bytes / 2; 2]);
            [start, start + bytes / 2].into_iter().for_each(|half| self.halve(half, bytes / 2));
        }
    }

    /// The type in which to copy from `start` on. Padding goes along with the field before it.
    fn piece(&self, start: u32, most: u32, word: u32) -> Type {
        let field = (self.all.unbounded_shr(start + 1).trailing_zeros() + 1).min(MAX_BYTES - start);
        let is_whole = has(self.fields, start) && field <= most;
        match field {
            16 if is_whole && has(self.non_integers, start) => return Type::V128,
            8 if is_whole && has(self.non_integers, start) => return Type::F64,
            4 if is_whole && has(self.non_integers, start) => return Type::F32,
            8 if is_whole => return Type::I64,
            _ => {}
        }
        let mut bytes = 1 << most.min(word).ilog2().min(start.trailing_zeros());
        while bytes > 1 && self.fields >> (start + bytes / 2) & low_bits(bytes / 2) != 0 {
            bytes /= 2;
        }
        Type::int_of_bytes(bytes).expect("a power of two up to a word")
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Splitter {
    /// None for a slot that is left alone.
    slots: Table<Slot, Option<Cuts>>,
    /// Each load or store, with its slot, offset and size.
    accesses: Vec<(Value, Slot, u32, u32)>,
}

impl Splitter {
    /// Says whether it changed anything.
    pub(super) fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        has_escaped: &Table<Slot, bool>,
        (accesses, bulks): (&[SlotAccess], &[Bulk]),
    ) -> bool {
        self.slots.clear();
        for (info, &has_escaped) in function.slots().entries().iter().zip(has_escaped.entries()) {
            self.slots.push((!has_escaped && info.bytes <= MAX_BYTES).then(Cuts::default));
        }
        self.accesses.clear();
        for &SlotAccess { value, slot, start, end, ty, .. } in accesses {
            let Some(cuts) = &mut self.slots[slot] else { continue };
            cuts.cut([start, end]);
            cuts.fields |= 1 << start;
            cuts.non_integers |= u128::from(!ty.is_int()) << start;
            self.accesses.push((value, slot, start, end - start));
        }
        self.share_cuts(bulks);
        let mut has_changed = false;
        for bulk in bulks {
            has_changed |= self.expand(function, declarations, bulk).is_some();
        }
        // Each round adds a cut to some slot, which has room for so few.
        while self.halve_accesses() {}
        for &(value, slot, start, bytes) in &self.accesses {
            let cuts = self.slots[slot].expect("it was listed").all;
            if has_within(cuts, start, bytes) {
                split_access(
                    &mut Cursor::before(value, function, declarations),
                    value,
                    cuts,
                    start,
                );
                has_changed = true;
            }
        }
        has_changed
    }

    fn share_cuts(&mut self, bulks: &[Bulk]) {
        for bulk in bulks {
            for (slot, start) in bulk.sides.into_iter().flatten() {
                self.slots[slot].iter_mut().for_each(|cuts| cuts.cut([start, start + bulk.bytes]));
            }
        }
        for _ in 0..MAX_ROUNDS {
            let mut has_grown = false;
            for bulk in bulks.iter().chain(bulks.iter().rev()) {
                let [Some(a), Some(b)] = bulk.sides else { continue };
                for ((to, start), (from, offset)) in [(a, b), (b, a)] {
                    if let (Some(other), Some(own)) = (self.slots[from], &mut self.slots[to]) {
                        has_grown |= own.adopt(start, (other, offset), bulk.bytes);
                    }
                }
            }
            if !has_grown {
                return;
            }
        }
    }

    fn halve_accesses(&mut self) -> bool {
        let mut has_grown = false;
        for &(_, slot, start, bytes) in &self.accesses {
            let cuts = self.slots[slot].as_mut().expect("it was listed");
            let old = cuts.all;
            cuts.halve(start, bytes);
            has_grown |= cuts.all != old;
        }
        has_grown
    }

    /// All loads come before the stores, since the two ranges may overlap.
    fn expand(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        bulk: &Bulk,
    ) -> Option<()> {
        let mut sides = bulk.sides.into_iter().flatten();
        let (guide, start) = sides.find_map(|(slot, start)| Some((self.slots[slot]?, start)))?;
        let (inst, word) = (function[bulk.value], declarations.pointer().bytes());
        let byte =
            (inst.op == Opcode::MemFill).then(|| function.as_constant(inst.arg(1))).flatten();
        let b = &mut Cursor::before(bulk.value, function, declarations);
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < bulk.bytes {
            let ty = guide.piece(start + offset, bulk.bytes - offset, word);
            let access = Access::of(ty).at(offset as i32).aligned(1);
            let piece = match byte {
                Some(byte) => b.constant(ty, u128::from_le_bytes([byte as u8; 16])),
                None => b.load(ty, inst.arg(1), access),
            };
            self.note(piece, bulk.sides[1], access);
            pieces.push((piece, access));
            offset += ty.bytes();
        }
        for (piece, access) in pieces {
            b.store(inst.arg(0), piece, access);
            let store = b.function().previous_inst(bulk.value).expect("it was just written");
            self.note(store, bulk.sides[0], access);
        }
        function.remove(bulk.value);
        Some(())
    }

    fn note(&mut self, value: Value, side: Option<(Slot, u32)>, access: Access) {
        let Some((slot, start)) = side else { return };
        let (start, bytes) = (start + access.offset as u32, u32::from(access.bytes));
        if let Some(cuts) = &mut self.slots[slot] {
            cuts.cut([start, start + bytes]);
            self.accesses.push((value, slot, start, bytes));
        }
    }
}

/// Replaces a load or store by one for each field.
fn split_access(b: &mut Cursor<'_>, value: Value, cuts: u128, start: u32) {
    let inst = b.function()[value];
    let (mut address, mut access) = (inst.arg(0), inst.access());
    // The offsets of the later fields must fit too.
    if access.offset.checked_add(access.bytes.into()).is_none() {
        let ty = b.function().ty(address);
        let offset = b.iconst(ty, std::mem::take(&mut access.offset).into());
        address = b.iadd(address, offset);
    }
    let whole = Piece { address, access, cuts, start };
    if inst.op == Opcode::Store {
        let stored = b.function().resolve(inst.arg(1));
        let stored = match b.function().ty(stored) {
            Type::V128 => stored,
            _ => reinterpret(b, stored, whole.ty(), Opcode::Load),
        };
        whole.store(b, stored);
        return b.function().remove(value);
    }
    let loaded = if inst.ty == Type::V128 {
        let [low, high] = whole.halves().map(|half| half.load(b));
        let both = b.splat(Shape::I64x2, low);
        b.insert_lane(Shape::I64x2, both, high, 1)
    } else {
        let bits = whole.load(b);
        reinterpret(b, bits, inst.ty, inst.op)
    };
    b.function().replace(value, loaded);
}

/// A part of an access.
#[derive(Clone, Copy)]
struct Piece {
    address: Value,
    access: Access,
    cuts: u128,
    /// Its offset in the slot.
    start: u32,
}

impl Piece {
    fn ty(self) -> Type {
        Type::int_of_bytes(self.access.bytes.into()).expect("an access has such a size")
    }

    fn is_field(self) -> bool {
        !has_within(self.cuts, self.start, self.access.bytes.into())
    }

    fn halves(self) -> [Self; 2] {
        let bytes = self.access.bytes / 2;
        [0, bytes].map(|distance| {
            let mut access = self.access.at(self.access.offset + i32::from(distance)).aligned(1);
            access.bytes = bytes;
            Self { access, start: self.start + u32::from(distance), ..self }
        })
    }

    fn load(self, b: &mut Cursor<'_>) -> Value {
        if self.is_field() {
            return b.load(self.ty(), self.address, self.access);
        }
        let [low, high] = self.halves().map(|half| half.load(b));
        b.concat(low, high)
    }

    fn store(self, b: &mut Cursor<'_>, value: Value) {
        if self.is_field() {
            return b.store(self.address, value, self.access);
        }
        let halves = self.halves();
        let parts = match b.function().ty(value) {
            Type::V128 => [0, 1].map(|lane| b.extract(Shape::I64x2, value, lane)),
            _ => [b.trunc(halves[0].ty(), value), b.high(halves[0].ty(), value)],
        };
        halves.into_iter().zip(parts).for_each(|(half, part)| half.store(b, part));
    }
}
