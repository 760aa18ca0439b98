; Result pointers and large structs, both ways and through a tail call; and a list that C reads.
import data @large
function @memcmp(ptr, ptr, ptr) -> i32
function @c_make(result_pointer, i32, struct 120000 align 4 [], i32)
function @c_adds(i32, ptr) -> i32

function @ir_make(%to: result_pointer, %first: i32, %copy: struct 120000 align 4 [], %last: i32) {
    %large = symbol_addr @large
    %order = call @memcmp(%copy, %large, 120000)
    %is_equal = icmp eq %order, 0
    store %to, %first
    store %to+4, %is_equal
    store %to+68, %last
    ret
}

function @ir_hands_on(%to: result_pointer, %first: i32, %copy: struct 120000 align 4 [], %last: i32) {
    %large = symbol_addr @large
    mem_fill %copy, 0, 120000
    tail_call @c_make(%to, %last, %large, %first)
}

; From an odd address.
function @ir_calls_c() -> i32 {
    $made = slot 72
    $room = slot 120001
    %made = slot_addr $made
    %room = slot_addr $room
    %odd = iadd %room, 1
    %large = symbol_addr @large
    mem_copy %odd, %large, 120000
    call @c_make(%made, 3, %odd, 4)
    %first = load.i32 %made
    %is_equal = load.i32 %made+4
    %last = load.i32 %made+68
    %step = isub %last, %first
    %is_right = icmp eq %step, %is_equal
    ret %is_right
}

function @ir_lists(%count: i32, ...) -> i32 {
    $list = slot 32
    %list = slot_addr $list
    va_start %list
    %sum = call @c_adds(%count, %list)
    ret %sum
}
