//! The helpers that copy and fill memory, for large structs that are passed by value, and for a
//! module that defines the C library's own functions.

use farrier_ir::{Access, Builder, InstBuilder, IntCond, Opcode, Operations, Type, Value};

use crate::legalise::shorthand::Shorthand;

pub(super) fn copy(builder: &mut Builder) {
    let [to, from, count] = [0, 1, 2].map(|position| builder.param(position));
    let (forward, backward) = (builder.add_block(), builder.add_block());
    let distance = builder.isub(to, from);
    let would_overwrite = builder.icmp(IntCond::Ult, distance, count);
    builder.branch(would_overwrite, (backward, &[]), (forward, &[]));
    for (block, is_backward) in [(forward, false), (backward, true)] {
        builder.switch_to(block);
        each_piece(builder, count, is_backward, |builder, offset, access| {
            let (to, from) = (builder.iadd(to, offset), builder.iadd(from, offset));
            let piece = builder.load(builder.declarations().pointer(), from, access);
            builder.store(to, piece, access);
        });
    }
}

pub(super) fn fill(builder: &mut Builder) {
    let [to, byte, count] = [0, 1, 2].map(|position| builder.param(position));
    let pattern = builder.repeated_byte(builder.declarations().pointer(), byte);
    each_piece(builder, count, false, |builder, offset, access| {
        let to = builder.iadd(to, offset);
        builder.store(to, pattern, access);
    });
}

/// Covers `count` bytes with words and then single bytes, and returns.
fn each_piece(
    builder: &mut Builder,
    count: Value,
    is_backward: bool,
    visit: impl Fn(&mut Builder, Value, Access),
) {
    let (word, mut remaining) = (builder.declarations().pointer(), count);
    for ty in [word, Type::I8] {
        let [head, body, done] = [(); 3].map(|()| builder.add_block());
        builder.jump(head, &[remaining]);
        builder.switch_to(head);
        remaining = builder.add_param(head, word);
        let fits = builder.compare(IntCond::Uge, remaining, ty.bytes().into());
        builder.branch(fits, (body, &[]), (done, &[]));
        builder.switch_to(body);
        let rest = builder.with(Opcode::Isub, remaining, ty.bytes().into());
        let offset = if is_backward { rest } else { builder.isub(count, remaining) };
        visit(builder, offset, Access::of(ty).aligned(1));
        builder.jump(head, &[rest]);
        builder.switch_to(done);
    }
    builder.ret(&[]);
}
