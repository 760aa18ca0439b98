; passes: Inline, RemoveUnused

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

function @main() -> i32 {
    %one = call @equivalent()
    %two = call @borrowed()
    call @apart()
    %three = iadd %one, %two
    ret %three
}
; expected
