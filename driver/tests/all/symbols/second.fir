function @note(i32)

hidden data @overridden align 4 = [2:i32]
hidden data @from_second align 4 = [9:i32]
hidden thread_local data @own_of_second align 4 = [10:i32]
weak common data @tentative align 64 = [zeros 64]
local used retain section "items" readonly data @item align 4 = [8:i32]
local used section ".init_array.00300" data @.Lmiddle align 4 = [@second]

local function @second() {
    call @note(2)
    ret
}

weak odr discardable comdat "count" data @counter align 4 = [100:i32]
weak odr discardable comdat "count" function @count() -> i32 {
    $large = slot 100000
    %large = slot_addr $large at "second.x":5:1
    %result = call @add(%large)
    ret %result
}

local comdat "count" never_inline function @add(%at: ptr) -> i32 {
    store.i32 %at, 0, volatile at "second.x":9:1
    ret 100
}

export comdat "no symbol" never_inline function @strong() -> i32 {
    ret 100
}

hidden function @call_second() -> i32 {
    %count = symbol_addr @count
    %two = call_indirect () -> i32, %count() at "second.x":20:1
    %eight = call @strong()
    %sum = iadd %two, %eight
    ret %sum
}
