; An emulator hides a missing fence, so the sequences are pinned.
; targets: riscv64 riscv32

; function: load
; check: fence rw,rw
; check-next: lw a0,0(a0)
; check-next: fence r,rw
function @load(%at: ptr) -> i32 {
    %value = load.i32 %at, atomic
    ret %value
}

; function: store
; check: fence rw,w
; check-next: sh a1,0(a0)
; check-next: fence rw,rw
function @store(%at: ptr, %value: i32 sext) {
    store %at, %value, bytes 2, atomic
    ret
}

; function: fence
; check: fence rw,rw
; count: 2
function @fence() {
    fence
    ret
}

; function: add
; check: amoadd.w.aqrl a0,a1,(a0)
; count: 2
function @add(%at: ptr, %value: i32 sext) -> i32 {
    %old = atomic_add %at, %value
    ret %old
}

; function: exchange
; check: lr.w.aqrl
; check-next: bne
; check-next: sc.w.rl t0,a2
; check-next: bnez t0
function @exchange(%at: ptr, %expected: i32 sext, %new: i32 sext) -> i32 {
    %old = atomic_cas %at, %expected, %new
    ret %old
}

; Only simple arithmetic may stand between the load and the store, or the loop may never end.
; function: add_byte
; check: lr.w.aqrl
; check-next: add t0
; check-next: xor t0
; check-next: and t0
; check-next: xor t0
; check-next: sc.w.rl t0,t0
; check-next: bnez t0
function @add_byte(%at: ptr, %value: i32 sext) -> i32 {
    %old = atomic_add %at, %value, bytes 1
    ret %old
}

; function: swap_long
; targets: riscv64
; check: amoswap.d.aqrl
; targets: riscv32
; check: li a3,5
; check: jalr
function @swap_long(%at: ptr, %value: i64) -> i64 {
    %old = atomic_swap %at, %value
    ret %old
}
