; Address modes, frames and symbols.
; targets: aarch64

; function: modes
; check: ldr {{x\d+}}, [x0, x1, lsl #3]
; check: ldursh {{x\d+}}, [x0, #-2]
; check: add x16, x0, #0x12, lsl #12
; check-next: str {{x\d+}}, [x16, #832]
; check-next: str {{x\d+}}, [x16, #848]
; count: 1 add
fast function @modes(%base: ptr, %index: i32) {
    %wide = uext.i64 %index
    %scaled = shl %wide, 3
    %at = iadd %base, %scaled
    %x = load.i64 %at
    %y = load_signed.i64 %base-2, bytes 2
    store %base+0x12340, %x
    store %base+0x12350, %y
    ret
}

; A store that faults must write nothing, so a load of the same bytes goes first.
; function: torn
; check: ldr q{{\d+}}, [x0]
; check-next: str q0, [x0]
; check-next: str q0, [x0, #16]
fast function @torn(%to: ptr, %x: v128) {
    store %to, %x, align 1, trap 1
    store %to+16, %x, align 16, trap 1
    ret
}

; function: updated
; count: 1 ldr
fast function @updated(%at: ptr, %x: v128) {
    %old = load.v128 %at, align 1, trap 1
    %new = vxor %old, %x
    store %at, %new, align 1, trap 1
    ret
}

function @other(ptr)

; function: small_frame
; check: str x30, [sp, #-48]!
; check: ldr x30, [sp], #48
; count: 0 {{(add|sub)\s+sp}}
function @small_frame() {
    $buffer = slot 32, align 8
    %buffer = slot_addr $buffer
    call @other(%buffer)
    ret
}

; A callee keeps only half of a vector register, which is enough for a float.
; function: halves
; check-not: {{q(8|9|1[0-5])\b}}
; check: str q0, [sp
; check: bl
; check: ldr q0, [sp
; function: halves
; check: fmov d{{(8|9|1[0-5])}}, d1
fast function @halves(%x: v128, %y: f64) -> (v128, f64) {
    jump loop(%y)
loop(%left: f64):
    call @other(0)
    %less = fsub %left, %y
    %more = fcmp gt %less, %y
    branch %more, loop(%less), done
done:
    ret %x, %less
}

; function: large_frame
; check: sub x16, sp
; check-next: sub sp, sp, #0x1, lsl #12
; check-next: ldr xzr, [sp]
; check-next: cmp sp, x16
function @large_frame() {
    $buffer = slot 100000, align 8
    %buffer = slot_addr $buffer
    call @other(%buffer)
    ret
}

initial_exec thread_local data @counter align 8 = [zeros 8]

; function: own_counter
; check: adrp x0
; check: ldr x0, [x0]
; check: mrs x16, tpidr_el0
; check-next: add x0, x0, x16
function @own_counter() -> ptr {
    %at = symbol_addr @counter
    ret %at
}

; A pair of loads into one register is undefined, also under two of its names.
; function: one_register_twice
; count: 0 ldp d0, d0
function @fill(ptr)
function @one_register_twice() -> v128 {
    $room = slot 32
    %room = slot_addr $room
    call @fill(%room)
    %unused = load.f64 %room, volatile
    %half = load.v128 %room+8, bytes 8
    ret %half
}
