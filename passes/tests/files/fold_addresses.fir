; passes: FoldAddresses

function @wide(%p: ptr, %i: i64) {
    %next = iadd %i, 1
    %scaled = shl %next, 3
    %address = iadd %scaled, %p
    %x = load.i64 %address+4
    %far = iadd %p, 0x7fffffff
    store %far+1, %x
    ret
}

; Adding 100 to any 32-bit number may wrap.
function @may_wrap(%p: ptr, %i: i32) -> i32 {
    %sum = iadd %i, 100
    %index = uext.i64 %sum
    %address = iadd %p, %index
    %x = load.i32 %address, trap 1
    ret %x
}

function @cannot_wrap(%p: ptr, %i: i32) -> i32 {
    %byte = and %i, 255
    %scaled = shl %byte, 2
    %sum = iadd %scaled, 100
    %index = uext.i64 %sum
    %address = iadd %p, %index
    %x = load.i32 %address, trap 1
    ret %x
}
; expected
wide:
    load v7: at param v0 + (param v1 << 3) + 12
may_wrap:
    load v6: at param v0 + (narrow iadd v3 << 0) + 0
cannot_wrap:
    load v10: at param v0 + (narrow and v3 << 2) + 100
