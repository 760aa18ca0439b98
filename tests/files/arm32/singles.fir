; All 32 S registers can be held at once. The loads are volatile, so none can wait for its use.
; targets: armv7
; count: 32 vldr
; check: s31
; count: 0 {{vstr|vld1|vst1}}
function @sum(%at: ptr) -> f32 {
    %x0 = load.f32 %at+0, volatile
    %x1 = load.f32 %at+4, volatile
    %x2 = load.f32 %at+8, volatile
    %x3 = load.f32 %at+12, volatile
    %x4 = load.f32 %at+16, volatile
    %x5 = load.f32 %at+20, volatile
    %x6 = load.f32 %at+24, volatile
    %x7 = load.f32 %at+28, volatile
    %x8 = load.f32 %at+32, volatile
    %x9 = load.f32 %at+36, volatile
    %x10 = load.f32 %at+40, volatile
    %x11 = load.f32 %at+44, volatile
    %x12 = load.f32 %at+48, volatile
    %x13 = load.f32 %at+52, volatile
    %x14 = load.f32 %at+56, volatile
    %x15 = load.f32 %at+60, volatile
    %x16 = load.f32 %at+64, volatile
    %x17 = load.f32 %at+68, volatile
    %x18 = load.f32 %at+72, volatile
    %x19 = load.f32 %at+76, volatile
    %x20 = load.f32 %at+80, volatile
    %x21 = load.f32 %at+84, volatile
    %x22 = load.f32 %at+88, volatile
    %x23 = load.f32 %at+92, volatile
    %x24 = load.f32 %at+96, volatile
    %x25 = load.f32 %at+100, volatile
    %x26 = load.f32 %at+104, volatile
    %x27 = load.f32 %at+108, volatile
    %x28 = load.f32 %at+112, volatile
    %x29 = load.f32 %at+116, volatile
    %x30 = load.f32 %at+120, volatile
    %x31 = load.f32 %at+124, volatile
    %sum30 = fadd %x31, %x30
    %sum29 = fadd %sum30, %x29
    %sum28 = fadd %sum29, %x28
    %sum27 = fadd %sum28, %x27
    %sum26 = fadd %sum27, %x26
    %sum25 = fadd %sum26, %x25
    %sum24 = fadd %sum25, %x24
    %sum23 = fadd %sum24, %x23
    %sum22 = fadd %sum23, %x22
    %sum21 = fadd %sum22, %x21
    %sum20 = fadd %sum21, %x20
    %sum19 = fadd %sum20, %x19
    %sum18 = fadd %sum19, %x18
    %sum17 = fadd %sum18, %x17
    %sum16 = fadd %sum17, %x16
    %sum15 = fadd %sum16, %x15
    %sum14 = fadd %sum15, %x14
    %sum13 = fadd %sum14, %x13
    %sum12 = fadd %sum13, %x12
    %sum11 = fadd %sum12, %x11
    %sum10 = fadd %sum11, %x10
    %sum9 = fadd %sum10, %x9
    %sum8 = fadd %sum9, %x8
    %sum7 = fadd %sum8, %x7
    %sum6 = fadd %sum7, %x6
    %sum5 = fadd %sum6, %x5
    %sum4 = fadd %sum5, %x4
    %sum3 = fadd %sum4, %x3
    %sum2 = fadd %sum3, %x2
    %sum1 = fadd %sum2, %x1
    %sum0 = fadd %sum1, %x0
    ret %sum0
}
