; One use looks through the extension to the load, and another needs the extension itself.
; run: both(-2, 5) == 4294967299, 4294967294
fast function @both(%x: i32, %base: i64) -> (i64, i64) {
    $cell = slot 4, align 4
    %cell = slot_addr $cell
    store %cell, %x, volatile
    %loaded = load.i32 %cell, volatile
    %wide = uext.i64 %loaded
    %sum = iadd %base, %wide
    ret %sum, %wide
}
