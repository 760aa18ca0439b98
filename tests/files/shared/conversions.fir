; Conversions at the edge of changing no bit. Each result is used whole, so a wrong upper half shows.
; run: upper(0x8000000100000000, 0) == 0x80000001
; run: upper_signed(0x8000000100000000) == 0xffffffff80000001
; run: one_more_bit(0x8000000080000000) == 1
; run: byte(0x180) == 0xffffffffffffff80
; run: small_byte(0x1ff) == 0x7f

function @upper(%x: i64, %y: i32) -> i64 {
    %upper = ushr %x, 32
    %word = trunc.i32 %upper
    %mixed = xor %word, %y
    %wide = uext.i64 %mixed
    ret %wide
}

function @upper_signed(%x: i64) -> i64 {
    %upper = ushr %x, 32
    %word = trunc.i32 %upper
    %wide = sext.i64 %word
    ret %wide
}

function @one_more_bit(%x: i64) -> i64 {
    %upper = ushr %x, 31
    %word = trunc.i32 %upper
    %wide = uext.i64 %word
    ret %wide
}

function @byte(%x: i32) -> i64 {
    %low = and %x, 255
    %byte = trunc.i8 %low
    %wide = sext.i64 %byte
    ret %wide
}

function @small_byte(%x: i32) -> i64 {
    %low = and %x, 127
    %byte = trunc.i8 %low
    %wide = sext.i64 %byte
    ret %wide
}

; A conversion that changes no bit takes no instruction.
; function: upper_half
; pipeline: select: [ShareCopies]
; targets: x86_64
; count: 0 mov {{e..,e..}}
; pipeline: select: []
; check: mov {{e..,e..}}
fast function @upper_half(%x: i64, %at: ptr) {
    %upper = ushr %x, 32
    %word = trunc.i32 %upper
    store %at, %word, volatile
    store %at, %word, volatile
    ret
}
