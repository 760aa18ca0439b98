; targets: x86_64
; function: element
; check: mov eax,DWORD PTR [rdi+rsi*4+0x8]
; count: 2
fast function @element(%base: ptr, %index: ptr) -> i32 {
    %scaled = shl %index, 2
    %at = iadd %base, %scaled
    %value = load.i32 %at+8
    ret %value
}

; function: increment
; check: add DWORD PTR [rdi+0x4],0x1
; count: 2
fast function @increment(%at: ptr) {
    %old = load.i32 %at+4
    %new = iadd %old, 1
    store %at+4, %new
    ret
}

; The subtraction's own flags serve the branch, which is short.
; function: count_down
; check: add {{e..}},0xffffffff
; check-next: jne
; check-not: test
fast function @count_down(%at: ptr, %count: i32) {
    jump loop(%count)
loop(%left: i32):
    store %at, %left, volatile
    %fewer = isub %left, 1
    branch %fewer, loop(%fewer), done
done:
    ret
}

; function: is_letter
; check: cmp BYTE PTR [rdi],0x61
; check-next: sete
fast function @is_letter(%at: ptr) -> i32 {
    %byte = load.i32 %at, bytes 1
    %is = icmp eq %byte, 97
    ret %is
}

; function: choose
; check: jae
; check: jmp r
; run: choose(2) == 30
; run: choose(4) == 0
fast function @choose(%x: i32) -> i32 {
    switch %x [else -> other, 0 -> a, 1 -> b, 2 -> c, 3 -> d]
a:
    ret 10
b:
    ret 20
c:
    ret 30
d:
    ret 40
other:
    ret 0
}

; function: shift
; check: shl {{e..}},cl
; targets: x86_64+bmi2 i686+bmi2
; check: shlx
fast function @shift(%x: i32, %count: i32) -> i32 {
    %shifted = shl %x, %count
    ret %shifted
}

; A vector that may be unaligned is folded only where that is allowed.
; targets: x86_64 i686
; function: unaligned
; check: movups
; check-next: paddd xmm0,xmm
; targets: x86_64+avx i686+avx
; check: vpaddd xmm0,xmm0,XMMWORD PTR
fast function @unaligned(%x: v128, %at: ptr) -> v128 {
    %y = load.v128 %at, align 1
    %sum = viadd.i32x4 %x, %y
    ret %sum
}

; `andps` would read sixteen bytes.
; function: magnitude
; check: vmovss xmm{{.}},DWORD PTR [{{[re]..}}]
; check-not: XMMWORD
fast function @magnitude(%at: ptr) -> f32 {
    %x = load.f32 %at
    %magnitude = fabs %x
    ret %magnitude
}

; A frame of several pages touches each in turn.
; targets: x86_64 i686
; function: probed
; check: sub {{[re]}}sp,0x1000
; check-next: test DWORD PTR [{{[re]}}sp]
fast function @probed() {
    $buffer = slot 20000, align 8
    %buffer = slot_addr $buffer
    store.i32 %buffer, 1, volatile
    ret
}
