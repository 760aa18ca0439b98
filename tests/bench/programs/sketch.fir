; A count-min sketch: fields of a 64-bit hash become `int` indices, which become addresses again.
; Those conversions change no bit, which `ShareCopies` finds. It is for 64-bit targets.

local data @counts align 4 = [zeros 49152]

; Counts an item in three rows, and gives its least count.
local fast function @count(%item: i64) -> i32 {
    %hash = imul %item, 0x9e37_79b9_7f4a_7c15
    %rows = symbol_addr @counts

    %top = ushr %hash, 52
    %index0 = trunc.i32 %top
    %wide0 = sext.i64 %index0
    %offset0 = imul %wide0, 4
    %at0 = iadd %rows, %offset0
    %old0 = load.i32 %at0
    %new0 = iadd %old0, 1
    store %at0, %new0

    %shifted = ushr %hash, 36
    %middle = and %shifted, 4095
    %index1 = trunc.i32 %middle
    %wide1 = sext.i64 %index1
    %offset1 = imul %wide1, 4
    %at1 = iadd %rows, %offset1
    %old1 = load.i32 %at1+16384
    %new1 = iadd %old1, 1
    store %at1+16384, %new1

    %index2 = xor %index0, %index1
    %wide2 = sext.i64 %index2
    %offset2 = imul %wide2, 4
    %at2 = iadd %rows, %offset2
    %old2 = load.i32 %at2+32768
    %new2 = iadd %old2, 1
    store %at2+32768, %new2

    %is_less = icmp ult %new0, %new1
    %lesser = select %is_less, %new0, %new1
    %is_least = icmp ult %lesser, %new2
    %least = select %is_least, %lesser, %new2
    ret %least
}

function @main() -> i32 {
    jump loop(1, 0, 500000)
loop(%state: i64, %total: i32, %left: i32):
    %scaled = imul %state, 6364136223846793005
    %next = iadd %scaled, 1
    %item = ushr %next, 50
    %count = call @count(%item)
    %bits = ushr %next, 40
    %weight = trunc.i32 %bits
    %weighed = xor %count, %weight
    %sum = iadd %total, %weighed
    %fewer = isub %left, 1
    branch %fewer, loop(%next, %sum, %fewer), done
done:
    %status = urem %sum, 127
    ret %status
}
