; A declaration with no body and no use does not take the place of the C library's function.
; run: copy(4) == 7
hidden function @memmove(ptr, ptr, ptr) -> ptr
data @words = [7:i32, 0:i32]

function @copy(%bytes: ptr) -> i32 {
    %from = symbol_addr @words
    %to = iadd %from, 4
    mem_copy %to, %from, %bytes
    %copied = load.i32 %to
    ret %copied
}
