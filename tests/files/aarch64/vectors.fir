; Shuffles that take one instruction, and operations that become part of another.
; targets: aarch64

; function: slide
; check: ext {{.*}}#5
; count: 2
fast function @slide(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20)
    ret %result
}

; function: repeat
; check: dup {{.*}}v1.s[2]
; count: 2
fast function @repeat(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(24, 25, 26, 27, 24, 25, 26, 27, 24, 25, 26, 27, 24, 25, 26, 27)
    ret %result
}

; function: reverse
; check: rev32 v0.16b
; count: 2
fast function @reverse(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12)
    ret %result
}

; function: interleave
; check: zip2 v0.8h, v0.8h, v1.8h
; count: 2
fast function @interleave(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(8, 9, 24, 25, 10, 11, 26, 27, 12, 13, 28, 29, 14, 15, 30, 31)
    ret %result
}

; function: evens
; check: uzp1 v0.16b, v1.16b, v0.16b
; count: 2
fast function @evens(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(16, 18, 20, 22, 24, 26, 28, 30, 0, 2, 4, 6, 8, 10, 12, 14)
    ret %result
}

; function: transpose
; check: trn2 v0.4s
; count: 2
fast function @transpose(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(4, 5, 6, 7, 20, 21, 22, 23, 12, 13, 14, 15, 28, 29, 30, 31)
    ret %result
}

; function: replace
; check: mov v0.h[1], v1.h[7]
; count: 2
fast function @replace(%x: v128, %y: v128) -> v128 {
    %result = shuffle %x, %y, i8x16(0, 1, 30, 31, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
    ret %result
}

; function: dot
; check: smlal2 v0.4s, v1.8h, v2.8h
; count: 2
fast function @dot(%sum: v128, %x: v128, %y: v128) -> v128 {
    %wide_x = vsext_high.i32x4 %x
    %wide_y = vsext_high.i32x4 %y
    %product = vimul.i32x4 %wide_x, %wide_y
    %result = viadd.i32x4 %sum, %product
    ret %result
}

; function: move_lanes
; check: ld1r {v{{\d+}}.8h}, [x0]
; check-next: ld1 {v{{\d+}}.s}[3], [x1]
; check: st1 {v{{\d+}}.b}[13], [x0]
; count: 0 umov
fast function @move_lanes(%first: ptr, %second: ptr) -> v128 {
    %half = load.i32 %first, bytes 2
    %all = splat.i16x8 %half
    %word = load.i32 %second
    %both = insert.i32x4 %all, %word, lane 3
    %byte = extract.i8x16 %both, lane 13
    store %first, %byte, bytes 1
    ret %both
}
