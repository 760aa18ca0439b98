; An i32 is kept sign-extended, and an extension that is known to hold costs nothing.
; targets: riscv64

; run: signed(-1, -1) == -2
; function: signed
; check: addw a0,a0,a1
; count: 2
function @signed(%x: i32 sext, %y: i32 sext) -> i64 {
    %sum = iadd %x, %y
    %wide = sext.i64 %sum
    ret %wide
}

; run: masked(-1) == 2047
; function: masked
; count: 2
function @masked(%x: i32 sext) -> i64 {
    %small = and %x, 2047
    %wide = uext.i64 %small
    ret %wide
}

; function: loaded
; check: lwu a0,0(a0)
; count: 2
function @loaded(%at: ptr) -> i64 {
    %word = load.i32 %at
    %wide = uext.i64 %word
    ret %wide
}

; run: upper(0x8000000000000000) == -2147483648
; function: upper
; check: sra{{i?}} a0,a0,0x20
; count: 2
function @upper(%x: i64) -> i32 {
    %moved = ushr %x, 32
    %word = trunc.i32 %moved
    ret %word
}

; targets: riscv64+zba
; run: indexed(1, -1) == 0x7fffffff9
; function: indexed
; check: sh3add.uw a0,a1,a0
; count: 2
function @indexed(%base: i64, %index: i32 sext) -> i64 {
    %wide = uext.i64 %index
    %scaled = shl %wide, 3
    %sum = iadd %base, %scaled
    ret %sum
}

; targets: riscv64+zbb riscv32+zbb
; run: least(-1, 2) == 2
; function: least
; check: minu
; count: 2
function @least(%x: i32 sext, %y: i32 sext) -> i32 {
    %is_less = icmp ult %x, %y
    %least = select %is_less, %x, %y
    ret %least
}
