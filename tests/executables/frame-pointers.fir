; Frames of every shape note where they return to, and C finds the same by their frame pointers.
function @walk(ptr, ptr, i32) -> i32
local data @returns align 8 = [zeros 40]

frame_pointer function @outermost(%x: f64) -> i32 {
    %returns = symbol_addr @returns
    %caller = return_address
    store %returns+32, %caller
    %result = call @dynamic(5000)
    %kept = ftosi.i32 %x
    %sum = iadd %result, %kept
    ret %sum
}

local never_inline frame_pointer function @dynamic(%bytes: ptr) -> i32 {
    $large = slot 70000
    %returns = symbol_addr @returns
    %caller = return_address
    store %returns+24, %caller
    %large = slot_addr $large
    store.i32 %large+8, 3, volatile
    %room = stack_alloc %bytes
    mem_fill %room, 0xff, %bytes
    %result = call @variadic(1, 3:i32)
    %three = load.i32 %large+8, volatile
    %zero = isub %three, 3
    %sum = or %result, %zero
    ret %sum
}

local frame_pointer function @variadic(%count: i32, ...) -> i32 {
    $list = slot 32, align 8
    %returns = symbol_addr @returns
    %caller = return_address
    store %returns+16, %caller
    %list = slot_addr $list
    va_start %list
    %result = call @growing()
    %three = va_arg.i32 %list
    %zero = isub %three, 3
    %sum = or %result, %zero
    ret %sum
}

local never_inline frame_pointer fast function @growing() -> i32 {
    tail_call @wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
}

local never_inline frame_pointer fast function @wide(
    i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64
) -> i32 {
    %returns = symbol_addr @returns
    %caller = return_address
    store %returns+8, %caller
    %result = call @innermost()
    ret %result
}

; Asking for the frame's address is enough.
local never_inline function @innermost() -> i32 {
    %returns = symbol_addr @returns
    %caller = return_address
    store %returns, %caller
    %frame = frame_address
    %result = call @walk(%frame, %returns, 5)
    ret %result
}
