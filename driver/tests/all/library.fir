; Refers to one symbol of every kind. user.c calls it.

function @c_function(i32) -> i32
function @c_unwind() -> i32
import data @c_data
import initial_exec thread_local data @c_own
weak function @absent()

local readonly data @constant align 4 = [1:i32, 2:i32]
local readonly data @pointers align 8 = [@constant+4]
export readonly data @callbacks align 8 = [@twice, @c_function]
export data @counter align 4 = [100:i32]
hidden data @zeroed align 4096 = [zeros 5000]
local thread_local data @own align 4 = [1000:i32]
export thread_local data @own_zeroed align 8 = [zeros 8]

function @twice(%x: i32) -> i32 {
    %sum = iadd %x, %x
    ret %sum
}

weak function @replaceable() -> i32 {
    ret 1
}

local function @increment(%at: ptr) -> i32 {
    %old = load.i32 %at
    %new = iadd %old, 1
    store %at, %new
    ret %old
}

function @probe(%which: i32) -> i32 {
    switch %which [0 -> a, 1 -> b, 2 -> c, 3 -> d, 4 -> e, 5 -> f, 6 -> g, 7 -> h, 8 -> i, 9 -> j, else -> k]
a:
    %pointers = symbol_addr @pointers
    %second = load.ptr %pointers
    %two = load.i32 %second
    ret %two
b:
    %counter = symbol_addr @counter
    jump count(%counter)
c:
    %zeroed = symbol_addr @zeroed
    %misalignment = and %zeroed, 4095
    %far = iadd %zeroed, 4996
    %aligned = isub %far, %misalignment
    %is_aligned = icmp eq %aligned, %far
    branch %is_aligned, count(%far), k
d:
    %own = symbol_addr @own
    jump count(%own)
e:
    %own_zeroed = symbol_addr @own_zeroed
    jump count(%own_zeroed)
f:
    %c_data = symbol_addr @c_data
    jump count(%c_data)
g:
    %c_own = symbol_addr @c_own
    jump count(%c_own)
h:
    %twice = symbol_addr @twice
    %c_function = symbol_addr @c_function
    %six = call_indirect (i32) -> i32, %twice(3)
    %seven = call_indirect (i32) -> i32, %c_function(%six)
    %eight = call @c_function(%seven)
    ret %eight
i:
    %replaced = call @replaceable()
    ret %replaced
j:
    %absent = symbol_addr @absent
    %is_absent = icmp eq %absent, 0
    ret %is_absent
k:
    ret -1
count(%at: ptr):
    %count = call @increment(%at)
    ret %count
}

; Frames of two shapes, with saved registers of two classes, for the unwinder to cross.
local function @large_frame(%x: f64, %y: i32) -> f64 {
    $buffer = slot 9000
    %buffer = slot_addr $buffer
    store.i32 %buffer, %y, volatile
    %found = call @c_unwind() at "library.x":20:1
    %product = imul %found, %y at "library.x":21:1
    %float = sitof.f64 %product
    %result = fmul %float, %x
    ret %result
}

function @dynamic_frame(%bytes: ptr) -> i32 {
    %buffer = stack_alloc %bytes
    store.i32 %buffer, 3, volatile
    %float = call @large_frame(2.0, 7) at "library.x":10:1
    %three = load.i32 %buffer, volatile at "library.x":11:1
    %whole = ftosi.i32 %float
    %result = imul %whole, %three
    ret %result
}

; Tail calls that make the stack arguments grow and shrink, which moves their callers' stack pointer.
export fast function @wide(%a: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64, %g: i64, %h: i64, %i: i64, %j: i64, %k: i64, %l: i64) -> i32 {
    %found = call @c_unwind()
    %last = trunc.i32 %l
    %result = imul %found, %last
    ret %result
}

local fast function @narrow(%x: i32) -> i32 {
    %found = call @c_unwind()
    %result = imul %found, %x
    ret %result
}

export fast function @growing() -> i32 {
    tail_call @wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
}

export fast function @shrinking(%a: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64, %g: i64, %h: i64, %i: i64, %j: i64, %k: i64, %l: i64) -> i32 {
    %eighth = trunc.i32 %h
    tail_call @narrow(%eighth)
}
