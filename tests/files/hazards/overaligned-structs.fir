; A struct has its own alignment wherever the stack stands, also where the stack has less.
; run: plain() == 0, 7
; run: padded() == 0, 7
function @echo(%first: i32, %s: struct 32 align 16 [0: i32], %low: ptr) -> struct 32 align 16 [0: i32] {
    %bits = and %s, 15
    store %low, %bits
    ret %s
}

fast function @pass() -> (ptr, i32) {
    $s = slot 48, align 16
    %s = slot_addr $s
    store.i32 %s, 7
    %low = iadd %s, 32
    %result = call @echo(1, %s, %low)
    %theirs = load.ptr %low
    %ours = and %result, 15
    %both = or %theirs, %ours
    %field = load.i32 %result
    ret %both, %field
}

; The two calls find the stack 8 bytes apart, or as near to that as it allows.
fast function @padded() -> (ptr, i32) {
    $pad = slot 8, align 8
    %pad = slot_addr $pad
    store.i32 %pad, 0, volatile
    %bits, %field = call @pass()
    ret %bits, %field
}

fast function @plain() -> (ptr, i32) {
    %bits, %field = call @pass()
    ret %bits, %field
}
