; What a pipeline's choices do to the code.
; targets: x86_64
; function: difference
; pipeline: select: [FoldLoads]
; check: sub {{e..}},DWORD PTR
; count: 3
; pipeline: select: []
; count: 4
fast function @difference(%x: i32, %at: ptr) -> i32 {
    %y = load.i32 %at
    %difference = isub %x, %y
    ret %difference
}

; Each float is spilled over one call, and no two are live together.
; function: spills
; pipeline: regalloc: SecondChance(coalesce_slots: true)
; check-not: [rsp+
; pipeline: regalloc: SecondChance(coalesce_slots: false)
; check: sub rsp,0x18
; check: [rsp+0x10]
fast function @next() -> f64

fast function @spills() -> f64 {
    %a = call @next()
    %b = call @next()
    %c = fsub %b, %a
    %d = call @next()
    %e = fsub %d, %c
    %f = call @next()
    %g = fsub %f, %e
    ret %g
}

; A parameter that only copies a value shares its register, though that value lives on.
; function: copied
; pipeline: select: [ShareCopies]
; count: 0 mov {{[re]..,[re]..}}
; pipeline: select: []
; check: mov {{[re]..,[re]..}}
fast function @copied(%at: ptr, %x: i32, %again: i32) {
    jump loop(%x)
loop(%copy: i32):
    store %at, %copy, volatile
    store %at, %x, volatile
    branch %again, loop(%copy), done
done:
    ret
}
