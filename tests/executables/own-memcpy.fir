; The C library's `memmove` may go on to `memcpy`, as glibc's does on ARM32.
local data @bytes = [7:i8, zeros 1999]

weak function @memcpy(%to: ptr, %from: ptr, %count: ptr) -> ptr {
    mem_copy %to, %from, %count
    ret %to
}

function @main() -> i32 {
    %from = symbol_addr @bytes
    %to = iadd %from, 1000
    %same = call @memcpy(%to, %from, 500)
    %words = load.i32 %same
    %bad = icmp ne %words, 7
    ret %bad
}
