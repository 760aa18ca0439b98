//! The trees that some target makes one instruction of, as data.

use farrier_ir::Opcode::{self, *};

use Tree::*;

/// The outline of an expression. Types, lane shapes and conditions are left to chance.
#[derive(Debug)]
pub(super) enum Tree {
    /// Any leaf.
    Any,
    /// One of two leaves that a tree has more than once.
    X,
    Y,
    /// A load.
    Loaded,
    /// A constant: any, one of these, one bit, or a run of bits that often starts at the lowest.
    Constant,
    Among(&'static [i64]),
    Bit,
    Mask,
    /// The constant of a shuffle.
    Lanes,
    /// One of these operations, with these operands. Further ones are [`Any`].
    Op(&'static [Opcode], &'static [Tree]),
    OneOf(&'static [Tree]),
}

const SUM: &[Opcode] = &[Iadd, Iadd, Isub];
const LOGIC: &[Opcode] = &[And, Or, Xor];
const ALU: &[Opcode] = &[Iadd, Isub, And, Or, Xor, Icmp];
const SHIFT: &[Opcode] = &[Shl, Ushr, Sshr, Rotl, Rotr];
const EXTEND: &[Opcode] = &[Uext, Sext];
const OVERFLOWS: &[Opcode] =
    &[UaddOverflows, SaddOverflows, SsubOverflows, UmulOverflows, SmulOverflows];
const WIDEN: &[Opcode] = &[VsextLow, VsextHigh, VuextLow, VuextHigh];
const VECTOR_SUM: &[Opcode] = &[Viadd, Viadd, Visub];

const ZERO: Tree = Among(&[0]);
const SMALL: Tree = Among(&[0, 1, -1, 2, -7, -31, 31, 32, 127, 128, 255, 256]);
const COUNT: Tree = Among(&[0, 1, 2, 3, 4, 7, 8, 16, 24, 31, 32, 33, 48, 56, 63]);
const OPERAND: Tree = OneOf(&[Any, Loaded]);
const NOT: Tree = Op(&[Xor], &[OPERAND, Among(&[-1])]);
const SHIFTED: Tree = Op(SHIFT, &[OPERAND, COUNT]);
const EXTENDED: Tree = Op(EXTEND, &[OneOf(&[Any, Loaded, Op(&[Trunc], &[])])]);
const SCALED: Tree = Op(&[Shl], &[OneOf(&[Any, EXTENDED]), Among(&[1, 2, 3, 4])]);
const FIELD: Tree = Op(&[And], &[OneOf(&[Any, Loaded, SHIFTED, SHIFTED]), Mask]);
const SCALED_FIELD: Tree =
    Op(&[And], &[Op(&[Ushr, Sshr, Shl], &[Any, COUNT]), Among(&[0x1c, 0x3fc, 0x7f8, 0xff00])]);
/// Something that moves one run of bits.
const RUN: Tree = OneOf(&[SHIFTED, EXTENDED, SCALED, FIELD, Op(&[Trunc], &[SHIFTED])]);
const PRODUCT: Tree = OneOf(&[
    Op(&[Imul], &[Any, OPERAND]),
    Op(&[Imul], &[EXTENDED, OneOf(&[EXTENDED, EXTENDED, Constant])]),
    Op(&[Concat], &[Op(&[Imul], &[X, Y]), Op(&[Umulhi, Smulhi], &[X, Y])]),
]);
const VARIABLE_COUNT: Tree =
    OneOf(&[Op(&[And], &[Any, Among(&[15, 31, 63, 127])]), Op(&[Trunc], &[]), Loaded]);
const COMMON_BITS: Tree = OneOf(&[
    Op(&[And], &[Loaded, OneOf(&[Bit, SMALL, Any])]),
    Op(&[And], &[OneOf(&[Any, SHIFTED]), OneOf(&[Bit, Mask, Any])]),
    Op(&[And], &[Op(&[Ushr], &[Any, OneOf(&[Any, COUNT, VARIABLE_COUNT])]), Among(&[1])]),
]);
const COMPARISON: Tree = OneOf(&[
    Op(&[Icmp], &[OPERAND, OneOf(&[Any, Loaded, SMALL, ZERO])]),
    Op(&[Icmp], &[COMMON_BITS, ZERO]),
    Op(&[Fcmp], &[OPERAND, OneOf(&[Any, Loaded, ZERO])]),
]);
const LANE_TEST: Tree = Op(&[Vicmp, Vfcmp], &[OPERAND, OneOf(&[Any, Loaded, ZERO])]);
const TEST: Tree = OneOf(&[
    COMPARISON,
    COMPARISON,
    COMMON_BITS,
    Op(&[And, Or], &[COMPARISON, COMPARISON]),
    Op(OVERFLOWS, &[OPERAND, OneOf(&[Any, Loaded, Constant])]),
    Op(&[AnyTrue, AllTrue], &[OneOf(&[Any, Loaded, LANE_TEST])]),
]);
const WIDENED: Tree = Op(WIDEN, &[OPERAND]);
const SPLAT: Tree = Op(&[Splat], &[OneOf(&[Any, Loaded, SMALL, Op(&[Extract], &[])])]);

/// Every tree. `tests/coverage` shows whether lowering has a pattern that these miss.
pub(super) const TREES: &[Tree] = &[
    // Conditions.
    TEST,
    TEST,
    COMPARISON,
    Op(&[Icmp], &[COMMON_BITS, ZERO]),
    Op(&[Icmp], &[OneOf(&[TEST, Op(ALU, &[OPERAND])]), ZERO]),
    Op(&[And, Or], &[OneOf(&[COMPARISON, Op(&[Icmp], &[Any, SMALL])]), Op(&[Icmp], &[Any, SMALL])]),
    Op(&[Select], &[TEST, OneOf(&[Any, SMALL]), OneOf(&[Any, SMALL])]),
    Op(&[Select], &[Op(&[Icmp, Fcmp], &[X, Y]), OneOf(&[X, Y]), OneOf(&[X, Y])]),
    Op(SUM, &[OneOf(&[Any, ZERO]), COMPARISON]),
    // Arithmetic.
    Op(ALU, &[OPERAND, OneOf(&[Loaded, RUN, RUN])]),
    Op(ALU, &[RUN, OneOf(&[Any, Constant])]),
    Op(SUM, &[Any, OneOf(&[SCALED, FIELD, Op(&[Iadd], &[Any, Constant])])]),
    Op(&[Iadd], &[OneOf(&[SCALED, Op(&[Iadd], &[OPERAND, OneOf(&[Any, SCALED])])]), Constant]),
    Op(SUM, &[OneOf(&[Any, SCALED_FIELD]), OneOf(&[Any, SCALED_FIELD])]),
    Op(SUM, &[OneOf(&[Any, ZERO]), PRODUCT]),
    PRODUCT,
    Op(&[Imul], &[OPERAND, OneOf(&[Among(&[3, 5, 9, 17, -3, -7]), Constant])]),
    Op(LOGIC, &[OPERAND, OneOf(&[NOT, Op(&[Xor], &[SHIFTED, Among(&[-1])])])]),
    Op(LOGIC, &[Any, Op(SHIFT, &[Any, OneOf(&[Any, COUNT])])]),
    Op(&[Xor], &[Op(LOGIC, &[]), Among(&[-1])]),
    Op(&[Clz, Ctz, Popcnt, Bswap], &[OneOf(&[Loaded, NOT, EXTENDED])]),
    // Shifts, masks and changes of width.
    Op(SHIFT, &[RUN, COUNT]),
    Op(SHIFT, &[OPERAND, VARIABLE_COUNT]),
    Op(&[Fshl, Fshr], &[Any, Any, OneOf(&[COUNT, VARIABLE_COUNT])]),
    Op(&[And], &[RUN, Mask]),
    Op(EXTEND, &[OneOf(&[Loaded, RUN, COMPARISON, Op(&[Iadd], &[Any, SCALED])])]),
    Op(&[Trunc, High], &[OneOf(&[RUN, PRODUCT])]),
    Op(&[Trunc], &[Op(SUM, &[Any, OneOf(&[Any, Constant])])]),
    Op(&[Bitcast, Sitof, Uitof, Fconvert], &[OneOf(&[Loaded, EXTENDED, Op(&[Bitcast], &[])])]),
    // Floats and vectors.
    Op(&[Fadd, Fsub, Fmul, Fdiv, Fsqrt, Fmin, Fcopysign], &[OPERAND, Loaded]),
    Op(VECTOR_SUM, &[OneOf(&[Any, WIDENED]), WIDENED]),
    Op(VECTOR_SUM, &[Any, OneOf(&[Op(&[Vimul], &[]), Op(&[Vimul], &[WIDENED, WIDENED])])]),
    Op(&[Viadd], &[Any, Op(&[VsaddPairs, VuaddPairs, Vsshr, Vushr], &[Any, COUNT])]),
    Op(&[Vimul], &[WIDENED, WIDENED]),
    Op(&[Viadd, Visub, Vimul, Vand, Vsmin, Vumax, Vicmp, Vfadd, Vfmul, Vfcmp], &[OPERAND, SPLAT]),
    Op(&[Vand, Vor, Vxor], &[OPERAND, Op(&[Vnot], &[])]),
    Op(&[Bitselect, Bitmask], &[OneOf(&[LANE_TEST, Op(&[Vnot], &[])])]),
    OneOf(&[SPLAT, WIDENED]),
    Op(&[Extract, Extract, ExtractSigned], &[OPERAND]),
    Op(&[Shuffle], &[OneOf(&[X, ZERO, Loaded]), OneOf(&[X, Y, ZERO, Loaded]), Lanes]),
    Op(&[Insert], &[OneOf(&[Any, ZERO]), OneOf(&[Loaded, Op(&[Extract, Trunc], &[])])]),
];
