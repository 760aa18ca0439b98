; passes: DivideByConstant

; The last two may trap, and stay.
fast function @divide(%x: i32, %y: i64) -> (i32, i32, i64, i32, i32) {
    %a = udiv %x, 10, trap 1
    %b = srem %x, 8, trap 1
    %c = sdiv %y, -3, trap 1, overflow 2
    %d = sdiv %x, -1, trap 1, overflow 2
    %e = urem %x, 0, trap 1
    ret %a, %b, %c, %d, %e
}
; expected
version 1

export fast function @divide(%0: i32, %1: i64) -> (i32, i32, i64, i32, i32) {
    %2 = uext.i64 %0
    %3 = imul.i64 %2, 0xcccccccd
    %4 = ushr.i64 %3, 35
    %5 = trunc.i32 %4
    %6 = sshr.i32 %0, 31
    %7 = ushr.i32 %6, 29
    %8 = iadd.i32 %0, %7
    %9 = sshr.i32 %8, 3
    %10 = shl.i32 %9, 3
    %11 = isub.i32 %0, %10
    %12 = smulhi.i64 %1, 0x5555555555555556
    %13 = ushr.i64 %1, 63
    %14 = iadd.i64 %12, %13
    %15 = isub.i64 0, %14
    %16 = sdiv.i32 %0, -1, trap 1, overflow 2
    %17 = urem.i32 %0, 0, trap 1
    ret %5, %11, %15, %16, %17
}
