; An access that states no alignment works at an odd address, whatever instructions it would like.
; run: shuttle(1, 1.5, -2.5, 0x0102030405060708, 0x0102030405060708090a0b0c0d0e0f10) == 1.5, -2.5, 0x0102030405060708, 0x0102030405060708090a0b0c0d0e0f10, 0x0102030405060708090a0b0c0d0e0f10
data @room = [zeros 64]

fast function @shuttle(%skew: ptr, %single: f32, %double: f64, %long: i64, %vector: v128) -> (f32, f64, i64, v128, i128) {
    %room = symbol_addr @room
    %odd = iadd %room, %skew
    store %odd, %single, align 1
    store %odd+4, %double, align 1
    store %odd+12, %long, align 1
    store %odd+20, %vector, align 1
    fence
    %a = load.f32 %odd, align 1
    %b = load.f64 %odd+4, align 1
    %c = load.i64 %odd+12, align 1
    %d = load.v128 %odd+20, align 1
    %both = vor %d, %vector
    %e = load.i128 %odd+20, align 1
    ret %a, %b, %c, %both, %e
}
