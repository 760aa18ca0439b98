; An emulator hides a missing barrier, so the sequences are pinned.
; targets: armv7
; function: load
; check: ldr r0, [r0]
; check-next: dmb ish
; count: 1 dmb
function @load(%at: ptr) -> i32 {
    %value = load.i32 %at, atomic
    ret %value
}

; function: store
; check: dmb ish
; check-next: strh r1, [r0]
; check-next: dmb ish
function @store(%at: ptr, %value: i32) {
    store %at, %value, bytes 2, atomic
    ret
}

; function: load_pair
; check: ldrexd r0
; check-next: dmb ish
; check-not: strex
function @load_pair(%at: ptr) -> i64 {
    %value = load.i64 %at, atomic
    ret %value
}

; function: store_pair
; check: dmb ish
; check: ldrexd r0
; check-next: strexd ip, r2
; check-next: cmp ip, #0
; check-next: bne
; check-next: dmb ish
function @store_pair(%at: ptr, %value: i64) {
    store %at, %value, atomic
    ret
}

; function: add
; check: dmb ish
; check: ldrexd r0
; check-next: adds r2, r0
; check-next: adc r3, r1
; check-next: strexd ip, r2
; check-next: cmp ip, #0
; check-next: bne
; check-next: dmb ish
function @add(%at: ptr, %value: i64) -> i64 {
    %old = atomic_add %at, %value
    ret %old
}

; function: exchange
; check: uxtb
; check: dmb ish
; check-next: ldrexb
; check-next: cmp
; check-next: bne
; check-next: strexb ip
; check-next: cmp ip, #0
; check-next: bne
; check-next: dmb ish
function @exchange(%at: ptr, %expected: i32, %new: i32) -> i32 {
    %old = atomic_cas %at, %expected, %new, bytes 1
    ret %old
}

; function: fence
; check: dmb ish
; count: 2
function @fence() {
    fence
    ret
}
