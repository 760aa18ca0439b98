; passes: IfConvert | SimplifyCfg

function @absolute(%x: i32) -> i32 {
    %is_negative = icmp slt %x, 0
    branch %is_negative, negate, done(%x)
negate:
    %negated = isub 0, %x
    jump done(%negated)
done(%result: i32):
    ret %result
}

; The load must not run unless the pointer is good.
function @guarded(%p: ptr, %is_good: i32) -> i32 {
    branch %is_good, read, done(0)
read:
    %x = load.i32 %p
    jump done(%x)
done(%result: i32):
    ret %result
}
; expected
version 1

export function @absolute(%0: i32) -> i32 {
    %1 = icmp slt %0, 0
    %2 = isub.i32 0, %0
    %3 = select.i32 %1, %2, %0
    ret %3
}

export function @guarded(%0: i64, %1: i32) -> i32 {
    branch %1, b1, b2(0)
b1:
    %2 = load.i32 %0
    jump b2(%2)
b2(%3: i32):
    ret %3
}
