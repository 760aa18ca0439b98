; passes: ReuseTested

; The zero and the 7 become the tested values. The 1 is on an edge that says nothing of %y.
function @reuse(%x: i32, %y: i32) -> i32 {
    branch %x, next, done(0)
next:
    %is_seven = icmp eq %y, 7
    branch %is_seven, done(7), last
last:
    branch %y, done(1), done(2)
done(%result: i32):
    ret %result
}
; expected
version 1

export function @reuse(%0: i32, %1: i32) -> i32 {
    branch %0, b1, b3(%0)
b1:
    %2 = icmp eq %1, 7
    branch %2, b3(%1), b2
b2:
    branch %1, b3(1), b3(2)
b3(%3: i32):
    ret %3
}
