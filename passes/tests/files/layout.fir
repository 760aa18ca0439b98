; passes: Layout

function @report(i32)

; The way to the trap is cold. The loop is not, though it can end only there.
function @checked(%x: i32) {
    branch %x, fail, loop(%x)
fail:
    call @report(%x)
    jump stop
stop:
    trap 1
loop(%i: i32):
    %next = iadd %i, 1
    branch %next, loop(%next), stop
}
; expected
version 1

import function @report(i32)

export function @checked(%0: i32) {
    branch %0, b2, b1(%0)
b1(%1: i32):
    %2 = iadd.i32 %1, 1
    branch %2, b1(%2), b3
b2 cold:
    call @report(%0)
    jump b3
b3 cold:
    trap 1
}
