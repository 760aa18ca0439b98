; passes: Simplify | Dce

fast function @canonical(%x: i32, %y: i64) -> (i32, i32, i64) {
    %a = iadd 5, %x
    %b = isub %a, 7
    %c = imul %b, 8
    %less = icmp slt 3, %x
    %not = xor %less, 1
    %count = and %y, 63
    %low = trunc.i32 %count
    %shifted = shl %y, %low
    ret %c, %not, %shifted
}

function @tests(%x: i32, %y: i32) -> i32 {
    %is_zero = icmp eq %x, 0
    %pick = select %is_zero, %x, %y
    %is_set = icmp ne %y, 0
    trap_if %is_set, 1
    trap_if 0, 2
    branch %is_zero, done(1), done(%pick)
done(%result: i32):
    ret %result
}

; Three extensions stay: one is free on this machine, one load has another use, and one is volatile.
fast function @accesses(%p: ptr, %x: i64) -> (i64, i64, i32, i64, i32, i64) {
    %byte = load.i8 %p
    %low = trunc.i32 %x
    %masked = and %low, 0xffff
    store %p+8, %masked, bytes 2
    %signed = sext.i64 %byte
    %word = load.i32 %p+4
    %unsigned = uext.i64 %word
    %half = load.i32 %p+16, bytes 2
    %cut = trunc.i16 %half
    %again = sext.i32 %cut
    %shared = load.i32 %p+20
    %wide = sext.i64 %shared
    %device = load.i8 %p+24, volatile
    %seen = uext.i64 %device
    ret %signed, %unsigned, %again, %wide, %shared, %seen
}

; The second is no reversal: its middle bytes stay in place.
fast function @byte_swap(%x: i32) -> (i32, i32) {
    %a = shl %x, 24
    %b0 = and %x, 0xff00
    %b = shl %b0, 8
    %c0 = ushr %x, 8
    %c = and %c0, 0xff00
    %d = ushr %x, 24
    %ab = or %a, %b
    %cd = or %c, %d
    %reversed = or %ab, %cd
    %middle = and %x, 0xffff00
    %upper = or %a, %middle
    %other = or %upper, %d
    ret %reversed, %other
}

fast function @inverses(%x: f32, %y: i32, %z: i32) -> (f32, i32, i32, i32) {
    %bits = bitcast.i32 %x
    %back = bitcast.f32 %bits
    %negative = fneg %back
    %positive = fneg %negative
    %pair = concat %y, %z
    %high = high.i32 %pair
    %low = trunc.i32 %pair
    %traps = udiv 1:i32, 0, trap 1
    ret %positive, %high, %low, %traps
}
; expected
version 1

export fast function @canonical(%0: i32, %1: i64) -> (i32, i32, i64) {
    %2 = iadd.i32 %0, -2
    %3 = shl.i32 %2, 3
    %4 = icmp sle %0, 3
    %5 = trunc.i32 %1
    %6 = shl.i64 %1, %5
    ret %3, %4, %6
}

export function @tests(%0: i32, %1: i32) -> i32 {
    %2 = select.i32 %0, %1, %0
    trap_if %1, 1
    branch %0, b1(%2), b1(1)
b1(%3: i32):
    ret %3
}

export fast function @accesses(%0: i64, %1: i64) -> (i64, i64, i32, i64, i32, i64) {
    %2 = load_signed.i64 %0, bytes 1
    store %0+8, %1, bytes 2
    %3 = load.i32 %0+4
    %4 = uext.i64 %3
    %5 = load_signed.i32 %0+16, bytes 2
    %6 = load.i32 %0+20
    %7 = sext.i64 %6
    %8 = load.i8 %0+24, volatile
    %9 = uext.i64 %8
    ret %2, %4, %5, %7, %6, %9
}

export fast function @byte_swap(%0: i32) -> (i32, i32) {
    %1 = shl.i32 %0, 24
    %2 = ushr.i32 %0, 24
    %3 = bswap.i32 %0
    %4 = and.i32 %0, 16776960
    %5 = or.i32 %1, %4
    %6 = or.i32 %5, %2
    ret %3, %6
}

export fast function @inverses(%0: f32, %1: i32, %2: i32) -> (f32, i32, i32, i32) {
    %3 = udiv.i32 1, 0, trap 1
    ret %0, %2, %1, %3
}
