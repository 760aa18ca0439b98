; passes: Sccp | SimplifyCfg | Dce

; %flag stays 1 only because the arm that changes it never runs.
function @round_a_loop(%n: i32) -> i32 {
    jump loop(%n, 1)
loop(%i: i32, %flag: i32):
    %is_one = icmp eq %flag, 1
    branch %is_one, latch(%flag), change
change:
    jump latch(%i)
latch(%kept: i32):
    %next = isub %i, 1
    branch %next, loop(%next, %kept), done
done:
    %result = imul %kept, 6
    ret %result
}

; News takes an iteration for each parameter, which is more than the pass waits for.
function @slow(%n: i32) -> i32 {
    jump loop(0, 0, 0, 0, 0, 0, 0, 0)
loop(%a: i32, %b: i32, %c: i32, %d: i32, %e: i32, %f: i32, %g: i32, %h: i32):
    branch %a, done, loop(%b, %c, %d, %e, %f, %g, %h, %n)
done:
    ret %a
}

; This terminator has a constant operand, but no edges to choose among.
function @personality() -> i32
function @resumes(%selector: i32) {
    personality @personality
    resume 0, %selector
}
; expected
version 1

export function @round_a_loop(%0: i32) -> i32 {
    jump b1(%0)
b1(%1: i32):
    %2 = isub.i32 %1, 1
    branch %2, b1(%2), b2
b2:
    ret 6
}

export function @slow(%0: i32) -> i32 {
    jump b1(0, 0, 0, 0, 0, 0, 0, 0)
b1(%1: i32, %2: i32, %3: i32, %4: i32, %5: i32, %6: i32, %7: i32, %8: i32):
    branch %1, b2, b1(%2, %3, %4, %5, %6, %7, %8, %0)
b2:
    ret %1
}

import function @personality() -> i32

export function @resumes(%0: i32) {
    personality @personality
    resume 0, %0
}
