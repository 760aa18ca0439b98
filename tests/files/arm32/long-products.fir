; A product of two words is added to a pair as it is made, also when its factors are halves of that
; pair, and when the pair lives on.
; targets: armv7
; run: unsigned(1, -1, -1) == 0xfffffffe00000002
; run: signed(0x100000000, -2, 3) == 0xfffffffa
; run: own_halves(0x300000005) == 0x11
; check: umlal
; check: smlal
function @unsigned(%sum: i64, %x: i32, %y: i32) -> i64 {
    %a = uext.i64 %x
    %b = uext.i64 %y
    %product = imul %a, %b
    %total = iadd %sum, %product
    ret %total
}

function @signed(%sum: i64, %x: i32, %y: i32) -> i64 {
    %a = sext.i64 %x
    %b = sext.i64 %y
    %product = imul %a, %b
    %total = iadd %product, %sum
    ret %total
}

function @own_halves(%sum: i64) -> i64 {
    %a = and %sum, 0xffffffff
    %b = ushr %sum, 32
    %product = imul %a, %b
    %total = iadd %product, %sum
    %changed = xor %total, %sum
    ret %changed
}
