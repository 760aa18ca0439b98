; The step before a branch stands in for a comparison with zero, but only for its own result, and
; only for conditions that do not depend on carry or overflow.
; targets: armv7
; run: count_down(5) == 15
; run: is_negative(2147483647, 1) == 1
; run: is_negative(-2147483648, -1) == 0
; run: is_positive(2147483647, 1) == 0
; run: is_positive(-2147483648, -1) == 1
; run: other(3, 0) == 4
; run: other(3, 1) == 2
; run: other(1, 1) == 0
; function: count_down
; check: subs
; check-next: bne
; function: is_negative
; check: adds
; check-next: b{{mi|pl}}
function @count_down(%n: i32) -> i32 {
    jump loop(%n, 0)
loop(%left: i32, %total: i32):
    %sum = iadd %total, %left
    %fewer = isub %left, 1
    branch %fewer, loop(%fewer, %sum), done
done:
    ret %sum
}

function @is_negative(%x: i32, %y: i32) -> i32 {
    %sum = iadd %x, %y
    %holds = icmp slt %sum, 0
    branch %holds, yes, no
yes:
    ret 1
no:
    ret 0
}

function @is_positive(%x: i32, %y: i32) -> i32 {
    %sum = iadd %x, %y
    %holds = icmp sgt %sum, 0
    branch %holds, yes, no
yes:
    ret 1
no:
    ret 0
}

function @other(%x: i32, %y: i32) -> i32 {
    %fewer = isub %x, 1
    branch %y, yes, no
yes:
    ret %fewer
no:
    %twice = iadd %fewer, %fewer
    ret %twice
}
