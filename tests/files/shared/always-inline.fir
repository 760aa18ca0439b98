; `always_inline` is honoured under every pipeline, and keeps the meaning of each call.

; A callee changes its copy of a struct, and returns one that changes afterwards.
; run: structs(5) == 61105
function @structs(%x: i32) -> i32 {
    $pair = slot 8, align 4
    %pair = slot_addr $pair
    store %pair, %x
    %first = call @bump(%pair)
    %second = call @remember(%first)
    %third = call @remember(%pair)
    %kept = load.i32 %pair
    %bumped = load.i32 %second
    %last = load.i32 %third
    %sum = iadd %bumped, %last
    %high = imul %bumped, 10000
    %middle = imul %sum, 100
    %partial = iadd %high, %middle
    %result = iadd %partial, %kept
    ret %result
}

local always_inline function @bump(%pair: struct 8 align 4 [0: i32]) -> struct 8 align 4 [0: i32] {
    %old = load.i32 %pair
    %new = iadd %old, 1
    store %pair, %new
    ret %pair
}

local data @memory align 4 = [zeros 8]

local always_inline function @remember(%from: ptr) -> struct 8 align 4 [0: i32] {
    %memory = symbol_addr @memory
    mem_copy %memory, %from, 4
    ret %memory
}

; The stack that a copy takes is freed in each iteration.
; run: rounds(300) == 300
function @rounds(%count: i32) -> i32 {
    jump loop(0)
loop(%done: i32):
    %next = call @outer(%done)
    %more = icmp ult %next, %count
    branch %more, loop(%next), exit
exit:
    ret %next
}

inline_only always_inline function @outer(%x: i32) -> i32 {
    %result = call @spacious(%x, 0:i32)
    ret %result
}

local always_inline function @spacious(%x: i32, ...) -> i32 {
    %room = stack_alloc 65536
    store %room, %x, volatile
    %same = load.i32 %room, volatile
    %next = iadd %same, 1
    ret %next
}

; Recursion stays a call.
; run: parity(7) == 1
; run: parity(10) == 0
function @parity(%x: i32) -> i32 {
    %result = call @is_odd(%x)
    ret %result
}

local always_inline function @is_odd(%x: i32) -> i32 {
    branch %x, more, done
more:
    %less = isub %x, 1
    %result = call @is_even(%less)
    ret %result
done:
    ret 0
}

local always_inline function @is_even(%x: i32) -> i32 {
    branch %x, more, done
more:
    %less = isub %x, 1
    %result = call @is_odd(%less)
    ret %result
done:
    ret 1
}

; pipeline: O0
; output: ir
; function: structs
; check-not: call
; function: rounds
; check-not: call
; function: parity
; count: 1 call @is_odd

; What was only inlined is not emitted.
; output: asm
; function:
; check-not: {{bump|remember|outer|spacious}}
