; passes: ImpliedChecks | Dce

; The checks with code 2 follow from what comes before them. Those with code 1 do not.
function @bounds(%i: i32, %length: i32) {
    %inside = icmp ult %i, %length
    branch %inside, body, done
body:
    %outside = icmp ule %length, %i
    trap_if %outside, 2
    %large = icmp ugt %i, 100
    trap_if %large, 1
    %larger = icmp sge %i, 200
    trap_if %larger, 2
    %medium = icmp ugt %i, 50
    trap_if %medium, 1
    jump done
done:
    %again = icmp uge %i, %length
    trap_if %again, 1
    ret
}
; expected
version 1

export function @bounds(%0: i32, %1: i32) {
    %2 = icmp ult %0, %1
    branch %2, b1, b2
b1:
    %3 = icmp ugt %0, 100
    trap_if %3, 1
    %4 = icmp ugt %0, 50
    trap_if %4, 1
    jump b2
b2:
    %5 = icmp uge %0, %1
    trap_if %5, 1
    ret
}
