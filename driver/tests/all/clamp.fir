; int clamp(int x, int low, int high) { if (x < low) return low; if (x > high) return high; return x; }
; with the slots, loads and stores that `clang -O0` gives it.
function @clamp(%x: i32, %low: i32, %high: i32) -> i32 {
    $result = slot 4, align 4
    $x = slot 4, align 4
    $low = slot 4, align 4
    $high = slot 4, align 4
    %result.at = slot_addr $result
    %x.at = slot_addr $x
    %low.at = slot_addr $low
    %high.at = slot_addr $high
    store %x.at, %x
    store %low.at, %low
    store %high.at, %high
    %0 = load.i32 %x.at
    %1 = load.i32 %low.at
    %is_below = icmp slt %0, %1
    branch %is_below, below, second
below:
    %2 = load.i32 %low.at
    store %result.at, %2
    jump done
second:
    %3 = load.i32 %x.at
    %4 = load.i32 %high.at
    %is_above = icmp sgt %3, %4
    branch %is_above, above, within
above:
    %5 = load.i32 %high.at
    store %result.at, %5
    jump done
within:
    %6 = load.i32 %x.at
    store %result.at, %6
    jump done
done:
    %7 = load.i32 %result.at
    ret %7
}
