; A 128-bit variadic argument after every number of words, so that it meets each end of the registers.
local function @check(%skipped: i32, ...) -> i32 {
    $list = slot 32, align 8
    %list = slot_addr $list
    va_start %list
    jump skip(%skipped)
skip(%left: i32):
    branch %left, one, wide
one:
    %word = va_arg.i32 %list
    %fewer = isub %left, 1
    jump skip(%fewer)
wide:
    %wide = va_arg.i128 %list
    %small = va_arg.i32 %list
    %vector = va_arg.v128 %list
    %last = va_arg.i32 %list
    %lanes = bitcast.i128 %vector
    %bad_wide = icmp ne %wide, 0x1111_2222_3333_4444_5555_6666_7777_8888
    %bad_small = icmp ne %small, 5
    %bad_lanes = icmp ne %lanes, 0x4_0000_0003_0000_0002_0000_0001
    %bad_last = icmp ne %last, 6
    %a = or %bad_wide, %bad_small
    %b = or %bad_lanes, %bad_last
    %bad = or %a, %b
    ret %bad
}

function @main() -> i32 {
    %wide = constant.i128 0x1111_2222_3333_4444_5555_6666_7777_8888
    %vector = constant.v128 i32x4(1, 2, 3, 4)
    %any0 = constant.i32 0
    %bad0 = call @check(0, %wide, 5:i32, %vector, 6:i32)
    %any1 = or %any0, %bad0
    %bad1 = call @check(1, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any2 = or %any1, %bad1
    %bad2 = call @check(2, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any3 = or %any2, %bad2
    %bad3 = call @check(3, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any4 = or %any3, %bad3
    %bad4 = call @check(4, 0:i32, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any5 = or %any4, %bad4
    %bad5 = call @check(5, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any6 = or %any5, %bad5
    %bad6 = call @check(6, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any7 = or %any6, %bad6
    %bad7 = call @check(7, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any8 = or %any7, %bad7
    %bad8 = call @check(8, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any9 = or %any8, %bad8
    %bad9 = call @check(9, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, 0:i32, %wide, 5:i32, %vector, 6:i32)
    %any10 = or %any9, %bad9
    ret %any10
}
