; passes: Gvn

function @work()

; The product and the division are shared. The sum is not kept across the call, nor the comparison
; across blocks, and a plain load may have changed.
fast function @share(%x: i32, %y: i32, %p: ptr) -> (i32, i32, i32, i32, i32, i32) {
    %product = imul %x, %y
    %quotient = udiv %x, %y, trap 1
    %sum = iadd %x, %y
    %fixed = load.i32 %p, readonly
    %plain = load.i32 %p+4
    %less = icmp slt %x, %y
    branch %less, next, other
other:
    %only_here = xor %x, %y
    ret %product, %quotient, %sum, %only_here, %fixed, %plain
next:
    %less2 = icmp slt %x, %y
    trap_if %less2, 2
    call @work()
    %product2 = imul %x, %y
    %quotient2 = udiv %x, %y, trap 1
    %sum2 = iadd %x, %y
    %not_dominated = xor %x, %y
    %fixed2 = load.i32 %p, readonly
    %plain2 = load.i32 %p+4
    ret %product2, %quotient2, %sum2, %not_dominated, %fixed2, %plain2
}

; What stands for two operations promises only what both did.
fast function @flags(%x: i32, %y: i32) -> (i32, i32, i32, i32) {
    %both = imul %x, %y, nsw, nuw
    %signed = imul %x, %y, nsw
    %first = isub %x, %y, nuw
    %plain = isub %x, %y
    ret %both, %signed, %first, %plain
}
; expected
version 1

import function @work()

export fast function @share(%0: i32, %1: i32, %2: i64) -> (i32, i32, i32, i32, i32, i32) {
    %3 = imul.i32 %0, %1
    %4 = udiv.i32 %0, %1, trap 1
    %5 = iadd.i32 %0, %1
    %6 = load.i32 %2, readonly
    %7 = load.i32 %2+4
    %8 = icmp slt %0, %1
    branch %8, b2, b1
b1:
    %9 = xor.i32 %0, %1
    ret %3, %4, %5, %9, %6, %7
b2:
    %10 = icmp slt %0, %1
    trap_if %10, 2
    call @work()
    %11 = iadd.i32 %0, %1
    %12 = xor.i32 %0, %1
    %13 = load.i32 %2+4
    ret %3, %4, %11, %12, %6, %13
}

export fast function @flags(%0: i32, %1: i32) -> (i32, i32, i32, i32) {
    %2 = imul.i32 %0, %1, nsw
    %3 = isub.i32 %0, %1
    ret %2, %2, %3, %3
}
