; Cortex-A53 erratum 835769: no 64-bit multiply-accumulate directly follows a load or a store.
; targets: aarch64

; function: after_load
; check: ldr
; check-next: nop
; check-next: madd x
function @after_load(%p: ptr, %x: i64, %y: i64) -> i64 {
    %loaded = load.i64 %p
    %product = imul %x, %y
    %sum = iadd %product, %loaded
    ret %sum
}

; function: after_constant
; check: ldr
; check-next: nop
; check-next: madd x
function @after_constant(%x: i64, %y: i64) -> i64 {
    %product = imul %x, 0x1234_5678_9abc_def1
    %sum = iadd %product, %y
    ret %sum
}

; function: narrow
; check-not: nop
; check: madd w
function @narrow(%p: ptr, %x: i32, %y: i32) -> i32 {
    %loaded = load.i32 %p
    %product = imul %x, %y
    %sum = iadd %product, %loaded
    ret %sum
}
