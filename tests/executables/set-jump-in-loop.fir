; The loop defines its values again before the second return, which must find those of the first turn.
; A slot is memory, and so holds what was stored last. C knows `mark` by no name.
returns_twice function @mark(ptr) -> i32
function @longjmp(ptr, i32)
local data @buffer = [zeros 1024]

function @main() -> i32 {
    $last = slot 4, align 4
    %last = slot_addr $last
    %buffer = symbol_addr @buffer
    jump turn(0)
turn(%count: i32):
    store %last, %count
    %v0 = call @plus(%count, 0)
    %v1 = call @plus(%count, 1)
    %v2 = call @plus(%count, 2)
    %v3 = call @plus(%count, 3)
    %v4 = call @plus(%count, 4)
    %v5 = call @plus(%count, 5)
    %v6 = call @plus(%count, 6)
    %v7 = call @plus(%count, 7)
    %v8 = call @plus(%count, 8)
    %v9 = call @plus(%count, 9)
    %v10 = call @plus(%count, 10)
    %v11 = call @plus(%count, 11)
    %v12 = call @plus(%count, 12)
    %v13 = call @plus(%count, 13)
    %v14 = call @plus(%count, 14)
    %v15 = call @plus(%count, 15)
    %v16 = call @plus(%count, 16)
    %v17 = call @plus(%count, 17)
    %v18 = call @plus(%count, 18)
    %v19 = call @plus(%count, 19)
    %v20 = call @plus(%count, 20)
    %v21 = call @plus(%count, 21)
    %v22 = call @plus(%count, 22)
    %v23 = call @plus(%count, 23)
    %is_first = icmp eq %count, 0
    branch %is_first, set, next
set:
    %again = call @mark(%buffer)
    branch %again, second, next
next:
    %more = iadd %count, 1
    %goes_on = icmp slt %more, 3
    branch %goes_on, turn(%more), leave
leave:
    call @longjmp(%buffer, 1)
    ret 2
second:
    %stored = load.i32 %last
    %s0 = iadd %stored, %count
    %s1 = iadd %s0, %v0
    %s2 = iadd %s1, %v1
    %s3 = iadd %s2, %v2
    %s4 = iadd %s3, %v3
    %s5 = iadd %s4, %v4
    %s6 = iadd %s5, %v5
    %s7 = iadd %s6, %v6
    %s8 = iadd %s7, %v7
    %s9 = iadd %s8, %v8
    %s10 = iadd %s9, %v9
    %s11 = iadd %s10, %v10
    %s12 = iadd %s11, %v11
    %s13 = iadd %s12, %v12
    %s14 = iadd %s13, %v13
    %s15 = iadd %s14, %v14
    %s16 = iadd %s15, %v15
    %s17 = iadd %s16, %v16
    %s18 = iadd %s17, %v17
    %s19 = iadd %s18, %v18
    %s20 = iadd %s19, %v19
    %s21 = iadd %s20, %v20
    %s22 = iadd %s21, %v21
    %s23 = iadd %s22, %v22
    %s24 = iadd %s23, %v23
    %bad = icmp ne %s24, 278
    ret %bad
}

weak function @plus(%x: i32, %y: i32) -> i32 {
    %sum = iadd %x, %y
    ret %sum
}
