; Results on x86-32: long doubles, floats that nothing reads, and two words.
; targets: i686
function @c_halves(opaque 12 align 4) -> x87 1
function @c_double() -> f64

function @ir_subtracts(%unused: i32, %x: opaque 12 align 4, %y: opaque 12 align 4) -> x87 1 {
    x87 sub %x, %x, %y
    ret %x
}

; Unused results must leave the x87 stack, which holds eight numbers.
function @ir_calls_c(%x: opaque 12 align 4) -> x87 1 {
    jump again(9)
again(%left: i32):
    call @c_halves(%x)
    call @c_double()
    %fewer = isub %left, 1
    branch %fewer, again(%fewer), done
done:
    tail_call @c_halves(%x)
}

function @ir_pairs(%low: i32, %high: i32) -> (i32, i32) {
    ret %low, %high
}
