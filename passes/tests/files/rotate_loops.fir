; passes: RotateLoops | SimplifyCfg

function @sum(%n: i32) -> i32 {
    jump test(0, 0)
test(%i: i32, %total: i32):
    %more = icmp slt %i, %n
    branch %more, body, done
body:
    %new = iadd %total, %i
    %next = iadd %i, 1
    jump test(%next, %new)
done:
    ret %total
}
; expected
version 1

export function @sum(%0: i32) -> i32 {
    %1 = icmp slt 0:i32, %0
    branch %1, b1, b3(0)
b1:
    jump b2(0, 0)
b2(%2: i32, %3: i32):
    %4 = iadd.i32 %2, %3
    %5 = iadd.i32 %3, 1
    %6 = icmp slt %5, %0
    branch %6, b2(%4, %5), b3(%4)
b3(%7: i32):
    ret %7
}
