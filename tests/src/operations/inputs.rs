//! Chooses the uses of a form, and the operands that each is given.

use farrier_ir::{Opcode, Type, TypeConstraint};
use fastrand::Rng;

use super::uses::{Consumer, Setting, Use, has_room_above};
use crate::generate::{Form, edge_values, random_lanes, random_value, shuffle_mask};

/// The bits that are shifted, if the last operand is a count.
fn shifted_bits(form: &Form) -> Option<u32> {
    let has_count = form.inst.op.info().operands[1..].last() == Some(&TypeConstraint::I32);
    has_count.then(|| form.shape().map_or(form.inst.ty, |shape| shape.lane()).bits())
}

/// Operands that are often edges, and often equal or nearly so. `near` is one to stay close to.
pub(super) fn random_operands(
    random: &mut Rng,
    form: &Form,
    mut near: Option<(Type, u128)>,
) -> Vec<u128> {
    let mut operand = |ty: Type| {
        let bits = match (near, form.shape()) {
            (Some((like, bits)), _) if like == ty && random.u8(..3) == 0 => {
                bits.wrapping_add_signed([0, 0, 1, -1][random.usize(..4)]) & ty.mask()
            }
            (_, Some(shape)) if ty == Type::V128 && random.bool() => random_lanes(random, shape),
            _ if form.inst.op == Opcode::Select && random.u8(..3) == 0 => 0,
            _ => random_value(random, ty),
        };
        near = near.or(Some((ty, bits)));
        bits
    };
    form.operands.iter().map(|&ty| operand(ty)).collect()
}

/// Every pair of edges in the first two operands, or in their lanes; every shift count; and more
/// at random.
pub(super) fn thorough_operands(random: &mut Rng, form: &Form) -> Vec<Vec<u128>> {
    let lane = |ty| form.shape().filter(|_| ty == Type::V128).map_or(ty, |shape| shape.lane());
    let first = lane(form.operands[0]);
    let is_paired = form.operands.get(1) == Some(&form.operands[0]);
    let seconds = if is_paired { edge_values(first) } else { vec![0] };
    let pairs: Vec<_> =
        edge_values(first).into_iter().flat_map(|x| seconds.iter().map(move |&y| [x, y])).collect();
    let mut rows = Vec::new();
    for lanes in pairs.chunks((form.operands[0].bytes() / first.bytes()) as usize) {
        let mut row = random_operands(random, form, None);
        for position in 0..=usize::from(is_paired) {
            let packed = lanes.iter().map(|pair| pair[position]);
            row[position] =
                packed.fold(0, |bits: u128, lane| bits.unbounded_shl(first.bits()) | lane);
        }
        rows.push(row);
    }
    for count in shifted_bits(form).into_iter().flat_map(|bits| 0..2 * bits + 2) {
        let values = form.operands[1..].iter().map(|_| random.u128(..) & form.inst.ty.mask());
        rows.push(values.chain([count.into()]).collect());
    }
    let more = if form.operands.len() == 1 && first.is_float() { 200 } else { 48 };
    rows.extend((0..more).map(|_| random_operands(random, form, None)));
    rows
}

pub(super) fn plain_use(random: &mut Rng, form: &Form) -> Use {
    let mask = (form.inst.op == Opcode::Shuffle).then(|| shuffle_mask(random));
    Use { setting: Setting::Plain, consumer: Consumer::Store, is_checked: true, mask }
}

/// Every setting that applies to a form.
pub(super) fn varied_uses(random: &mut Rng, form: &Form) -> Vec<Use> {
    let mut settings = vec![Setting::Plain, Setting::OperandsLive, Setting::Apart];
    settings.extend((form.operands.len() > 1).then_some(Setting::OneValue));
    settings.extend(form.types().any(has_room_above).then_some(Setting::JunkAbove));
    settings.extend((0..form.operands.len()).map(Setting::AtPageEnd));
    if form.inst.op == Opcode::Shuffle {
        settings = settings.repeat(80);
    }
    for (position, &ty) in form.operands.iter().enumerate() {
        let is_last = position > 0 && position + 1 == form.operands.len();
        let mut constants: Vec<_> = match shifted_bits(form) {
            _ if is_last && form.inst.op == Opcode::Shuffle => continue,
            Some(bits) if is_last => (0..=bits + 1).map(u128::from).collect(),
            _ if is_last && ty.is_int() => edge_values(ty),
            _ => vec![0, ty.mask()],
        };
        let more = if is_last && ty.is_int() { 6 } else { 1 };
        constants.extend((0..more).map(|_| random_value(random, ty)));
        settings.extend(constants.into_iter().map(|bits| Setting::Constant(position, bits)));
    }
    // Targets have special branches for comparisons with particular constants.
    let is_test = form.inst.op.info().result == TypeConstraint::I32;
    let mut uses = Vec::new();
    for (at, setting) in settings.into_iter().enumerate() {
        let stored = Use { setting, is_checked: at % 2 == 1, ..plain_use(random, form) };
        uses.push(stored);
        if is_test || (form.inst.ty == Type::I32 && at % 4 == 0) {
            uses.extend(
                [Consumer::Branch, Consumer::Select].map(|consumer| Use { consumer, ..stored }),
            );
        }
        if is_test && at % 3 == 0 {
            uses.push(Use { consumer: Consumer::StoreAndSelect, ..stored });
        }
    }
    uses
}
