; Shows each directive. The calls run on every target, with every preset.
; run: average(6, 3) == 2
; run: average(6, 0) traps 1
function @average(%sum: i32, %count: i32) -> i32 {
    %same = iadd %sum, 0
    %quotient = udiv %same, %count, trap 1
    ret %quotient
}

; output: ir
; pipeline: function: [Simplify]
; check-not: iadd
; check: udiv.i32 %0, %1
; check-next: ret

; output: asm
; pipeline: O2
; targets: x86_64 x86_64+all
; function: average
; check: div {{e..}}
; count: 1 ret
