; Calls C's printf, and defines a function like it. The same text serves every target.
function @printf(ptr, ...) -> i32
function @vprintf(ptr, ptr) -> i32

local readonly data @format align 1 = ["%d %.2f %lld\n\0"]

local function @report(%format: ptr, ...) {
    $list = slot 32, align 8
    %list = slot_addr $list
    va_start %list
    %arguments = va_pass %list
    call @vprintf(%format, %arguments)
    ret
}

function @main() -> i32 {
    %format = symbol_addr @format
    call @printf(%format, 42:i32, 2.5:f64, 1099511627776:i64)
    call @report(%format, -7:i32, 0.125e2:f64, -1099511627776:i64)
    ret 0
}
