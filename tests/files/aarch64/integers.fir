; Operations that become part of another instruction.
; targets: aarch64

; function: operands
; check: add {{x.*}}, sxtw #3
; check-next: eor {{.*}}, ror #57
; check-next: bic
; check-next: and {{.*}}, #0xff00ff00ff00ff00
; check-next: sub {{.*}}, #0x5, lsl #12
; count: 6
; run: operands(0x100, -1, 0x100) == 0x3000
fast function @operands(%x: i64, %index: i32, %y: i64) -> i64 {
    %wide = sext.i64 %index
    %scaled = shl %wide, 3
    %a = iadd %scaled, %x
    %rotated = rotl %y, 7
    %b = xor %rotated, %a
    %inverse = xor %x, -1
    %c = and %inverse, %b
    %d = and %c, 0xff00ff00ff00ff00
    %e = isub %d, 0x5000
    ret %e
}

; function: products
; check: smaddl
; check-next: msub
; check-next: add {{.*}}, lsl #3
; count: 4
; run: products(100, -2, 3) == -83700
fast function @products(%sum: i64, %x: i32, %y: i32) -> i64 {
    %wide_x = sext.i64 %x
    %wide_y = sext.i64 %y
    %product = imul %wide_x, %wide_y
    %a = iadd %product, %sum
    %other = imul %a, %sum
    %b = isub %sum, %other
    %c = imul %b, 9
    ret %c
}

; function: field
; check: ubfx x0, x0, #37, #11
; count: 2
; run: field(0x0123456789abcdef) == 0x22b
fast function @field(%x: i64) -> i32 {
    %high = ushr %x, 32
    %word = trunc.i32 %high
    %moved = ushr %word, 5
    %result = and %moved, 0x7ff
    ret %result
}

; The sign of an `i32` must not reach the upper half of its register.
; function: signed_field
; run: signed_field(-1) == 0xffffffff
fast function @signed_field(%x: i64) -> i64 {
    %high = ushr %x, 24
    %word = trunc.i32 %high
    %signed = sshr %word, 4
    %result = uext.i64 %signed
    ret %result
}

; function: scaled_field
; check: ubfx {{.*}}, #7, #8
; check-next: add {{.*}}, lsl #4
; count: 3
; run: scaled_field(1, 0x12345678) == 0xac1
fast function @scaled_field(%base: i32, %x: i32) -> i32 {
    %moved = ushr %x, 3
    %field = and %moved, 0xff0
    %result = iadd %base, %field
    ret %result
}

; function: both
; check: cmp
; check-next: ccmp
; check-next: csinc {{.*}}xzr
; count: 4
; run: both(1, 2, 7) == 7
; run: both(2, 1, 7) == 1
; run: both(1, 5, 7) == 1
fast function @both(%x: i64, %y: i64, %z: i64) -> i64 {
    %first = icmp slt %x, %y
    %second = icmp ne %y, 5
    %holds = and %first, %second
    %result = select %holds, %z, 1
    ret %result
}

; function: sort
; count: 1 cmp
; count: 2 csel
; run: sort(9, 4) == 4, 9
fast function @sort(%x: i64, %y: i64) -> (i64, i64) {
    %is_less = icmp ult %x, %y
    %least = select %is_less, %x, %y
    %most = select %is_less, %y, %x
    ret %least, %most
}

; The second comparison has the first one's registers, but not its values.
; function: clamp_twice
; count: 2 cmp
; run: clamp_twice(5, 7) == 7
fast function @clamp_twice(%x: i64, %limit: i64) -> i64 {
    %is_less = icmp ult %x, %limit
    %least = select %is_less, %x, %limit
    %more = iadd %least, 3
    %is_still_less = icmp ult %more, %limit
    %result = select %is_still_less, %more, %limit
    ret %result
}

; function: bit
; check: tbnz x0, #40
; run: bit(0x10000000000) traps 1
fast function @bit(%x: i64) {
    %masked = and %x, 0x10000000000
    %is_set = icmp ne %masked, 0
    trap_if %is_set, 1
    ret
}

; function: wide
; check: adds
; check-next: adc
; check: cmp
; check-next: sbcs xzr
; check-next: cset w0, cc
; run: wide(-1, 1) == 1
; run: wide(0xffffffffffffffff, 1) == 0
fast function @wide(%x: i128, %y: i128) -> i32 {
    %sum = iadd %x, %y
    %result = icmp ult %sum, %x
    ret %result
}
