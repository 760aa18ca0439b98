; The jump to the first mark defines the values again, with no loop. The second must find the old ones.
function @_setjmp(ptr) -> i32
function @longjmp(ptr, i32)
local data @first = [zeros 1024]
local data @second = [zeros 1024]

function @main() -> i32 {
    %first = symbol_addr @first
    %second = symbol_addr @second
    %turn = call @_setjmp(%first)
    %v0 = call @plus(%turn, 0)
    %v1 = call @plus(%turn, 1)
    %v2 = call @plus(%turn, 2)
    %v3 = call @plus(%turn, 3)
    %v4 = call @plus(%turn, 4)
    %v5 = call @plus(%turn, 5)
    %v6 = call @plus(%turn, 6)
    %v7 = call @plus(%turn, 7)
    %v8 = call @plus(%turn, 8)
    %v9 = call @plus(%turn, 9)
    %v10 = call @plus(%turn, 10)
    %v11 = call @plus(%turn, 11)
    %v12 = call @plus(%turn, 12)
    %v13 = call @plus(%turn, 13)
    %v14 = call @plus(%turn, 14)
    %v15 = call @plus(%turn, 15)
    branch %turn, to_second, mark
mark:
    %again = call @_setjmp(%second)
    branch %again, check, to_first
to_first:
    call @longjmp(%first, 100)
    ret 2
to_second:
    call @longjmp(%second, 1)
    ret 3
check:
    %s0 = iadd %turn, %v0
    %s1 = iadd %s0, %v1
    %s2 = iadd %s1, %v2
    %s3 = iadd %s2, %v3
    %s4 = iadd %s3, %v4
    %s5 = iadd %s4, %v5
    %s6 = iadd %s5, %v6
    %s7 = iadd %s6, %v7
    %s8 = iadd %s7, %v8
    %s9 = iadd %s8, %v9
    %s10 = iadd %s9, %v10
    %s11 = iadd %s10, %v11
    %s12 = iadd %s11, %v12
    %s13 = iadd %s12, %v13
    %s14 = iadd %s13, %v14
    %s15 = iadd %s14, %v15
    %bad = icmp ne %s15, 120
    ret %bad
}

weak function @plus(%x: i32, %y: i32) -> i32 {
    %sum = iadd %x, %y
    ret %sum
}
