; An offset may be any `i32`, also where that of the access's last bytes is none.
; run: highest(2147483647, 0x0102030405060708090a0b0c0d0e0f10) == 0x0102030405060708090a0b0c0d0e0f10, 0x0102030405060708090a0b0c0d0e0f10, 0x090a0b0c0d0e0f10
; run: high(2147483640, 0x0102030405060708090a0b0c0d0e0f10) == 0x0102030405060708090a0b0c0d0e0f10, 0x0102030405060708090a0b0c0d0e0f10, 0x090a0b0c0d0e0f10
; run: rounded_up(2147481600, 0x0102030405060708090a0b0c0d0e0f10) == 0x0102030405060708090a0b0c0d0e0f10, 0x0102030405060708090a0b0c0d0e0f10, 0x090a0b0c0d0e0f10
; run: lowest(-2147483648, 0x0102030405060708090a0b0c0d0e0f10) == 0x0102030405060708090a0b0c0d0e0f10, 0x0102030405060708090a0b0c0d0e0f10, 0x090a0b0c0d0e0f10
data @room align 16 = [zeros 32]

fast function @highest(%offset: ptr, %vector: v128) -> (v128, i128, i64) {
    %room = symbol_addr @room
    %far = isub %room, %offset
    store %far+2147483647, %vector, align 1, trap 1
    %wide = load.i128 %room, volatile
    %next = iadd %far, 16
    store %next+2147483647, %wide, align 1
    %a = load.v128 %room+16, volatile
    %b = load.i128 %far+2147483647, align 1, volatile
    %c = load.i64 %next+2147483647, align 1, volatile
    ret %a, %b, %c
}

fast function @high(%offset: ptr, %vector: v128) -> (v128, i128, i64) {
    %room = symbol_addr @room
    %far = isub %room, %offset
    store %far+2147483640, %vector, align 1, trap 1
    %wide = load.i128 %room, volatile
    %next = iadd %far, 16
    store %next+2147483640, %wide, align 1
    %a = load.v128 %room+16, volatile
    %b = load.i128 %far+2147483640, align 1, volatile
    %c = load.i64 %next+2147483640, align 1, volatile
    ret %a, %b, %c
}

fast function @rounded_up(%offset: ptr, %vector: v128) -> (v128, i128, i64) {
    %room = symbol_addr @room
    %far = isub %room, %offset
    store %far+2147481600, %vector, align 1, trap 1
    %wide = load.i128 %room, volatile
    %next = iadd %far, 16
    store %next+2147481600, %wide, align 1
    %a = load.v128 %room+16, volatile
    %b = load.i128 %far+2147481600, align 1, volatile
    %c = load.i64 %next+2147481600, align 1, volatile
    ret %a, %b, %c
}

fast function @lowest(%offset: ptr, %vector: v128) -> (v128, i128, i64) {
    %room = symbol_addr @room
    %far = isub %room, %offset
    store %far-2147483648, %vector, align 1, trap 1
    %wide = load.i128 %room, volatile
    %next = iadd %far, 16
    store %next-2147483648, %wide, align 1
    %a = load.v128 %room+16, volatile
    %b = load.i128 %far-2147483648, align 1, volatile
    %c = load.i64 %next-2147483648, align 1, volatile
    ret %a, %b, %c
}
