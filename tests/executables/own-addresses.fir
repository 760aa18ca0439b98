; The return address, after a call and in a frame that has grown; and the frame's.
function @abs(i32) -> i32

stack_protector function @ir_returns_to(%count: i32, ...) -> ptr {
    $list = slot 32
    %list = slot_addr $list
    va_start %list
    call @abs(%count)
    %caller = return_address
    ret %caller
}

function @ir_frame() -> ptr {
    %frame = frame_address
    ret %frame
}
