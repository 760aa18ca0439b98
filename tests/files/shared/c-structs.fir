; Structs are copied on the way in and out, whether they travel in registers or in memory.
; run: small(5) == 5, 6
; run: large(7) == 7, 8
function @bump_small(%pair: struct 8 align 4 [0: i32, 4: f32]) -> struct 8 align 4 [0: i32, 4: f32] {
    %old = load.i32 %pair
    %new = iadd %old, 1
    store %pair, %new
    ret %pair
}

function @bump_large(%block: struct 100 align 4 []) -> struct 100 align 4 [] {
    %old = load.i32 %block+96
    %new = iadd %old, 1
    store %block+96, %new
    ret %block
}

fast function @small(%x: i32) -> (i32, i32) {
    $pair = slot 8, align 4
    %pair = slot_addr $pair
    store %pair, %x
    store.f32 %pair+4, 1.5
    %result = call @bump_small(%pair)
    %ours = load.i32 %pair
    %theirs = load.i32 %result
    ret %ours, %theirs
}

fast function @large(%x: i32) -> (i32, i32) {
    $block = slot 100, align 4
    %block = slot_addr $block
    store %block+96, %x
    %result = call @bump_large(%block)
    %ours = load.i32 %block+96
    %theirs = load.i32 %result+96
    ret %ours, %theirs
}

; More variadic arguments than any target has registers for, read in a loop.
; run: mixed() == 66.5
function @total(%count: i32, ...) -> f64 {
    $list = slot 32, align 8
    %list = slot_addr $list
    va_start %list
    jump loop(%count, 0.0)
loop(%left: i32, %sum: f64):
    %whole = va_arg.i64 %list
    %part = va_arg.f64 %list
    %converted = sitof.f64 %whole
    %item = fadd %converted, %part
    %next = fadd %sum, %item
    %fewer = isub %left, 1
    branch %fewer, loop(%fewer, %next), done
done:
    ret %next
}

fast function @mixed() -> f64 {
    %one = constant.f64 1.0
    %sum = call @total(10, 1:i64, %one, 2:i64, %one, 3:i64, %one, 4:i64, %one, 5:i64, %one,
        6:i64, %one, 7:i64, %one, 8:i64, %one, 9:i64, %one, 10:i64, 2.5:f64)
    ret %sum
}
