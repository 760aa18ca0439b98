; passes: RemoveUnused

data @table align 8 = [@in_table]

local function @in_table() {
    ret
}

local function @taken() {
    ret
}

local function @ping() {
    call @pong()
    ret
}

local function @pong() {
    call @ping()
    ret
}

function @main() -> ptr {
    %address = symbol_addr @taken
    ret %address
}
; expected
version 1

export data @table align 8 = [@in_table]

local function @in_table() {
    ret
}

local function @taken() {
    ret
}

local function @ping()
local function @pong()

export function @main() -> i64 {
    %0 = symbol_addr @taken
    ret %0
}
