; On i686 a struct among the arguments is aligned only if it holds a vector and keeps its alignment.
; targets: i686

; function: with_vector
; check: [esp+0x24]
function @with_vector(%a: i32, %s: struct 16 align 16 [0: v128], %b: i32) -> i32 {
    ret %b
}

; The last argument is at 0x18 on entry. The frame holds an aligned copy of the struct.
; function: packed
; check: [esp+0x34]
; check-next: add esp,0x1c
function @packed(%a: i32, %s: struct 16 align 8 [0: v128], %b: i32) -> i32 {
    ret %b
}
