; A 64-bit compare-exchange takes four of x86-32's registers, here while its address has a base and
; an index, and every input lives on.
; run: exchange(1, 0x100000002, 0x300000004) == 0x100000002, 0x300000004, 0x400000006, 1
; run: exchange(1, 5, 6) == 0x300000004, 0x300000004, 11, 1
data @cells = [0:i64, 0x100000002:i64]

fast function @exchange(%index: ptr, %expected: i64, %new: i64) -> (i64, i64, i64, ptr) {
    %cells = symbol_addr @cells
    %offset = shl %index, 3
    %cell = iadd %cells, %offset
    %old = atomic_cas %cell, %expected, %new
    %now = load.i64 %cell, atomic
    %sum = iadd %expected, %new
    ret %old, %now, %sum, %index
}
