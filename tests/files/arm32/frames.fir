; Offsets beyond every immediate, in a frame of many pages that are touched in turn.
; targets: armv7
; run: far(7, 1.5, i32x4(1, 2, 3, 4)) == -7, 1.5, i32x4(1, 2, 3, 4)
; check: sub sp, sp, #4096
; check-next: cmp sp, ip
; check-next: strhi ip, [sp]
; check-next: bhi
fast function @far(%x: i32, %y: f64, %z: v128) -> (i32, f64, v128) {
    $room = slot 300000, align 8
    %at = slot_addr $room
    %negated = isub 0, %x
    store %at+299998, %negated, bytes 2, volatile
    store %at+270344, %y, volatile
    store %at+66051, %z, align 1, volatile
    %half = load_signed.i32 %at+299998, bytes 2, volatile
    %double = load.f64 %at+270344, align 1, volatile
    %vector = load.v128 %at+66051, align 1, volatile
    ret %half, %double, %vector
}
