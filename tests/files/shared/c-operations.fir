; What a C front end needs beyond WebAssembly.

; A product that is rounded first would give 0.
; run: fused(0x3ff0000000000001, 0x3ff0000000000001, 0xbff0000000000002) == 0x3970000000000000
; run: remainder(-7.5, 2) == -1.5
; run: unordered(nan, 1) == 1
; run: unordered(1, 1) == 2
; run: unordered(0, 1) == 1
; run: assumed(5) == -5

; function: fused
; targets: x86_64+avx+fma i686+avx+fma aarch64 riscv64 riscv32
; check: fmadd
function @fused(%x: f64, %y: f64, %z: f64) -> f64 {
    %sum = fma %x, %y, %z
    ret %sum
}

function @remainder(%x: f32, %y: f32) -> f32 {
    %rest = frem %x, %y
    ret %rest
}

; A branch on a negated condition is one comparison.
; function: unordered
; targets: all
; pipeline: O0
; count: 1 {{ucomisd|fcmp|vcmp|fle.d}}
; count: 0 {{set|xor}}
function @unordered(%x: f64, %y: f64) -> i32 {
    %is_less = fcmp ult %x, %y
    branch %is_less, less, other
less:
    ret 1
other:
    ret 2
}

; function: assumed
; pipeline: O2
; output: ir
; count: 0 {{branch|unreachable}}
function @assumed(%x: i32) -> i32 {
    branch %x, usual, never
usual:
    %negated = ineg %x
    ret %negated
never:
    unreachable
}

; The return address stays within the function.
; function: stops
; output: asm
; targets: x86_64
; check: call
; check-not: ret
; check: ud2
function @stops() {
    call @assumed_elsewhere()
    unreachable
}

weak function @assumed_elsewhere()

; A call of a function's address is direct, whatever its signature.
; function: old_style
; targets: aarch64
; pipeline: O0 O2
; check: {{bl\s}}
; count: 0 {{blr|adrp}}
function @old_style() -> i32 {
    %callee = symbol_addr @assumed_elsewhere
    %result = call_indirect (i32, ..., f64) -> i32, %callee(1, 2)
    ret %result
}

; RV64 widens an `int`, but not a part of a struct.
; function: parts
; targets: riscv64
; pipeline: O2
; count: 2 sext.w
function @parts(%int: i32 sext, %part: i32, %unsigned: i32 zext) -> i32 {
    %less = icmp slt %int, %part
    %more = icmp ult %int, %unsigned
    %both = and %less, %more
    ret %both
}
