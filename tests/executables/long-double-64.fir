; What only x86-64 has: pairs of long doubles, arguments beyond the stack's alignment, and the result
; pointer in rax.
; targets: x86_64
function @c_pairs(opaque 16 align 16) -> x87 2
function @c_is_aligned(opaque 16 align 16, ...) -> i32

function @ir_pairs(%unused: i32, %x: opaque 16 align 16, %y: opaque 16 align 16) -> x87 2 {
    $pair = slot 32
    %pair = slot_addr $pair
    %second = iadd %pair, 16
    mem_copy %pair, %x, 10
    mem_copy %second, %y, 10
    ret %pair
}

; Unused results must leave the x87 stack, which holds eight numbers.
function @ir_calls_c(%x: opaque 16 align 16) -> x87 1 {
    jump again(9)
again(%left: i32):
    call @c_pairs(%x)
    %fewer = isub %left, 1
    branch %fewer, again(%fewer), done
done:
    %pair = call @c_pairs(%x)
    %second = iadd %pair, 16
    x87 sub %x, %pair, %second
    ret %x
}

function @ir_is_aligned(%before: opaque 16 align 16, %wide: opaque 64 align 64) -> i32 {
    %low = and %wide, 63
    %last = load.i64 %wide+56
    %sum = iadd %low, %last
    %is_right = icmp eq %sum, 5
    ret %is_right
}

frame_pointer function @ir_aligns(%depth: i32) -> i32 {
    $wide = slot 64
    %wide = slot_addr $wide
    store.i64 %wide+56, 5
    %bytes = uext.i64 %depth
    %room = stack_alloc %bytes
    %callee = symbol_addr @c_is_aligned
    %theirs = call_indirect (opaque 16 align 16, ..., opaque 64 align 64) -> i32, %callee(%wide, %wide)
    %ours = call @ir_is_aligned(%wide, %wide)
    %both = and %theirs, %ours
    ret %both
}

function @ir_gives_back(%to: result_pointer) {
    $x = slot 16
    %x = slot_addr $x
    call @c_pairs(%x)
    ret
}
