; A parameter that was replaced is no use of its source. Here it would keep the dead `bitcast`
; counted as the only use of the load, which would then go to a float register.
; pipeline: function: [SimplifyCfg, Simplify, Dce], select: [InferClasses]
; run: twice(1) == 0x2468
; run: twice(0) == 0x2468
readonly data @bits = [0x1234:i64]

function @twice(%way: i32) -> i64 {
    %at = symbol_addr @bits
    %bits = load.i64 %at
    %float = bitcast.f64 %bits
    branch %way, join(%float), other
other:
    fence
    jump join(%float)
join(%same: f64):
    %again = bitcast.i64 %same
    %twice = imul %again, 2
    ret %twice
}
