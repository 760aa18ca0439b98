; passes: ShareCopies

; %copy and %merged are always %x, which lives on. %count is not.
function @copies(%x: i32, %n: i32) -> i32 {
    jump loop(%x, %x)
loop(%copy: i32, %count: i32):
    branch %n, latch(%copy), latch(%x)
latch(%merged: i32):
    %next = iadd %count, %merged
    branch %next, loop(%merged, %next), done
done:
    ret %x
}

function @conversions(%x: i64, %y: i32) -> i64 {
    %upper = ushr %x, 32
    %fits = trunc.i32 %upper
    %positive = ushr %y, 1
    %same = sext.i64 %positive
    %seven_bits = and %fits, 127
    %byte = trunc.i8 %seven_bits
    %signed = sext.i64 %byte
    %sum = iadd %same, %signed
    ret %sum
}

; Each has one bit too many.
function @none(%x: i64) -> i64 {
    %upper = ushr %x, 31
    %cut = trunc.i32 %upper
    %wide = sext.i64 %cut
    %eight_bits = and %wide, 255
    %byte = trunc.i8 %eight_bits
    %signed = sext.i64 %byte
    %nine_bits = and %signed, 511
    %low = trunc.i8 %nine_bits
    %unsigned = uext.i64 %low
    ret %unsigned
}
; expected
copies:
    param v2: copies param v0
    param v4: copies param v0
conversions:
    trunc v4: copies ushr v3
    sext v7: copies ushr v6
    sext v11: copies and v9
none:
