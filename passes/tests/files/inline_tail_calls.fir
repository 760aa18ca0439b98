; passes: Inline

; None of these is inlined: each tail call must go on freeing a large frame.
fast function @far(ptr)

fast function @calling(%p: ptr) {
    call @far(%p)
    ret
}

fast function @with_a_slot() {
    $room = slot 100000
    %room = slot_addr $room
    call @far(%room)
    tail_call @calling(0)
}

fast function @with_dynamic_room() {
    %room = stack_alloc 100000
    call @far(%room)
    tail_call @calling(0)
}

fast function @outer() {
    call @with_dynamic_room()
    ret
}
; expected
version 1

import fast function @far(i64)

export fast function @calling(%0: i64) {
    call @far(%0)
    ret
}

export fast function @with_a_slot() {
    $0 = slot 100000, align 16
    %0 = slot_addr $0
    call @far(%0)
    tail_call @calling(0)
}

export fast function @with_dynamic_room() {
    %0 = stack_alloc 100000
    call @far(%0)
    tail_call @calling(0)
}

export fast function @outer() {
    call @with_dynamic_room()
    ret
}
