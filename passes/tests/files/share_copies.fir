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
; expected
copies:
    param v2: copies param v0
    param v4: copies param v0
