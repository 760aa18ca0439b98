; passes: FoldLoads

function @work(i32)

function @in_place(%p: ptr, %x: i32) {
    %old = load.i32 %p, trap 1
    %other = load.i32 %p+4, trap 1
    %new = iadd %old, %other
    store %p, %new, trap 1
    ret
}

function @atomic_with_dead_result(%p: ptr, %x: i32) {
    %old = load.i32 %p, atomic
    %dead = iadd %x, %old
    ret
}

function @vector(%p: ptr, %x: v128) -> v128 {
    %y = load.v128 %p
    %sum = viadd.i32x4 %x, %y
    ret %sum
}

; Past a store, past another trap, with two uses, past an atomic load, and into a call.
function @none(%p: ptr, %x: i32) {
    %a = load.i32 %p
    store %p, %x
    %a2 = iadd %a, %x
    %b = load.i32 %p, trap 1
    trap_if %x, 2
    %b2 = iadd %b, %x
    %c = load.i32 %p
    %c2 = iadd %c, %c
    %d = load.i32 %p, atomic
    %e = load.i32 %p+4, atomic
    %d2 = iadd %d, %x
    call @work(%e)
    ret
}
; expected
in_place:
    load v2: folds into iadd v4, or store v5
    load v3: folds into iadd v4, or store v5
atomic_with_dead_result:
    load v2: folds into iadd v3
vector:
    load v2: folds into viadd v3, or ret v4
none:
