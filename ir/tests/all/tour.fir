; Every form of the text, as a person would write it.
version 1
function_sections
data_sections

function @puts(ptr) -> i32
import data @environ
local readonly data @greeting align 1 = ["hello\n\0"]
data @table align 8 = [@greeting+1, @"odd \"name\"", 7:i16, zeros 6, 1.5:f64, zeros 100]
hidden thread_local data @counter align 4 = [zeros 4]
import weak_import hidden cold no_return function @maybe()
weak common data @tentative align 8 = [zeros 8]
local used section ".init_array.00200" data @first align 8 = [@maybe]
weak odr discardable comdat "offsets" readonly data @offsets align 4 = [relative @greeting+2]
weak protected data @second = @table+8
local dso_local function @total(ptr, i32) -> i64 = @sum

; The exit is written before the loop that defines what it returns.
function @sum(%from: ptr, %count: i32) -> i64 {
    jump loop(%from, %count, 0)
done:
    ret %next_total
loop(%at: ptr, %left: i32, %total: i64):
    %item = load_signed.i64 %at+4, bytes 2, align 1, class 3, trap 1
    %next_total = iadd %total, %item
    %next = iadd %at, 2
    %fewer = isub %left, 1 at "sum.c":4:9
    %more = icmp sgt %fewer, 0
    branch %more, loop(%next, %fewer, %next_total), done
}

local fast function @"odd \"name\""(%x: i8 zext, %y: f32) -> (i128, f32) {
    $buffer = slot 32, align 8
    %ten = constant.i8 10
    %buffer = slot_addr $buffer
    store.i32 %buffer, -1, volatile
    %old = atomic_cas %buffer+8, %x, 0xff
    %quotient = sdiv %old, %ten, trap 2, overflow 3
    switch %quotient [1 | -2 -> floats, 3 -> rare, never -> rare, 4 | else -> vectors]
floats:
    %odd = fadd %y, 0x7fa00001
    %least = fmin %odd, -inf
    %wide = concat 1:i64, -1
    ret %wide, %least
vectors:
    %lanes = viadd.i32x4 i32x4(1, 2, 3, -4), 0xff
    %lane = extract.f32x4 %lanes, lane 3
    %is_small = fcmp lt %lane, 1e-7
    trap_if %is_small, 9
    %self = symbol_addr @"odd \"name\""
    %big, %small = call_indirect fast (i8 zext, f32) -> (i128, f32), %self(0, nan)
    tail_call @"odd \"name\""(1, %small)
rare cold:
    %text = symbol_addr @greeting
    call @puts(%text)
    trap 255
}

function @lowered(%to: result_pointer, %from: opaque 20 align 32, %none: struct 0 align 1 []) {
    %flag = load.i32 %from, acquire
    %more = iadd %flag, 1, nsw, nuw
    %twice = shl %more, 1, nuw
    %old = atomic_swap %to, %twice, relaxed
    fence acq_rel
    compiler_fence
    %caller = return_address
    %long = call_indirect () -> x87 2, %caller()
    x87 to_f64 %to, %long, %long
    %is_odd = fcmp ueq 1:f64, nan
    branch %is_odd, again, never
again:
    tail_call @lowered(%to, %from, %none)
never:
    unreachable
}

inline_only always_inline align 64 function @one() -> i32 {
    ret 1
}
