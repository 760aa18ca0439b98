; A load's trap keeps the unchecked operations after it from running, so it cannot wait for its use.
; run: fields(0) traps 1
; run: quotient(0, 0) traps 1
function @fields(%object: ptr) -> i32 {
    %first = load.i32 %object, trap 1
    %second = load.i32 %object+4
    %difference = isub %second, %first
    ret %difference
}

function @quotient(%object: ptr, %divisor: i32) -> i32 {
    %field = load.i32 %object, trap 1
    %quotient = udiv 7, %divisor
    %difference = isub %quotient, %field
    ret %difference
}
