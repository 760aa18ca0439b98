; Each case fills a slot of 16 bytes with as many as it is told, and leaves in its own way.
function @fill(ptr, ptr)

data @cases align 8 = [@returning, @large, @dynamic, @direct, @indirect, @inlining, @optimising, zeros 8]

stack_protector function @returning(%bytes: ptr) -> i32 {
    $buffer = slot 16, align 4
    %buffer = slot_addr $buffer
    call @fill(%buffer, %bytes)
    ret 7
}

stack_protector function @large(%bytes: ptr) -> i32 {
    $buffer = slot 0x21000, align 4
    %buffer = slot_addr $buffer
    %end = iadd %buffer, 0x20ff0
    call @fill(%end, %bytes)
    ret 7
}

stack_protector frame_pointer function @dynamic(%bytes: ptr) -> i32 {
    $buffer = slot 16, align 4
    %room = stack_alloc %bytes
    call @fill(%room, %bytes)
    %buffer = slot_addr $buffer
    call @fill(%buffer, %bytes)
    ret 7
}

function @direct(%bytes: ptr) -> i32 {
    %result = call @leaves_directly(%bytes)
    ret %result
}

function @indirect(%bytes: ptr) -> i32 {
    %result = call @leaves_indirectly(%bytes)
    ret %result
}

weak fast function @difference(%x: i32, %y: i32) -> i32 {
    %difference = isub %x, %y
    ret %difference
}

local never_inline stack_protector fast function @leaves_directly(%bytes: ptr) -> i32 {
    $buffer = slot 16, align 4
    %buffer = slot_addr $buffer
    call @fill(%buffer, %bytes)
    tail_call @difference(10, 3)
}

local never_inline stack_protector fast function @leaves_indirectly(%bytes: ptr) -> i32 {
    $buffer = slot 16, align 4
    %buffer = slot_addr $buffer
    call @fill(%buffer, %bytes)
    %difference = symbol_addr @difference
    tail_call_indirect fast (i32, i32) -> i32, %difference(10, 3)
}

local always_inline stack_protector function @inlined(%bytes: ptr) {
    $buffer = slot 16, align 4
    %buffer = slot_addr $buffer
    call @fill(%buffer, %bytes)
    ret
}

function @inlining(%bytes: ptr) -> i32 {
    call @inlined(%bytes)
    ret 7
}

function @optimising(%bytes: ptr) -> i32 {
    %result = call @returning(%bytes)
    ret %result
}
