; Frames and offsets beyond every immediate, and the probes that a guard page needs.
; targets: riscv64 riscv32

; run: large(7) == 15
; function: large
; check: add t1,t1,-1024
; check-next: lb zero,0(t1)
; check: add sp,sp,t0
function @large(%x: i32) -> i32 {
    $buffer = slot 200000, align 16
    %buffer = slot_addr $buffer
    store %buffer+199996, %x, volatile
    store %buffer+2048, %x, volatile
    %old = atomic_add.i32 %buffer+199996, 1
    %far = load.i32 %buffer+199996, volatile
    %near = load.i32 %buffer+2048, volatile
    %sum = iadd %far, %near
    ret %sum
}

; run: dynamic(4, 3) == 10
; run: dynamic(70001, 3) == 10
; function: dynamic
; check: mv s0,sp
; check: lb zero,0(t1)
; check: and sp,t0,-16
; check-next: lb zero,0(sp)
; check: mv sp,s0
function @dynamic(%bytes: ptr, %x: i32) -> i32 {
    %room = stack_alloc %bytes
    store %room, %x
    %other = call @large(%x)
    %kept = load.i32 %room
    %sum = iadd %kept, %other
    ret %sum
}
