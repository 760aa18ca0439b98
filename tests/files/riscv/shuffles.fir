; Each kind of shuffle that has its own sequence. The inputs' bytes are their own numbers.
; targets: riscv64+v riscv32+v

; run: splat(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x0b0a0b0a0b0a0b0a0b0a0b0a0b0a0b0a
function @splat(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x0b0a0b0a0b0a0b0a0b0a0b0a0b0a0b0a
    ret %result
}

; run: blend(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x1f1e1d0c0b1a09081706151403021100
function @blend(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x1f1e1d0c0b1a09081706151403021100
    ret %result
}

; run: window(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x14131211100f0e0d0c0b0a0908070605
function @window(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x14131211100f0e0d0c0b0a0908070605
    ret %result
}

; run: rotation(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x030201000f0e0d0c0b0a090807060504
function @rotation(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x030201000f0e0d0c0b0a090807060504
    ret %result
}

; run: low_halves(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x07060504030201001716151413121110
function @low_halves(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x07060504030201001716151413121110
    ret %result
}

; run: interleave(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x17160706151405041312030211100100
function @interleave(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x17160706151405041312030211100100
    ret %result
}

; run: of_second(0x0f0e0d0c0b0a09080706050403020100, 0x1f1e1d1c1b1a19181716151413121110) == 0x17161514131211101b1a19181f1e1d1c
function @of_second(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, 0x17161514131211101b1a19181f1e1d1c
    ret %result
}
