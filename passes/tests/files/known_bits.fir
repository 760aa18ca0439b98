; passes: KnownBits | Dce

; %byte keeps to 8 bits in every iteration. %count does not, so its mask stays.
fast function @masks(%p: ptr) -> (i32, i32, i32, i64) {
    jump loop(0, 0)
loop(%byte: i32, %count: i32):
    %loaded = load.i32 %p, bytes 1
    %mixed = xor %byte, %loaded
    %more = iadd %count, 4
    branch %loaded, loop(%mixed, %more), done
done:
    %a = and %byte, 0xff
    %b = and %count, 0xffff
    %c = icmp ult %byte, 256
    %d = sext.i64 %byte
    ret %a, %b, %c, %d
}
; expected
version 1

export fast function @masks(%0: i64) -> (i32, i32, i32, i64) {
    jump b1(0, 0)
b1(%1: i32, %2: i32):
    %3 = load.i32 %0, bytes 1
    %4 = xor.i32 %1, %3
    %5 = iadd.i32 %2, 4
    branch %3, b1(%4, %5), b2
b2:
    %6 = and.i32 %2, 65535
    %7 = uext.i64 %1
    ret %1, %6, 1, %7
}
