; What the instruction set does in one step is done in one.
; targets: armv7
; function: shifted
; check: rsb r0, r1, r0, lsl #3
; count: 2
function @shifted(%x: i32, %y: i32) -> i32 {
    %scaled = shl %x, 3
    %difference = isub %scaled, %y
    ret %difference
}

; function: conditional
; check: cmp r1, r2
; check-next: addlt r0, r0, #1
; count: 3
function @conditional(%count: i32, %x: i32, %y: i32) -> i32 {
    %is_less = icmp slt %x, %y
    %more = iadd %count, %is_less
    ret %more
}

; function: field
; check: ubfx r0, r0, #5, #11
; count: 2
function @field(%x: i32) -> i32 {
    %moved = ushr %x, 5
    %field = and %moved, 0x7ff
    ret %field
}

; function: long_product
; count: 1 mul
; check: smull
function @long_product(%x: i32, %y: i32) -> i64 {
    %wide_x = sext.i64 %x
    %wide_y = sext.i64 %y
    %product = imul %wide_x, %wide_y
    ret %product
}

; A pair starts at an even register.
; function: even_pair
; check: adds r0, r2, #1
; check-next: adc r1, r3, #0
; count: 3
function @even_pair(%unused: i32, %x: i64) -> i64 {
    %next = iadd %x, 1
    ret %next
}

; The second f32 fills the gap before the f64.
; function: back_filled
; check: vsub.f32 s0, s0, s1
; count: 2
function @back_filled(%x: f32, %unused: f64, %y: f32) -> f32 {
    %difference = fsub %x, %y
    ret %difference
}

; NEON would flush the denormals.
; run: lanes(i32x4(1, 2, 3, 4)) == i32x4(2, 4, 6, 8)
; function: lanes
; count: 4 vadd.f32 s
function @lanes(%x: v128) -> v128 {
    %twice = vfadd.f32x4 %x, %x
    ret %twice
}

; function: divide
; check: vdiv.f64
; targets: armv7+idiv
; check: sdiv r0, r0, r1
; count: 2
function @divide(%x: i32, %y: i32) -> i32 {
    %quotient = sdiv %x, %y
    ret %quotient
}

; Both halves share the comparison.
; targets: armv7
; function: wide_choice
; count: 1 cmp
function @wide_choice(%x: i64, %at: ptr, %flag: i32) -> i64 {
    %y = load.i64 %at, volatile
    %chosen = select %flag, %y, %x
    ret %chosen
}
