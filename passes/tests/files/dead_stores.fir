; passes: DeadStores

function @overwritten(%p: ptr, %q: ptr, %x: i32) -> i32 {
    store.i32 %p, 1, bytes 2, class 1
    %other = load.i32 %q, class 2
    store %p, %x, class 1
    store.i32 %q, 2, trap 1
    store %q, %x, trap 1
    ret %other
}

; Each first store can be seen: by a load, at a trap, in part, and by being volatile.
function @seen(%p: ptr, %q: ptr, %x: i32) -> i32 {
    store.i32 %p, 1
    %read = load.i32 %q
    store %p, %x
    store.i32 %p+8, 2
    trap_if %x, 1
    store %p+8, %x
    store.i32 %p+16, 3
    store %p+16, %x, bytes 2
    store.i32 %p+24, 4, volatile
    store %p+24, %x
    ret %read
}
; expected
version 1

export function @overwritten(%0: i64, %1: i64, %2: i32) -> i32 {
    %3 = load.i32 %1, class 2
    store %0, %2, class 1
    store %1, %2, trap 1
    ret %3
}

export function @seen(%0: i64, %1: i64, %2: i32) -> i32 {
    store %0, 1:i32
    %3 = load.i32 %1
    store %0, %2
    store %0+8, 2:i32
    trap_if %2, 1
    store %0+8, %2
    store %0+16, 3:i32
    store %0+16, %2, bytes 2
    store %0+24, 4:i32, volatile
    store %0+24, %2
    ret %3
}
