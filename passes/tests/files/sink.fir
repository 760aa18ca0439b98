; passes: Sink

; %found is needed only on the way out, and %rare only in one arm. %step must not enter the loop.
function @search(%p: ptr, %x: i32) -> i32 {
    %rare = imul %x, 7
    %step = iadd %x, 1
    branch %x, before, other
other:
    jump done(%rare)
before:
    jump loop(%x)
loop(%i: i32):
    %scaled = shl %i, 2
    %found = iadd %scaled, 3
    %next = iadd %i, %step
    %item = load.i32 %p, volatile
    branch %item, done(%found), loop(%next)
done(%result: i32):
    ret %result
}
; expected
version 1

export function @search(%0: i64, %1: i32) -> i32 {
    %2 = iadd.i32 %1, 1
    branch %1, b2, b1
b1:
    %3 = imul.i32 %1, 7
    jump b4(%3)
b2:
    jump b3(%1)
b3(%4: i32):
    %5 = iadd.i32 %4, %2
    %6 = load.i32 %0, volatile
    branch %6, b5, b3(%5)
b4(%7: i32):
    ret %7
b5:
    %8 = shl.i32 %4, 2
    %9 = iadd.i32 %8, 3
    jump b4(%9)
}
