; Floats that travel as integers, in three ways. `InferClasses` keeps them in float registers.

; 1,000 pairs of a position and a speed, and 1,000 NaN-boxed values.
local data @particles align 8 = [zeros 16000]
local data @values align 8 = [zeros 8000]

; A struct is copied word by word into a local, changed there, and copied back.
local fast function @move(%step: f64) {
    $copy = slot 16, align 8
    %copy = slot_addr $copy
    %first = symbol_addr @particles
    jump loop(%first, 1000)
loop(%at: ptr, %left: i32):
    %word0 = load.i64 %at
    %word1 = load.i64 %at+8
    store %copy, %word0
    store %copy+8, %word1
    %position = load.f64 %copy
    %speed = load.f64 %copy+8
    %faster = fadd %speed, %step
    %further = fadd %position, %faster
    store %copy, %further
    store %copy+8, %faster
    %back0 = load.i64 %copy
    %back1 = load.i64 %copy+8
    store %at, %back0
    store %at+8, %back1
    %next = iadd %at, 16
    %fewer = isub %left, 1
    branch %fewer, loop(%next, %fewer), done
done:
    ret
}

; The sum is kept in a union, which is first written as an integer.
local fast function @total_speed() -> f64 {
    $union = slot 8, align 8
    %union = slot_addr $union
    store.i64 %union, 0
    %first = symbol_addr @particles
    jump loop(%first, 1000)
loop(%at: ptr, %left: i32):
    %speed = load.f64 %at+8
    %old = load.f64 %union
    %new = fadd %old, %speed
    store %union, %new
    %next = iadd %at, 16
    %fewer = isub %left, 1
    branch %fewer, loop(%next, %fewer), done
done:
    %total = load.f64 %union
    ret %total
}

; Adds to each boxed value. One with the highest tag holds an `i32`, and becomes a float.
local fast function @add_to_all(%amount: f64) {
    %first = symbol_addr @values
    jump loop(%first, 1000)
loop(%at: ptr, %left: i32):
    %tag = load.i32 %at+6, bytes 2
    %is_integer = icmp eq %tag, 0xffff
    branch %is_integer, integer, float
integer:
    %payload = load.i32 %at
    %converted = sitof.f64 %payload
    %boxed = bitcast.i64 %converted
    jump add(%boxed)
float:
    %loaded = load.i64 %at
    jump add(%loaded)
add(%operand: i64):
    %number = bitcast.f64 %operand
    %sum = fadd %number, %amount
    %result = bitcast.i64 %sum
    store %at, %result
    %next = iadd %at, 8
    %fewer = isub %left, 1
    branch %fewer, loop(%next, %fewer), done
done:
    ret
}

function @main() -> i32 {
    %values = symbol_addr @values
    jump loop(500)
loop(%left: i32):
    store.i64 %values, 0xffff_0000_0000_002a
    call @move(0.25)
    %speed = call @total_speed()
    call @add_to_all(%speed)
    %fewer = isub %left, 1
    branch %fewer, loop(%fewer), done
done:
    %first = load.f64 %values
    %last = load.f64 %values+7992
    %both = fadd %first, %last
    %whole = ftosi.i32 %both
    %status = urem %whole, 127
    ret %status
}
