; passes: MergeParams | Dce

; %ahead keeps in step with %i, and %twin equals it. %fast runs away.
function @counters(%p: ptr, %start: i32) {
    %further = iadd %start, 4
    jump loop(%start, %further, %start, %further)
loop(%i: i32, %ahead: i32, %twin: i32, %fast: i32):
    store %p, %ahead
    store %p+4, %twin
    store %p+8, %fast
    %i2 = iadd %i, 1
    %ahead2 = iadd %ahead, 1
    %fast2 = iadd %fast, 2
    branch %i2, loop(%i2, %ahead2, %i2, %fast2), done
done:
    ret
}
; expected
version 1

export function @counters(%0: i64, %1: i32) {
    %2 = iadd.i32 %1, 4
    jump b1(%1, %2)
b1(%3: i32, %4: i32):
    %5 = iadd.i32 %3, 4
    store %0, %5
    store %0+4, %3
    store %0+8, %4
    %6 = iadd.i32 %3, 1
    %7 = iadd.i32 %4, 2
    branch %6, b1(%6, %7), b2
b2:
    ret
}
