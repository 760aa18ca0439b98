; passes: Inline | RemoveUnused | SimplifyCfg

fast function @far(i32) -> (i32, i32)

; Its load is read-only no longer in a caller, and its tail call becomes a call.
local fast function @leaf(%p: ptr, %x: i32) -> (i32, i32) {
    %y = load.i32 %p, readonly
    branch %x, near, away
near:
    ret %x, %y
away:
    tail_call @far(%y)
}

local fast function @middle(%n: ptr) -> i32 {
    $cell = slot 4, align 4
    %cell = slot_addr $cell
    %room = stack_alloc %n
    store.i32 %room, 1
    %a, %b = call @leaf(%room, 2)
    store %cell, %a
    ret %b
}

weak function @replaceable() {
    ret
}

fast function @recursive(%x: i32) {
    tail_call @recursive(%x)
}

function @main() -> i32 {
    %x = call @middle(16)
    call @replaceable()
    call @recursive(%x)
    ret %x
}
; expected
version 1

import fast function @far(i32) -> (i32, i32)
local fast function @leaf(i64, i32) -> (i32, i32)
local fast function @middle(i64) -> i32

weak function @replaceable() {
    ret
}

export fast function @recursive(%0: i32) {
    tail_call @recursive(%0)
}

export function @main() -> i32 {
    $0 = slot 4, align 4
    %0 = stack_save
    %1 = slot_addr $0
    %2 = stack_alloc 16
    store %2, 1:i32
    %3 = load.i32 %2
    store %1, 2:i32
    stack_restore %0
    call @replaceable()
    call @recursive(%3)
    ret %3
}
