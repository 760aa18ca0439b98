; Zero costs no instruction and no register wherever a field can name the zero register.
; targets: aarch64

; function: store_zeros
; check: strb wzr, [x0]
; check-next: str xzr, [x0, #8]
; check-next: str wzr, [x0, #16]
; check-next: ret
; count: 4
function @store_zeros(%to: ptr) {
    store.i8 %to, 0
    store.i64 %to+8, 0
    store.f32 %to+16, 0.0
    ret
}

; function: is_positive
; check: cmp x0, #0x0
; check-next: cset w0, gt
; count: 3
; run: is_positive(0) == 0
; run: is_positive(5) == 1
fast function @is_positive(%x: i64) -> i32 {
    %result = icmp sgt %x, 0
    ret %result
}

; function: trap_on_zero
; check: cbz x0
; check-not: mov
; run: trap_on_zero(0) traps 3
fast function @trap_on_zero(%x: i64) -> i64 {
    %is_zero = icmp eq %x, 0
    trap_if %is_zero, 3
    ret %x
}

; function: zero_or_negated
; check: neg
; check: csel x0, xzr
; count: 4
; run: zero_or_negated(0, 5) == -5
; run: zero_or_negated(2, 5) == 0
fast function @zero_or_negated(%c: i32, %x: i64) -> i64 {
    %negated = isub 0, %x
    %result = select %c, 0, %negated
    ret %result
}

; function: zero
; check: mov w0, #0x0
; check-next: ret
; count: 2
; run: zero() == 0
function @zero() -> i64 {
    ret 0
}

; run: pass_zero(7) == -7
fast function @pass_zero(%x: i64) -> i64 {
    %result = call @difference(0, %x)
    ret %result
}

fast function @difference(%x: i64, %y: i64) -> i64 {
    %result = isub %x, %y
    ret %result
}

; A parameter that starts as zero is written later.
; run: triangle(4) == 10
fast function @triangle(%n: i64) -> i64 {
    jump loop(%n, 0)
loop(%left: i64, %total: i64):
    %sum = iadd %total, %left
    %fewer = isub %left, 1
    %more = icmp ne %fewer, 0
    branch %more, loop(%fewer, %sum), done
done:
    ret %sum
}

; With a constant or an extended operand, register 31 would be the stack pointer.
; run: zero_as_base(-1) == 1
; run: zero_as_base(3) == -3
fast function @zero_as_base(%x: i32) -> i64 {
    %wide = sext.i64 %x
    %result = isub 0, %wide
    ret %result
}
