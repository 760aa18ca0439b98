; passes: Dce

; %idle only feeds itself. %late is needed only by the back edge. What may trap stays.
function @cycles(%n: i32, %p: ptr) -> i32 {
    %unused = load.i32 %p
    %checked = load.i32 %p, trap 1
    %atomic = load.i32 %p, atomic
    %divided = udiv %n, %n, trap 2
    jump loop(%n, 0, 1)
loop(%i: i32, %idle: i32, %late: i32):
    %idle2 = iadd %idle, %i
    %late2 = imul %late, 3
    %next = isub %i, %late
    branch %i, loop(%next, %idle2, %late2), done
done:
    ret %n
}
; expected
version 1

export function @cycles(%0: i32, %1: i64) -> i32 {
    %2 = load.i32 %1, trap 1
    %3 = load.i32 %1, atomic
    %4 = udiv.i32 %0, %0, trap 2
    jump b1(%0, 1)
b1(%5: i32, %6: i32):
    %7 = imul.i32 %6, 3
    %8 = isub.i32 %5, %6
    branch %5, b1(%8, %7), b2
b2:
    ret %0
}
