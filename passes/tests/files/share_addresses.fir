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
