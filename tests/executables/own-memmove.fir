; A runtime's own `memmove` and `memset`, written with the operations that would call them.

function @memmove(%to: ptr, %from: ptr, %count: ptr) -> ptr {
    call @copy(%to, %from, %count)
    ret %to
}

local function @copy(%to: ptr, %from: ptr, %count: ptr) {
    mem_copy %to, %from, %count
    ret
}

function @memset(%to: ptr, %byte: i32, %count: ptr) -> ptr {
    mem_fill %to, %byte, %count
    ret %to
}
