; passes: Licm

; The product leaves both loops, and the first load the inner one. The comparison and the address
; merge with their users, and the last load is guarded by the check.
function @nest(%p: ptr, %x: i32, %y: i32) {
    jump outer(%x)
outer(%i: i32):
    jump inner(%y)
inner(%j: i32):
    %product = imul %x, %y
    %limit = load.i32 %p, class 1
    %fails = icmp ugt %x, %y
    trap_if %fails, 1
    %guarded = load.i32 %p+4, class 1
    %address = iadd %p, 64
    store %address, %guarded, class 2
    %next = iadd %j, %product
    %again = icmp ult %next, %limit
    branch %again, inner(%next), latch
latch:
    %fewer = isub %i, 1
    branch %fewer, outer(%fewer), done
done:
    ret
}

; The machine has 12 registers, so only some of these fit.
function @crowded(%p: ptr, %x: i32, %y: i32, %z: i32, %w: i32) {
    jump loop(%w)
loop(%i: i32):
    %a = imul %x, %y
    store %p, %a
    %b = imul %x, %z
    store %p+4, %b
    %c = imul %y, %z
    store %p+8, %c
    %d = imul %x, %w
    store %p+12, %d
    %e = imul %y, %w
    store %p+16, %e
    %fewer = isub %i, 1
    branch %fewer, loop(%fewer), done
done:
    ret
}
; expected
version 1

export function @nest(%0: i64, %1: i32, %2: i32) {
    %3 = imul.i32 %1, %2
    jump b1(%1)
b1(%4: i32):
    %5 = load.i32 %0, class 1
    jump b2(%2)
b2(%6: i32):
    %7 = icmp ugt %1, %2
    trap_if %7, 1
    %8 = load.i32 %0+4, class 1
    %9 = iadd.i64 %0, 64
    store %9, %8, class 2
    %10 = iadd.i32 %6, %3
    %11 = icmp ult %10, %5
    branch %11, b2(%10), b3
b3:
    %12 = isub.i32 %4, 1
    branch %12, b1(%12), b4
b4:
    ret
}

export function @crowded(%0: i64, %1: i32, %2: i32, %3: i32, %4: i32) {
    %5 = imul.i32 %1, %2
    %6 = imul.i32 %1, %3
    %7 = imul.i32 %2, %3
    jump b1(%4)
b1(%8: i32):
    store %0, %5
    store %0+4, %6
    store %0+8, %7
    %9 = imul.i32 %1, %4
    store %0+12, %9
    %10 = imul.i32 %2, %4
    store %0+16, %10
    %11 = isub.i32 %8, 1
    branch %11, b1(%11), b2
b2:
    ret
}
