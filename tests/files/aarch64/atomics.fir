; AAPCS64's mapping of sequentially consistent accesses. An emulator would hide a missing barrier.
; targets: aarch64
; pipeline: O0 O2

; function: publish
; check: stlr x1, [x0]
; check-next: dmb ish
; check-next: add x16, x0, #0x8
; check-next: ldarh w0, [x16]
; check-next: ret
function @publish(%at: ptr, %x: i64) -> i32 {
    store %at, %x, atomic
    fence
    %flag = load.i32 %at+8, bytes 2, atomic
    ret %flag
}

; function: dead_load
; check: ldar
function @dead_load(%at: ptr) {
    %unused = load.i64 %at, atomic
    ret
}

; function: count
; check: ldaxr {{x\d+}}, [{{x\d+}}]
; check-next: add
; check-next: stlxr w17
; check-next: cbnz w17
; count: 0 dmb
function @count(%at: ptr, %x: i64) -> i64 {
    %old = atomic_add %at, %x
    ret %old
}

; function: exchange
; check: ldaxrb
; check-next: cmp {{w\d+, w\d+}}, uxtb
; check-next: b.ne
; check-next: stlxrb w17
; check-next: cbnz w17
fast function @exchange(%at: ptr, %expected: i32, %new: i32) -> i32 {
    %old = atomic_cas %at, %expected, %new, bytes 1
    ret %old
}
