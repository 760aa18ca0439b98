; On i686 a struct among the arguments is aligned only if it holds a vector and keeps its alignment.
; targets: i686

; function: with_vector
; check: [esp+0x24]
function @with_vector(%a: i32, %s: struct 16 align 16 [0: v128], %b: i32) -> i32 {
    ret %b
}

; function: packed
; check: [esp+0x18]
function @packed(%a: i32, %s: struct 16 align 8 [0: v128], %b: i32) -> i32 {
    ret %b
}
