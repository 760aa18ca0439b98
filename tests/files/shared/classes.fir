; An integer load that is only reinterpreted goes straight to a float register: one load, one
; addition and the return.
; function: add_bits
; count: 3
; targets: x86_64 i686
; count: 0 movd
fast function @add_bits(%x: f32, %at: ptr) -> f32 {
    %bits = load.i32 %at
    %y = bitcast.f32 %bits
    %sum = fsub %x, %y
    ret %sum
}
