; passes: SimplifyCfg

function @decided(%x: i32) -> i32 {
    branch 0, never, next(%x)
never:
    trap 1
next(%y: i32):
    switch 2:i32 [1 -> never, 2 -> last, else -> never]
last:
    branch %x, done(%y), done(%y)
done(%z: i32):
    ret %z
}

; Edges skip the empty blocks, but for the one before the loop. %same only copies.
function @empty(%x: i32, %y: i32) -> i32 {
    branch %x, first(%y), before
first(%a: i32):
    jump done(%a)
before:
    jump loop(%y, %x)
loop(%i: i32, %same: i32):
    %next = isub %i, %same
    branch %next, latch, done(7)
latch:
    jump loop(%next, %same)
done(%result: i32):
    ret %result
}

function @forever() {
    jump spin
spin:
    jump spin
}

; The two parameters only copy one another, and so %x.
function @cycle_of_copies(%x: i32, %c: i32) -> i32 {
    jump loop(%x, %x)
loop(%a: i32, %b: i32):
    %sum = iadd %a, %b
    branch %c, loop(%b, %a), done
done:
    ret %sum
}

; Each iteration shows only one more parameter to vary, so the analysis gives up on cycles. %same still goes.
function @slow_to_settle(%x: i32, %y: i32) -> i32 {
    jump loop(%x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x)
loop(%same: i32, %a: i32, %b: i32, %c: i32, %d: i32, %e: i32, %f: i32, %g: i32, %h: i32, %i: i32, %j: i32):
    branch %a, loop(%same, %b, %c, %d, %e, %f, %g, %h, %i, %j, %y), done
done:
    ret %same
}
; expected
version 1

export function @decided(%0: i32) -> i32 {
    ret %0
}

export function @empty(%0: i32, %1: i32) -> i32 {
    branch %0, b3(%1), b1
b1:
    jump b2(%1)
b2(%2: i32):
    %3 = isub.i32 %2, %0
    branch %3, b2(%3), b3(7)
b3(%4: i32):
    ret %4
}

export function @forever() {
    jump b1
b1:
    jump b1
}

export function @cycle_of_copies(%0: i32, %1: i32) -> i32 {
    jump b1
b1:
    %2 = iadd.i32 %0, %0
    branch %1, b1, b2
b2:
    ret %2
}

export function @slow_to_settle(%0: i32, %1: i32) -> i32 {
    jump b1(%0, %0, %0, %0, %0, %0, %0, %0, %0, %0)
b1(%2: i32, %3: i32, %4: i32, %5: i32, %6: i32, %7: i32, %8: i32, %9: i32, %10: i32, %11: i32):
    branch %2, b1(%3, %4, %5, %6, %7, %8, %9, %10, %11, %1), b2
b2:
    ret %0
}
