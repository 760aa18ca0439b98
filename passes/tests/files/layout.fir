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

; The first call is a detour. The other two are alternatives, and neither is colder.
function @detour(%x: i32, %y: i32) {
    branch %x, slow, join
slow:
    call @report(%x)
    jump join
join:
    branch %y, left, right
left:
    call @report(1)
    jump done
right:
    call @report(2)
    jump done
done:
    ret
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

export function @detour(%0: i32, %1: i32) {
    branch %0, b5, b1
b1:
    branch %1, b2, b3
b2:
    call @report(1)
    jump b4
b3:
    call @report(2)
    jump b4
b4:
    ret
b5 cold:
    call @report(%0)
    jump b1
}
