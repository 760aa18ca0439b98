; passes: ThreadJumps | SimplifyCfg | Dce

function @work(i32) -> i32

; `a && b`, as a simple front end writes it. %note is needed beyond the copied block.
function @both(%a: i32, %b: i32) -> i32 {
    branch %a, second, test(0)
second:
    %result = call @work(%b)
    jump test(%result)
test(%holds: i32):
    %note = iadd %holds, %b
    %is_true = icmp ne %holds, 0
    branch %is_true, yes, no
yes:
    ret 1
no:
    ret %note
}

function @repeated(%x: i32) -> i32 {
    %less = icmp slt %x, 5
    branch %less, first, again
first:
    call @work(1)
    jump again
again:
    %more = icmp sge %x, 5
    branch %more, yes, no
yes:
    ret 1
no:
    ret 2
}
; expected
version 1

import function @work(i32) -> i32

export function @both(%0: i32, %1: i32) -> i32 {
    branch %0, b2, b1
b1:
    %2 = iadd.i32 0, %1
    jump b4(%2)
b2:
    %3 = call @work(%1)
    %4 = iadd.i32 %3, %1
    %5 = icmp ne %3, 0
    branch %5, b3, b4(%4)
b3:
    ret 1
b4(%6: i32):
    ret %6
}

export function @repeated(%0: i32) -> i32 {
    %1 = icmp slt %0, 5
    branch %1, b2, b1
b1:
    jump b3
b2:
    %2 = call @work(1)
    %3 = icmp sge %0, 5
    branch %3, b3, b4
b3:
    ret 1
b4:
    ret 2
}
