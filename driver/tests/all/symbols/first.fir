; With `second.fir`, every way to place, share and find a symbol. `main.c` checks what comes of it.
function @note(i32)
function @never_called()
import weak_import function @absent()
import weak_import hidden data @absent_data
import hidden data @from_second
import hidden function @call_second() -> i32
import hidden thread_local data @own_of_second
import dso_local data @from_main

weak common data @tentative align 4 = [zeros 4]
weak hidden data @overridden align 4 = [1:i32]
export protected dso_local data @guarded align 4 = [3:i32]
export dso_local data @pair align 0x10000 = [4:i32, 5:i32]
export data @pair_end = @pair+4
export dso_local thread_local data @own align 4 = [6:i32]
local readonly data @.Lskipped align 1 = ["skipped"]
local readonly data @.Ltext align 1 = ["text\0"]
readonly data @distances align 4 = [relative @.Ltext+1, relative @from_second, relative @.Lanswer]
readonly data @pointers align 8 = [@.Ltext+2, @absent]

local used retain section "items" readonly data @item align 4 = [7:i32]
section ".bss.apart" data @zeroed align 4 = [0:i32]
local used section ".note.mine" readonly data @marker align 4 = [4:i32, 0:i32, 1:i32, "far\0"]
local used retain data @kept align 1 = ["kept though unused"]
data @unused_data align 1 = ["dropped by the linker"]

local used section ".init_array" data @.Llate align 4 = [@third]
local used section ".init_array.00200" data @.Learly align 4 = [@first]
local used section ".fini_array" data @.Lend align 4 = [@last]

local function @first() {
    call @note(1)
    ret
}

local cold function @third() {
    call @note(3)
    ret
}

local function @last() {
    call @note(0)
    ret
}

local section ".text.apart" function @.Lanswer() -> i32 {
    ret 42
}

align 256 function @aligned() -> i32 {
    %answer = call @.Lanswer()
    ret %answer
}

weak function @other_name() -> i32 = @aligned

function @unused_function() {
    ret
}

; Nothing defines what these refer to, so they must not be emitted.
weak odr discardable function @unneeded() {
    call @never_called()
    ret
}

local discardable data @unneeded_data = [@unneeded]

; Both modules have this group, but only here does it count in ones.
weak odr discardable comdat "count" data @counter align 4 = [zeros 4]
weak odr discardable comdat "count" function @count() -> i32 {
    %counter = symbol_addr @counter at "first.x":5:1
    %old = load.i32 %counter
    %new = call @add(%old)
    store %counter, %new
    ret %new
}

local comdat "count" never_inline function @add(%x: i32) -> i32 {
    %sum = iadd %x, 1 at "first.x":9:1
    ret %sum
}

export comdat "no symbol" never_inline function @strong() -> i32 {
    ret 8
}

function @gather(%out: ptr) {
    %overridden = symbol_addr @overridden at "first.x":20:1
    store %out, %overridden
    %absent = symbol_addr @absent
    store %out+8, %absent
    %absent_data = symbol_addr @absent_data
    store %out+16, %absent_data
    %from_second = symbol_addr @from_second
    store %out+24, %from_second
    %own_of_second = symbol_addr @own_of_second
    store %out+32, %own_of_second
    %from_main = symbol_addr @from_main
    store %out+40, %from_main
    %tentative = symbol_addr @tentative
    store %out+48, %tentative
    %guarded = symbol_addr @guarded
    store %out+56, %guarded
    %pair = symbol_addr @pair
    store %out+64, %pair
    %own = symbol_addr @own
    store %out+72, %own
    %text = symbol_addr @.Ltext
    store %out+80, %text
    %start = symbol_addr @__start_items
    store %out+88, %start
    %end = symbol_addr @__stop_items
    store %out+96, %end
    ret
}

import data @__start_items
import data @__stop_items

function @call_all() -> i32 {
    %one = call @count()
    %eight = call @strong()
    %ten = call @call_second()
    %nine = iadd %one, %eight
    %sum = iadd %nine, %ten
    ret %sum
}
