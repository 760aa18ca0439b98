; Arguments as LLVM's `byval`. On AArch64 C has none.
; targets: x86_64 i686 armv7 riscv64 riscv32
function @c_adds(i32, opaque 67 align 1, opaque 72 align 4, i32) -> i32
function @c_subtracts(opaque 72 align 4, opaque 72 align 4) -> i32

function @ir_adds(%first: i32, %bytes: opaque 67 align 1, %words: opaque 72 align 4, %last: i32) -> i32 {
    %a = load.i32 %bytes, bytes 1
    %b = load.i32 %bytes+66, bytes 1
    %c = load.i32 %words
    %d = load.i32 %words+68
    %ends = iadd %first, %last
    %ab = iadd %a, %b
    %cd = iadd %c, %d
    %middle = iadd %ab, %cd
    %sum = iadd %ends, %middle
    ret %sum
}

function @ir_calls_c(%bytes: ptr, %words: ptr) -> i32 {
    %sum = call @c_adds(1, %bytes, %words, 32)
    ret %sum
}

function @ir_swaps(%x: opaque 72 align 4, %y: opaque 72 align 4) -> i32 {
    tail_call @c_subtracts(%y, %x)
}
