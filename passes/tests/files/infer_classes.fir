; passes: InferClasses
; pointer: i32

function @loaded_for_a_float(%p: ptr, %c: i32) -> f32 {
    %bits = load.i32 %p
    branch %c, done(%bits), done(0)
done(%either: i32):
    %x = bitcast.f32 %either
    %twice = fadd %x, %x
    ret %twice
}

function @stored_as_bits(%p: ptr, %x: f32) {
    %bits = bitcast.i32 %x
    store %p, %bits
    ret
}

function @copied(%p: ptr) {
    %x = load.i64 %p
    store %p+8, %x
    ret
}

; Unaligned, atomic, volatile, and used as an integer too.
function @none(%p: ptr) -> i32 {
    %unaligned = load.i64 %p, align 1
    store %p+8, %unaligned
    %atomic = load.i64 %p, atomic
    store %p+8, %atomic
    %volatile = load.i64 %p, volatile
    store %p+8, %volatile, volatile
    %bits = load.i32 %p
    %x = bitcast.f32 %bits
    %twice = fadd %x, %x
    ret %bits
}
; expected
loaded_for_a_float:
    load v3: held as f32
    param v2: held as f32
stored_as_bits:
    bitcast v2: held as f32
copied:
    load v1: held as f64
none:
