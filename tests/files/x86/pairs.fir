; 64-bit integers on x86-32.
; targets: i686
; function: sum
; check: add eax,
; check-next: adc edx,
fast function @sum(%x: i64, %y: i64) -> i64 {
    %sum = iadd %x, %y
    ret %sum
}

; An unused half costs nothing.
; function: low_sum
; count: 0 adc
; count: 1 [esp
fast function @low_sum(%x: i64, %y: i64) -> i32 {
    %sum = iadd %x, %y
    %low = trunc.i32 %sum
    ret %low
}

; Nor does a half that is zero.
; function: high_product
; check: mul edx
; count: 0 imul
; count: 0 add
fast function @high_product(%x: i32, %y: i32) -> i32 {
    %wide_x = uext.i64 %x
    %wide_y = uext.i64 %y
    %product = imul %wide_x, %wide_y
    %high = high %product
    ret %high
}

; function: copy
; check: movsd xmm0,QWORD PTR [edx]
; check-next: movsd QWORD PTR [eax],xmm0
; count: 3
fast function @copy(%to: ptr, %from: ptr) {
    %value = load.i64 %from
    store %to, %value
    ret
}

; Only the `c` convention touches x87.
; function: through_c
; check: fld QWORD PTR
; function: through_fast
; count: 0 fld
function @through_c(%x: f64) -> f64 {
    ret %x
}

fast function @through_fast(%x: f64) -> f64 {
    ret %x
}
