; Moving a float never quiets it: not a `fast` call or return, a slot, a select or an edge.
; run: relay(0x7fa00001, 0x7ff4000000000001, 0) == 0x7fa00001, 0xfff4000000000001
; run: relay(0xffa00001, 0xfff0000000000001, 1) == 0xffa00001, 0x7ff0000000000001
fast function @relay(%single: f32, %double: f64, %way: i32) -> (f32, f64) {
    $room = slot 8
    %room = slot_addr $room
    store %room, %single, volatile
    %loaded = load.f32 %room, volatile
    %chosen = select %way, %loaded, %single
    branch %way, next(%chosen), next(%loaded)
next(%passed: f32):
    %first, %second = call @negate_second(%passed, %double)
    ret %first, %second
}

fast function @negate_second(%single: f32, %double: f64) -> (f32, f64) {
    %negated = fneg %double
    ret %single, %negated
}
