; passes: ForwardLoads

function @work()

; A store to other bytes or another class hides nothing. One that may overlap does, as does a call.
fast function @straight(%p: ptr, %q: ptr, %x: i32) -> (i32, i32, i32, i32) {
    store %p, %x, class 1
    store %p+4, %x, class 1
    store %q, %x, class 2
    %a = load.i32 %p, class 1
    %b = load_signed.i32 %p, bytes 1, class 1
    store %p+3, %x, bytes 1, class 1
    %c = load.i32 %p, class 1
    call @work()
    %d = load.i32 %p, class 1
    ret %a, %b, %c, %d
}

; The loop writes class 2 only.
function @looping(%p: ptr, %q: ptr) -> i32 {
    %limit = load.i32 %p, class 1
    %start = load.i32 %q, class 2
    jump loop
loop:
    %limit2 = load.i32 %p, class 1
    %count = load.i32 %q, class 2
    %more = iadd %count, 1
    store %q, %more, class 2
    %again = icmp ult %more, %limit2
    branch %again, loop, done
done:
    %last = load.i32 %q, class 2
    ret %last
}

function @waiting(%p: ptr, %flag: ptr) -> i32 {
    %before = load.i32 %p
    %ready = load.i32 %flag, atomic
    %after = load.i32 %p
    ret %after
}
; expected
version 1

import function @work()

export fast function @straight(%0: i64, %1: i64, %2: i32) -> (i32, i32, i32, i32) {
    store %0, %2, class 1
    store %0+4, %2, class 1
    store %1, %2, class 2
    %3 = trunc.i8 %2
    %4 = sext.i32 %3
    store %0+3, %2, bytes 1, class 1
    %5 = load.i32 %0, class 1
    call @work()
    %6 = load.i32 %0, class 1
    ret %2, %4, %5, %6
}

export function @looping(%0: i64, %1: i64) -> i32 {
    %2 = load.i32 %0, class 1
    %3 = load.i32 %1, class 2
    jump b1
b1:
    %4 = load.i32 %1, class 2
    %5 = iadd.i32 %4, 1
    store %1, %5, class 2
    %6 = icmp ult %5, %2
    branch %6, b1, b2
b2:
    ret %5
}

export function @waiting(%0: i64, %1: i64) -> i32 {
    %2 = load.i32 %0
    %3 = load.i32 %1, atomic
    %4 = load.i32 %0
    ret %4
}
