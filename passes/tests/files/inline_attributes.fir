; passes: Inline | RemoveUnused

weak odr discardable stack_protector function @equivalent() -> i32 {
    ret 1
}

inline_only function @borrowed() -> i32 {
    ret 2
}

local never_inline function @apart() {
    ret
}

local used function @kept() {
    ret
}

local function @aliased() {
    ret
}

function @alias() = @aliased

slot_protector function @main() -> i32 {
    %one = call @equivalent()
    %two = call @borrowed()
    call @apart()
    %three = iadd %one, %two
    ret %three
}
; expected
version 1

weak odr discardable stack_protector function @equivalent() -> i32
import inline_only function @borrowed() -> i32

local never_inline function @apart() {
    ret
}

local used function @kept() {
    ret
}

local function @aliased() {
    ret
}

export function @alias() = @aliased

export stack_protector slot_protector function @main() -> i32 {
    jump b1(1)
b1(%0: i32):
    jump b2(2)
b2(%1: i32):
    call @apart()
    %2 = iadd.i32 %0, %1
    ret %2
}
