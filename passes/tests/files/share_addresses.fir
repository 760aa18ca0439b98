; passes: ShareAddresses | Dce

; The second and third loads use the first one's address.
fast function @rising(%base: ptr, %i: i32) -> (i32, i32, i32) {
    %i4 = iadd %i, 4
    %wide4 = uext.i64 %i4
    %at4 = iadd %base, %wide4
    %a = load.i32 %at4, confined, trap 1
    %i12 = iadd %i, 12
    %wide12 = uext.i64 %i12
    %at12 = iadd %base, %wide12
    %b = load.i32 %at12+1, confined, trap 1
    %again = iadd %base, %wide4
    %c = load.i32 %again, confined, trap 1
    ret %a, %b, %c
}

; Each may wrap: the first load promises nothing, the third lies below the second, and the fourth
; too far above.
fast function @unproven(%base: ptr, %i: i32) -> (i32, i32, i32, i32) {
    %wide = uext.i64 %i
    %at = iadd %base, %wide
    %a = load.i32 %at, trap 1
    %i8 = iadd %i, 8
    %wide8 = uext.i64 %i8
    %at8 = iadd %base, %wide8
    %b = load.i32 %at8, confined, trap 1
    %i4 = iadd %i, 4
    %wide4 = uext.i64 %i4
    %at4 = iadd %base, %wide4
    %c = load.i32 %at4, confined, trap 1
    %far = iadd %i, 0x100009
    %wide_far = uext.i64 %far
    %at_far = iadd %base, %wide_far
    %d = load.i32 %at_far, confined, trap 1
    ret %a, %b, %c, %d
}
; expected
version 1

export fast function @rising(%0: i64, %1: i32) -> (i32, i32, i32) {
    %2 = iadd.i32 %1, 4
    %3 = uext.i64 %2
    %4 = iadd.i64 %0, %3
    %5 = load.i32 %4, confined, trap 1
    %6 = load.i32 %4+9, confined, trap 1
    %7 = load.i32 %4, confined, trap 1
    ret %5, %6, %7
}

export fast function @unproven(%0: i64, %1: i32) -> (i32, i32, i32, i32) {
    %2 = uext.i64 %1
    %3 = iadd.i64 %0, %2
    %4 = load.i32 %3, trap 1
    %5 = iadd.i32 %1, 8
    %6 = uext.i64 %5
    %7 = iadd.i64 %0, %6
    %8 = load.i32 %7, confined, trap 1
    %9 = iadd.i32 %1, 4
    %10 = uext.i64 %9
    %11 = iadd.i64 %0, %10
    %12 = load.i32 %11, confined, trap 1
    %13 = iadd.i32 %1, 1048585
    %14 = uext.i64 %13
    %15 = iadd.i64 %0, %14
    %16 = load.i32 %15, confined, trap 1
    ret %4, %8, %12, %16
}
